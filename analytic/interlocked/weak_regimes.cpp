#include "analytic/interlocked/weak_regimes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

/// What the busiest core's passes through memory are up against.
struct Exposure {
    explicit Exposure(const TimedStage& timed) {
        for (const Site& site : timed.survey.sites) {
            const double executions = timed.plan.executions[site.instruction->id];
            for (const Price::Routes& routes : timed.prices.sites[site.instruction->id].routes) {
                for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
                    const double waves = real(timed.prices.phases[phase].waves);
                    if (waves > 0)
                        add(routes.fresh[phase], executions, waves,
                            real(timed.survey.placement.waves));
                }
            }
        }
        for (double* mean : {&mixed_hits, &wait, &parting}) *mean /= std::max(1.0, bytes_);
    }

    /// The most of any read: a refresh, over a refresh and the slack which its buffers leave.
    double to_refresh = 0;
    /// Means over the bytes read: the variance of whether a request misses, and two of Route's
    /// times.
    double mixed_hits = 0;
    double wait = 0;
    double parting = 0;
    /// In cycles: all the writes' waits in queues, and the misses of the core at an image's edge.
    double write_waits = 0;
    double at_edge = 0;
    /// The smallest request for lines that other cores want too; 0 where there is none.
    double shared_request = 0;

private:
    void add(const Route& route, double executions, double waves, double all_waves) {
        constexpr double kLeastShareOfWaves = 0.2;
        const double passes = executions * waves / all_waves;
        if (route.writes) {
            write_waits += passes * route.wait;
            return;
        }
        const double bytes = passes * route.asked;
        bytes_ += bytes;
        mixed_hits += bytes * route.delayed * (1 - route.delayed);
        wait += bytes * route.wait;
        parting += bytes * route.parting;
        if (route.overdue > 0 && route.exposed == 1) at_edge += route.miss * waves;
        if (waves < kLeastShareOfWaves * all_waves) return;
        if (const double pause = route.dram.pause; pause > 0 && route.holds[Shared::channels] > 0)
            to_refresh = std::max(to_refresh, pause / (pause + std::max(0.0, route.slack)));
        if (route.askers > 1 && (shared_request == 0 || route.request < shared_request))
            shared_request = route.request;
    }

    double bytes_ = 0;
};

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
constexpr double kUnfairStart = 0.03;
constexpr double kLoadedNetwork = 0.41;
constexpr double kStarvedShare = 0.02;
constexpr double kBusyNetwork = 0.6;
constexpr double kStaggeredStart = 0.18;
constexpr double kBusyDram = 0.7;
constexpr double kUnevenChannels = 0.05;
constexpr double kStraggling = 0.12;
constexpr double kLongRead = 0.12;
constexpr double kLongWrites = 0.05;
constexpr double kMixedHits = 0.006;
constexpr double kOftenWaiting = 0.25;
constexpr double kMostlyWaiting = 0.4;
constexpr double kStalled = 0.75;
constexpr double kWaitingAtEdge = 0.09;
constexpr double kTriangleOnBusyDram = 0.35;
constexpr double kMarginalShare = 1;
constexpr double kMarginalTime = 0.8;
constexpr double kCachefulsInFlight = 3;
constexpr double kCachefulsOfWays = 11;
constexpr double kLittleSlack = 0.7;
constexpr double kMixedTraffic = 0.36;

}  // namespace

std::vector<ModelWarning> weak_regimes(const TimedStage& timed, const MemoryUse& use,
                                       const Machine& machine) {
    const Exposure exposed(timed);
    const Pressure share(timed, use);
    const Stagger& stagger = timed.prices.stagger;
    const bool routed = !timed.router.network().is_fair();
    const auto percent = [](double part) {
        return fmt::format("{:.0f}%", 100 * std::min(1.0, part));
    };
    std::vector<ModelWarning> warnings;

    if (routed &&
        ((share.network >= kLoadedNetwork && share.opening >= kUnfairStart) ||
         (share.network >= kBusyNetwork && stagger.starved >= kStarvedShare * share.cycles))) {
        warnings.push_back(
            {"unfair_network", fmt::format("the busiest link is in use for {} of the time, and "
                                           "routers then favour the cores near "
                                           "the memories; how far the others fall behind is an "
                                           "estimate, and may be off either way",
                                           percent(share.network))});
    }
    if (exposed.parting >= kStaggeredStart * share.cycles && share.dram >= kBusyDram) {
        warnings.push_back(
            {"staggered_start",
             fmt::format(
                 "the last core waits for {} of the time behind the others' first requests; the "
                 "order "
                 "in which they then meet is not followed, and the time may be off either way",
                 percent(exposed.parting / share.cycles))});
    }
    const bool shares_lines = exposed.shared_request > 0;
    if (stagger.uneven >= kUnevenChannels * share.cycles ||
        stagger.straggle >= kStraggling * share.cycles ||
        exposed.wait >= kLongRead * share.cycles ||
        (shares_lines && exposed.write_waits >= kLongWrites * share.cycles)) {
        warnings.push_back(
            {"hot_blocks",
             fmt::format(
                 "a few blocks take much of the time; which of those share a {} depends on their "
                 "addresses, so the time may be off either way",
                 machine.has_cache() ? "slice or a channel" : "channel")});
    }
    const bool triangular = !timed.survey.is_rectangular();
    if (machine.has_cache() &&
        ((triangular && share.dram >= kTriangleOnBusyDram) ||
         (exposed.mixed_hits >= kMixedHits && share.waiting >= kOftenWaiting) ||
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
    if (machine.has_cache() && shares_lines) {
        const double cachefuls = machine.cluster.bytes_in_flight.real() *
                                 real(timed.survey.placement.cores) / machine.l2.size.real();
        // A request for part of a line takes a whole way.
        const double in_ways = cachefuls * machine.l2.line.real() / exposed.shared_request;
        if (cachefuls * share.dram >= kCachefulsInFlight ||
            in_ways * share.dram >= kCachefulsOfWays ||
            (cachefuls >= 1 && share.waiting >= kStalled)) {
            warnings.push_back(
                {"l2_drift",
                 fmt::format("the cores may keep {:.0f} times the L2's size in flight, so those "
                             "that share lines "
                             "can drift apart and each fetch them; the time may be too short",
                             in_ways)});
        }
    }
    if (exposed.to_refresh >= kLittleSlack && share.mixed >= kMixedTraffic &&
        share.waiting >= kOftenWaiting) {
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
