#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tpusim::test {

/// A seeded random program, and a random variant of h200 that can run it.
struct CrossbarCase {
    /// "gemm", "stream", "fused", "attention", "reads", "writes" or "chain".
    std::string kind;
    /// KEY=VALUE.
    std::vector<std::string> settings;
    std::string text;
};

CrossbarCase random_crossbar_case(std::uint64_t seed);

}  // namespace tpusim::test
