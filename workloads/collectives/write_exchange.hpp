#pragma once

#include "workloads/collectives/collective.hpp"

namespace tpusim {

/// One rank's share. An all-reduce pads it, so that slices divide it.
Bytes piece_of(const Collective& collective, Count slices = 1);
/// The buffers that messages land in before they are summed.
Bytes scratch_for(const Collective& collective, const CollectiveSchedule& schedule);

/// `scratch` is the address of those buffers.
Exchange write_exchange(const Collective& collective, const CollectiveSchedule& schedule,
                        Count scratch);

}  // namespace tpusim
