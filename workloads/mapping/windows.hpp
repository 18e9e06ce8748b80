#pragma once

#include <string>
#include <vector>

#include "analytic/mapping/study.hpp"

namespace tpusim::lowering {

/// A problem in which some windows, such as `p + r`, have become an index for each term. The host
/// then packs a copy of the input for each tap.
struct Unrolling {
    mapping::Problem problem;
    /// For the report; empty where none is unrolled.
    std::string note;
};

std::size_t window_count(const mapping::Problem& problem);

/// Those that unroll the fewest windows come first, and the last leaves none.
std::vector<Unrolling> unrollings(const mapping::Problem& problem);

}  // namespace tpusim::lowering
