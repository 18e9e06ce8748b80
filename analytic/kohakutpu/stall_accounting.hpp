#pragma once

#include <span>
#include <string>

#include "analytic/kohakutpu/measures.hpp"

namespace tpusim::kohakutpu {

struct StageTimes {
    double cycles = 0;
    double dispatcher_busy = 0;
};

struct StageOutcome {
    double cycles = 0;
    std::string bottleneck;
    /// The share of the stage for which the busiest port is at work.
    double port_duty = 0;
    /// The share of the ports' work on single words and writes that is reads.
    double read_share = 0;
    Measures measures;
};

/// Turns what the instruction streams were charged into whole cycles that add up, and names the
/// bottleneck.
StageOutcome write_figures(const StageTimes& times, const Fabric& fabric,
                           std::span<Sequencer* const> sequencers, StageFigures& figures);

}  // namespace tpusim::kohakutpu
