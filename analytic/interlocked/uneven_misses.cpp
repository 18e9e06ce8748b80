#include "analytic/interlocked/uneven_misses.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim {
namespace {

/// An operand that misses in some waves and hits in others slows those waves by more than it would
/// slow all of them with its mean latency. Returns the mean pace over the cases.
double pace_over_waves(const Flow& flow, const FlowTotals& totals, double wait) {
    constexpr std::size_t kMostOperands = 3;
    const auto varies = [](const Route* route) { return route->delayed > 0 && route->delayed < 1; };
    if (flow.routes.size() > kMostOperands || !flow.waves_alike || !std::isfinite(flow.depth) ||
        std::ranges::none_of(flow.routes, varies)) {
        return 0;
    }
    const double window = std::min(totals.window, flow.trips_in_window);
    double mean = 0;
    for (unsigned missing = 0; missing < 1U << flow.routes.size(); ++missing) {
        double chance = 1;
        double weighted = 0;
        double longest = 0;
        for (std::size_t i = 0; i < flow.routes.size(); ++i) {
            const Route& route = *flow.routes[i];
            const bool misses = (missing >> i & 1U) != 0;
            chance *= misses ? route.delayed : 1 - route.delayed;
            const double latency = route.least + route.miss * ((misses ? 1 : 0) - route.delayed);
            weighted += latency * route.asked / totals.asked;
            longest = std::max(longest, latency);
        }
        mean +=
            chance * std::max({flow.work, totals.holds[totals.busiest], (weighted + wait) / window,
                               (longest + wait * totals.slowest_wait + flow.use) / flow.depth});
    }
    return mean;
}

/// A fill waits for its slowest line, so one that was lost by chance stalls a short ring for a
/// whole miss. The other fills in the ring wait meanwhile, and theirs cost nothing more.
double pace_with_strays(const Flow& flow, const FlowTotals& totals, double wait, double pace) {
    double clear = 1;
    double longest = 0;
    for (const Route* route : flow.routes) {
        clear *= 1 - route->stray;
        if (route->stray > 0)
            longest = std::max(longest, route->least + route->miss * (1 - route->delayed));
    }
    if (clear == 1 || !flow.waves_alike || !std::isfinite(flow.depth)) return pace;
    const double stall = longest + wait * totals.slowest_wait + flow.use - flow.depth * pace;
    return pace + std::max(0.0, stall) / (flow.depth - 1 + 1 / (1 - clear));
}

/// Waves that bring in more than the mean can be held up by the DRAM, and those that bring in less
/// cannot make up for that. They are taken as of two kinds, with the right mean and variance.
double pace_with_swings(const Flow& flow, const FlowTotals& totals, double pace) {
    double variance = 0;
    for (const Route* route : flow.routes) {
        const double deviation = route->holds[Shared::channels] * route->swing;
        variance += deviation * deviation;
    }
    if (!flow.waves_alike || variance == 0) return pace;
    const double mean = totals.holds[Shared::channels];
    const double below = std::min(mean, std::sqrt(variance));
    const double above = variance / below;
    return pace + std::max(0.0, mean + above - pace) * below / (above + below);
}

}  // namespace

double pace_with_uneven_misses(const Flow& flow, const FlowTotals& totals, double wait,
                               double pace) {
    const double over_waves =
        std::max(pace_over_waves(flow, totals, wait), pace_with_swings(flow, totals, pace));
    return pace_with_strays(flow, totals, wait, over_waves);
}

}  // namespace tpusim
