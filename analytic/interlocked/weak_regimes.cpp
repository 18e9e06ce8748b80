#include "analytic/interlocked/weak_regimes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

/// What the stage's reads are up against. Each is the most of any read, from 0 to 1.
struct Exposure {
    /// A delay, over that delay and the slack which the read's buffers leave.
    double to_refresh = 0;
    double to_misses = 0;
    bool shares_lines = false;
    /// In cycles: the longest wait for the DRAM, and all those of the core at an image's edge.
    double longest_miss = 0;
    double at_edge = 0;

    void add(const Route& read) {
        const double slack = std::max(0.0, read.slack);
        if (read.holds[Shared::channels] > 0 && read.dram.pause > 0)
            to_refresh = std::max(to_refresh, read.dram.pause / (read.dram.pause + slack));
        to_misses = std::max(to_misses, read.overdue / (read.overdue + 1 + slack));
        shares_lines = shares_lines || read.askers > 1;
    }
};

Exposure exposure_of(const TimedStage& timed) {
    constexpr double kLeastShareOfWaves = 0.2;
    Exposure exposure;
    for (const Site& site : timed.survey.sites) {
        if (site.in_setup) continue;
        for (const Price::Routes& routes : timed.prices.sites[site.instruction->id].routes) {
            for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
                const double waves = real(timed.prices.phases[phase].waves);
                const Route& read = routes.fresh[phase];
                if (waves == 0 || read.writes) continue;
                exposure.longest_miss = std::max(exposure.longest_miss, read.miss);
                if (read.overdue > 0 && read.exposed == 1) exposure.at_edge += read.miss * waves;
                if (waves >= kLeastShareOfWaves * real(timed.survey.placement.waves))
                    exposure.add(read);
            }
        }
    }
    return exposure;
}

/// Shares of the stage's time.
struct Pressure {
    Pressure(const TimedStage& timed, const MemoryUse& use)
        : cycles(std::max(1.0, timed.launch + timed.path.cycles)),
          network(
              std::max(timed.path.held[Shared::network_in], timed.path.held[Shared::network_out]) /
              cycles),
          dram(timed.path.held[Shared::channels] / cycles),
          opening(timed.prices.stagger.opening / cycles) {
        const Wait wait =
            timed.survey.placement.uses_clusters ? Wait::array_for_memory : Wait::core_for_memory;
        for (const SitePath& site : timed.path.sites)
            waiting += site.waited[static_cast<std::size_t>(wait)] / cycles;
        const double writes = use.written_back / std::max(1.0, use.written_back + use.fetched);
        mixed = dram * 4 * writes * (1 - writes);
    }

    double cycles;
    double network;
    double dram;
    /// Until the last core's first request is served.
    double opening;
    /// For memory.
    double waiting = 0;
    /// As `dram` where reads and writes are half each, and 0 where there is only one kind.
    double mixed = 0;
};

// The thresholds were chosen on the simulator's runs, as docs/model.md says.
constexpr double kUnfairStart = 0.12;
constexpr double kBusyNetwork = 0.65;
constexpr double kStaggeredStart = 0.55;
constexpr double kUnevenChannels = 0.15;
constexpr double kUnevenSlices = 0.02;
constexpr double kFewRequestsOnBusyDram = 0.03;
constexpr double kMostlyWaiting = 0.4;
constexpr double kWaitingForMisses = 0.25;
constexpr double kWaitingAtEdge = 0.15;
constexpr double kTriangleOnBusyDram = 0.33;
constexpr double kMarginalShare = 0.5;
constexpr double kMarginalTime = 0.4;
constexpr double kCachefulsInFlight = 3;
constexpr double kPausesAmongWrites = 0.35;

}  // namespace

std::vector<ModelWarning> weak_regimes(const TimedStage& timed, const MemoryUse& use,
                                       const Machine& machine) {
    const Exposure exposed = exposure_of(timed);
    const Pressure share(timed, use);
    const Stagger& stagger = timed.prices.stagger;
    const bool routed = !timed.router.network().staggers_cores();
    const auto percent = [](double part) {
        return fmt::format("{:.0f}%", 100 * std::min(1.0, part));
    };
    std::vector<ModelWarning> warnings;

    if (routed && (share.opening >= kUnfairStart ||
                   (share.network >= kBusyNetwork && share.waiting >= kMostlyWaiting))) {
        warnings.push_back(
            {"unfair_network", fmt::format("the busiest link is in use for {} of the time, and "
                                           "routers then favour the cores near "
                                           "the memories; how far the others fall behind is an "
                                           "estimate, and more often too small",
                                           percent(share.network))});
    }
    if (!routed && share.opening >= kStaggeredStart) {
        warnings.push_back(
            {"staggered_start",
             fmt::format(
                 "the last core waits for {} of the time behind the others' first requests; the "
                 "order "
                 "in which they then meet is not followed, and the time may be off either way",
                 percent(share.opening))});
    }
    if (stagger.uneven >= kUnevenChannels * share.cycles ||
        stagger.straggle >= kUnevenSlices * share.cycles ||
        (routed && share.dram * exposed.longest_miss >= kFewRequestsOnBusyDram * share.cycles)) {
        warnings.push_back(
            {"hot_blocks",
             fmt::format(
                 "many cores read the same few blocks; which of those share a {} depends on their "
                 "addresses, so the time may be off either way",
                 machine.has_cache() ? "slice" : "channel")});
    }
    const bool triangular = !timed.survey.is_rectangular();
    if (machine.has_cache() &&
        ((triangular && (share.waiting >= kMostlyWaiting || share.dram >= kTriangleOnBusyDram)) ||
         exposed.to_misses * share.waiting >= kWaitingForMisses ||
         exposed.at_edge * share.waiting >= kWaitingAtEdge * share.cycles)) {
        warnings.push_back(
            {"partial_misses",
             "only some of a loop's reads miss the L2, and its buffers are too few to hide those; "
             "which cores meet them is not followed, and the time is more often too short"});
    }
    if (use.marginal > kMarginalShare * use.fetched &&
        (share.waiting >= kMostlyWaiting ||
         use.marginal / timed.router.dram().bandwidth() >= kMarginalTime * share.cycles)) {
        warnings.push_back(
            {"near_capacity", fmt::format("{} is used again after about as much as the L2 holds; a "
                                          "little unevenness decides "
                                          "whether it hits, so the time may be off either way",
                                          binary_size(Bytes(checked_round(use.marginal))))});
    }
    if (machine.has_cache() && exposed.shares_lines) {
        const double cachefuls = machine.cluster.bytes_in_flight.real() *
                                 real(timed.survey.placement.cores) / machine.l2.size.real();
        if (cachefuls * share.dram >= kCachefulsInFlight) {
            warnings.push_back(
                {"l2_drift",
                 fmt::format("the cores may keep {:.0f} times the L2's size in flight, so those "
                             "that share lines "
                             "can drift apart and each fetch them; the time may be too short",
                             cachefuls)});
        }
    }
    if (exposed.to_refresh * share.mixed >= kPausesAmongWrites) {
        warnings.push_back(
            {"dram_pauses",
             fmt::format(
                 "the DRAM is busy for {} of the time, and the buffers do not cover a refresh or a "
                 "batch of writes; only their mean delay is priced, so the time is more often too "
                 "short",
                 percent(share.dram))});
    }
    return warnings;
}

}  // namespace tpusim
