#pragma once

#include <span>
#include <string>

#include "analytic/kohakutpu/sequencer.hpp"
#include "isa/figures/figures.hpp"

namespace tpusim::kohakutpu {

struct StageTimes {
    double cycles = 0;
    double dispatcher_busy = 0;
};

/// How far a stage leans on the parts of the model that are averages. Most are shares of its time.
struct StageStrain {
    double cycles = 0;
    /// The dispatcher is busy, where several cores wait for it.
    double dispatcher = 0;
    /// A core passes work between its cluster and its vector core.
    bool hands_over = false;
    /// In the worst port: single reads alternate with writes; writes wait in the routers.
    double mixed_words = 0;
    double backed_up = 0;
    /// The DRAM is busy with vector cores' reads.
    double words_on_dram = 0;
    /// The busiest port would wait for rows, if every read had to open one.
    double row_opening = 0;
    /// What the worst order of the ports' reads would cost over the best.
    double order = 0;
    bool order_is_sampled = false;
    bool several_ports = false;
    bool follows_kicks = false;
    /// The busiest port's reads would take this long in the worst order.
    double worst_order = 0;
    /// The order is followed, but from a banked DRAM's mean times.
    bool order_has_mean_times = false;
    /// A port is at work that the reads of several vector cores overflow, as do its writes.
    double shared_port = 0;
    /// The worst port's single reads would take longer, if all alternated with writes.
    double batching = 0;
    /// A banked DRAM's one bus is busy.
    double banked_bus = 0;
    Count reads_in_flight = 1;
};

struct StageOutcome {
    std::string bottleneck;
    /// The share of the stage for which the busiest port is at work.
    double port_duty = 0;
    /// The share of the ports' work on single words and writes that is reads.
    double read_share = 0;
    StageStrain strain;
};

/// Turns what the instruction streams were charged into whole cycles that add up, and names the
/// bottleneck.
StageOutcome write_figures(const StageTimes& times, const Fabric& fabric,
                           std::span<Sequencer* const> sequencers, StageFigures& figures);

}  // namespace tpusim::kohakutpu
