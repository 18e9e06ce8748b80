#pragma once

#include <string>

#include "isa/machine/machine.hpp"
#include "workloads/collectives/collective.hpp"

namespace tpusim {

struct CollectiveChoice {
    CollectiveSchedule schedule;
    Cycles cycles;
};

/// The cheapest way by the analytic model. Refuses pins that the group and its links rule out.
CollectiveChoice cheapest_collective(const Collective& collective, const Machine& machine);

/// "ring, flagged protocol", "switch, fenced protocol, 8 slices".
std::string schedule_text(const CollectiveSchedule& schedule);

}  // namespace tpusim
