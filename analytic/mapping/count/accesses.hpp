#pragma once

#include <vector>

#include "analytic/mapping/evaluate.hpp"
#include "analytic/mapping/nest.hpp"

namespace tpusim::mapping {

struct AccessCounts {
    /// Without their energy.
    std::vector<Access> accesses;
    Count computes = 0;
    /// In use, and the computes of the first.
    Count multipliers = 0;
    Count steps = 0;
};

/// `nest` is the study's, and valid.
AccessCounts count_accesses(const Study& study, const Nest& nest, Accounting accounting);

}  // namespace tpusim::mapping
