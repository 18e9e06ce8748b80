#pragma once

#include <vector>

#include "analytic/counts/survey.hpp"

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
    Rhythm rhythm;
    std::vector<Step> body;
};

/// The work of the busiest core, which stands for all.
struct Plan {
    std::vector<Step> setup;
    std::vector<Step> body;
    Count instances = 0;
    Rhythm rhythm;
    /// The mean core's work for an instance, over this one's.
    double load = 1;
    /// Cores with less work end sooner. This is the standard deviation, along this core's work, of
    /// how many are still busy, over their mean.
    double thinning = 0;
    /// A value for each index in scope. The grid's are those of an instance with the mean trips.
    std::vector<Count> indices;
    /// By Instruction::id.
    std::vector<double> executions;
};

/// `weights` are by Instruction::id: about how long one execution takes.
Plan plan_busiest_core(const Survey& survey, const std::vector<double>& weights,
                       const Machine& machine);

}  // namespace tpusim
