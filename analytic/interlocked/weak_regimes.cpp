#include "analytic/interlocked/weak_regimes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

/// What the busiest core's passes through memory are up against, in cycles.
struct Exposure {
    Exposure(const TimedStage& timed, const Machine& machine) : machine_(machine) {
        for (const Site& site : timed.survey.sites) {
            const double executions = timed.plan.executions[site.instruction->id];
            for (const Price::Routes& routes : timed.prices.sites[site.instruction->id].routes) {
                for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
                    const double share =
                        real(timed.prices.phases[phase].waves) / real(timed.survey.placement.waves);
                    if (executions * share > 0) add(routes.fresh[phase], executions * share, share);
                }
            }
        }
        parting /= std::max(1.0, bytes_);
    }

    /// The most of any read: a refresh, over a refresh and the slack which its buffers leave.
    double to_refresh = 0;
    /// The mean over the bytes read.
    double parting = 0;
    /// Standard deviations, summed over the passes: of a read's wait for misses, and of the work
    /// that reaches one channel.
    double in_misses = 0;
    double in_channels = 0;
    /// The longest that one request holds its channel.
    double longest_turn = 0;

private:
    void add(const Route& route, double passes, double share_of_waves) {
        constexpr double kLeastShareOfWaves = 0.2;
        // A read that is a small part of the bytes in flight still holds up its step.
        constexpr double kFewestWindows = 0.2;
        const double on_channels = route.holds[Shared::channels];
        if (on_channels > 0 && (machine_.gmem.channels > 1 || route.dram.pause > 0)) {
            in_channels += passes * std::sqrt(on_channels * route.dram.turn);
            longest_turn = std::max(longest_turn, route.dram.turn);
        }
        if (route.writes) return;
        bytes_ += passes * route.asked;
        parting += passes * route.asked * route.parting.first;
        const double variance =
            std::max(route.delayed * (1 - route.delayed), route.stray * (1 - route.stray));
        const double windows = route.asked / machine_.cluster.bytes_in_flight.real();
        in_misses += passes * std::sqrt(variance) * route.miss * std::max(windows, kFewestWindows);
        const double pause = route.dram.pause;
        if (share_of_waves >= kLeastShareOfWaves && pause > 0 && on_channels > 0)
            to_refresh = std::max(to_refresh, pause / (pause + std::max(0.0, route.slack)));
    }

    const Machine& machine_;
    double bytes_ = 0;
};

/// Shares of the stage's time.
struct Pressure {
    Pressure(const TimedStage& timed, const MemoryUse& use)
        : cycles(std::max(1.0, timed.launch + timed.path.cycles)),
          network(of(
              std::max(timed.path.held[Shared::network_in], timed.path.held[Shared::network_out]))),
          dram(of(timed.path.held[Shared::channels])),
          busiest(std::max({network, dram, of(timed.path.held[Shared::banks])})) {
        const Wait wait =
            timed.survey.placement.uses_clusters ? Wait::array_for_memory : Wait::core_for_memory;
        for (const SitePath& site : timed.path.sites)
            waiting += site.waited[static_cast<std::size_t>(wait)] / cycles;
        const double writes = use.written_back / std::max(1.0, use.written_back + use.fetched);
        mixed = dram * 4 * writes * (1 - writes);
    }

    [[nodiscard]] double of(double time) const { return std::min(1.0, time / cycles); }

    double cycles;
    double network;
    double dram;
    double busiest;
    /// For memory.
    double waiting = 0;
    /// As `dram` where reads and writes are half each, and 0 where there is only one kind.
    double mixed = 0;
};

enum Regime : std::uint8_t {
    unfair_network,
    staggered_start,
    hot_blocks,
    partial_misses,
    near_capacity,
    l2_drift,
    dram_pauses,
    regimes
};

// Each measure warns alone at its limit. The limits were fitted to the simulator's runs, as
// docs/model.md says.
constexpr double kLateOnBusyLink = 0.02;
constexpr double kStarving = 0.041;
constexpr double kStaggered = 0.36;
constexpr double kUnevenChannels = 0.24;
constexpr double kStraggling = 0.037;
constexpr double kUnevenMisses = 0.133;
constexpr double kMarginal = 0.068;
constexpr double kDrifting = 0.12;
constexpr double kPausing = 0.09;

