#pragma once

#include "workloads/graph/kernel.hpp"
#include "workloads/mapping/contraction.hpp"

namespace tpusim::lowering {

/// The problem's result by plain loops over its dimensions, with no regard to any mapping.
Reference reference_of(const mapping::Problem& problem, const Contraction& contraction,
                       const Values& a, const Values& b);

}  // namespace tpusim::lowering
