#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/cli.hpp"

namespace tpusim::test {

/// A machine for the command line, and programs to run on it as assembly text.
struct Bench {
    std::string config;
    std::vector<std::string> settings;

    [[nodiscard]] Bench with(const std::string& setting) const;

    /// The words that run a program file.
    [[nodiscard]] std::vector<std::string> words(const std::string& path) const;
    [[nodiscard]] Json report(std::string_view text, int status = 0) const;
    [[nodiscard]] Count cycles(std::string_view text) const;
    /// The message of a run in which the machine faults.
    [[nodiscard]] std::string fault(std::string_view text) const;
};

/// KohakuTPU with one cluster at (1,1), one vector core at (1,0) and one port.
Bench one_cluster();
/// The same with a second cluster at (2,1).
Bench two_clusters();
/// A crossbar in round numbers, so that tests do not move when a bundled GPU is refitted.
Bench plain_crossbar();

}  // namespace tpusim::test