/// How far each regime goes towards a warning. They add as independent errors do.
std::array<double, regimes> doubts_of(const TimedStage& timed, const MemoryUse& use,
                                      const Pressure& share, const Exposure& exposed,
                                      bool has_cache) {
    const Stagger& stagger = timed.prices.stagger;
    const double uneven =
        has_cache ? 0
                  : share.of(exposed.in_channels) * std::pow(share.of(exposed.longest_turn), 0.25);
    const double marginal = std::min(1.0, use.marginal / std::max(1.0, use.fetched));
    std::array<double, regimes> doubts{};
    doubts[unfair_network] =
        std::hypot(share.of(stagger.opening) * share.network * share.network / kLateOnBusyLink,
                   share.of(stagger.starved) / kStarving);
    doubts[staggered_start] = share.of(exposed.parting) * share.busiest / kStaggered;
    doubts[hot_blocks] =
        std::hypot(uneven / kUnevenChannels, share.of(stagger.straggle) / kStraggling);
    doubts[partial_misses] = std::sqrt(share.of(exposed.in_misses)) * share.waiting / kUnevenMisses;
    doubts[near_capacity] = std::sqrt(marginal) * share.waiting / kMarginal;
    doubts[l2_drift] =
        share.of(use.drifting / timed.router.dram().bandwidth()) * share.dram / kDrifting;
    doubts[dram_pauses] = exposed.to_refresh * share.mixed * share.waiting / kPausing;
    return doubts;
}

ModelWarning warning_of(Regime regime, const MemoryUse& use, const Pressure& share,
                        const Exposure& exposed, bool has_cache) {
    const auto percent = [](double part) { return fmt::format("{:.0f}%", 100 * part); };
    const auto size = [](double bytes) { return binary_size(Bytes(checked_round(bytes))); };
    switch (regime) {
        case unfair_network:
            return {"unfair_network",
                    fmt::format("the busiest link is in use for {} of the time, and routers then "
                                "favour the cores near the memories; how far the others fall "
                                "behind is an estimate, and may be off either way",
                                percent(share.network))};
        case staggered_start:
            return {"staggered_start",
                    fmt::format("the last core waits for {} of the time behind the others' first "
                                "requests; the order in which they then meet is not followed, and "
                                "the time may be off either way",
                                percent(share.of(exposed.parting)))};
        case hot_blocks:
            return {"hot_blocks",
                    fmt::format("a few blocks take much of the time; which of those share a {} "
                                "depends on their addresses, so the time may be off either way",
                                has_cache ? "slice or a channel" : "channel")};
        case partial_misses:
            return {"partial_misses",
                    "only some of a loop's reads miss the L2, and its buffers are too few to hide "
                    "those; which cores meet them is not followed, and the time is more often too "
                    "short"};
        case near_capacity:
            return {"near_capacity",
                    fmt::format("lines are used again after about as much as the L2 holds; a "
                                "little unevenness moves the misses by {}, so the time may be off "
                                "either way",
                                size(use.marginal))};
        case l2_drift:
            return {
                "l2_drift",
                fmt::format("a few steps of all the cores fill the L2, so those that share "
                            "lines can drift apart and fetch {} more; the time may be too short",
                            size(use.drifting))};
        case dram_pauses:
        case regimes: break;
    }
    return {"dram_pauses",
            fmt::format("the DRAM is busy for {} of the time, and the buffers do not cover a "
                        "refresh or a batch of writes; only their mean delay is priced, so the "
                        "time is more often too short",
                        percent(share.dram))};
}

}  // namespace

std::vector<ModelWarning> weak_regimes(const TimedStage& timed, const MemoryUse& use,
                                       const Machine& machine) {
    const Exposure exposed(timed, machine);
    const Pressure share(timed, use);
    const std::array doubts = doubts_of(timed, use, share, exposed, machine.has_cache());
    if (std::inner_product(doubts.begin(), doubts.end(), doubts.begin(), 0.0) < 1) return {};
    // A regime is named if it would warn alone, or comes near the one that does most.
    constexpr double kNear = 0.7;
    const double least = std::min(1.0, kNear * std::ranges::max(doubts));
    std::vector<ModelWarning> warnings;
    for (std::uint8_t regime = 0; regime < regimes; ++regime) {
        if (doubts[regime] >= least)
            warnings.push_back(
                warning_of(Regime{regime}, use, share, exposed, machine.has_cache()));
    }
    return warnings;
}

}  // namespace tpusim
