#pragma once

#include "workloads/collectives/collective.hpp"

namespace tpusim {

/// Writes the body of a reduce-scatter along one axis after another, of an all-gather back along
/// them, or of both. The exchange has its axes and its two views.
void write_phases(Exchange& exchange, const Collective& collective,
                  const CollectiveSchedule& schedule, Count scratch);

}  // namespace tpusim
