#pragma once

#include <vector>

#include "analytic/interlocked/phases.hpp"

namespace tpusim {

/// How a loop's steady state is found.
struct Rhythm {
    /// Its rings are back where they were after this many trips.
    Count period = 1;
    /// Its pace is measured over this many.
    Count span = 1;
    /// Some of its fills go through a relay, and the others overtake them.
    bool mixes_fills = false;
};

/// An instruction, or a loop with the mean trips that one core gives it.
struct Step {
    const Site* site = nullptr;
    double trips = 0;
    /// Null unless its trips depend on the instance, and on nothing else.
    const Affine* trips_by_instance = nullptr;
    ByPhase<double> trips_in{};
    Rhythm rhythm;
    std::vector<Step> body;
};

/// How many cores are at work, along a part of the busiest core's.
struct BusyCores {
    double mean = 0;
    double deviation = 0;
};

/// The work of the busiest core, which stands for all.
struct Plan {
    Count core = 0;
    std::vector<Step> setup;
    std::vector<Step> body;
    Count instances = 0;
    Rhythm rhythm;
    /// Whether every instance has about as much work.
    bool in_step = true;
    ByPhase<BusyCores> busy;
    /// A value for each index in scope. The grid's are those of an instance with the phase's
    /// mean trips.
    ByPhase<std::vector<Count>> indices;
    /// By Instruction::id.
    std::vector<double> executions;
    /// As trips_to_follow_channels().
    Count followed_trips = 0;

    [[nodiscard]] bool follows_channels() const { return followed_trips > 0; }
};

/// How many cores one of them waits for, itself included, through the fills that they share.
Count cores_tied(const Survey& survey);

/// `weights` are by Instruction::id: about how long one execution takes.
Plan plan_busiest_core(const Survey& survey, const ByPhase<Phase>& phases,
                       const std::vector<double>& weights, const Machine& machine);

}  // namespace tpusim
