#pragma once

#include "analytic/interlocked/stagger.hpp"

namespace tpusim {

/// Adds to each route its wait in the queues of slices and channels, and its share of the bytes in
/// flight.
Stagger add_queueing(const Flow& flow, const Machine& machine);

}  // namespace tpusim
