#pragma once

#include "analytic/interlocked/flow.hpp"

namespace tpusim {

/// A flow's pace, where it would be `pace` if its misses fell evenly on its trips and its waves.
double pace_with_uneven_misses(const Flow& flow, const FlowTotals& totals, double wait,
                               double pace);

}  // namespace tpusim
