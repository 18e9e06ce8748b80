#include "analytic/interlocked/uneven_misses.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim {
namespace {

/// `missing` has a bit for each route that waits for the DRAM.
double pace_when_missing(const Flow& flow, const FlowTotals& totals, double wait,
                         unsigned missing) {
    double weighted = 0;
    double longest = 0;
    for (const Route* route : flow.routes) {
        const double latency = route->least + route->miss * ((missing & 1U) - route->delayed);
        weighted += latency * route->asked / totals.asked;
        longest = std::max(longest, latency);
        missing >>= 1U;
    }
    return std::max({flow.work, totals.holds[totals.busiest],
                     (weighted + wait) / std::min(totals.window, flow.trips_in_window),
                     (longest + wait * totals.slowest_wait + flow.use) / flow.depth});
}

/// A GEMM's operands miss apart. Those of a triangular loop come to new windows together.
double chance_of_missing(const Flow& flow, unsigned missing) {
    double apart = 1;
    double rarest_miss = 1;
    double commonest_other = 0;
    for (const Route* route : flow.routes) {
        if ((missing & 1U) != 0) {
            apart *= route->delayed;
            rarest_miss = std::min(rarest_miss, route->delayed);
        } else {
            apart *= 1 - route->delayed;
            commonest_other = std::max(commonest_other, route->delayed);
        }
        missing >>= 1U;
    }
    return flow.triangular ? std::max(0.0, rarest_miss - commonest_other) : apart;
}

/// An operand that misses in some waves and hits in others slows those waves by more than it would
/// slow all of them with its mean latency. Returns the mean pace over the cases.
double pace_over_waves(const Flow& flow, const FlowTotals& totals, double wait) {
    constexpr std::size_t kMostOperands = 3;
    const auto varies = [](const Route* route) { return route->delayed > 0 && route->delayed < 1; };
    if (flow.routes.size() > kMostOperands || !flow.has_misses_by_wave ||
        !std::isfinite(flow.depth) || std::ranges::none_of(flow.routes, varies)) {
        return 0;
    }
    const double when_all_hit = pace_when_missing(flow, totals, wait, 0);
    double with_misses = 0;
    for (unsigned missing = 1; missing < 1U << flow.routes.size(); ++missing)
        with_misses +=
            chance_of_missing(flow, missing) * pace_when_missing(flow, totals, wait, missing);
    // A core with further to go has its hits while the one that leads it has its first misses.
    return flow.in_step ? with_misses + chance_of_missing(flow, 0) * when_all_hit
                        : std::max(with_misses, when_all_hit);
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
    if (clear == 1 || !flow.has_misses_by_wave || !std::isfinite(flow.depth)) return pace;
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
    if (!flow.has_misses_by_wave || variance == 0) return pace;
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
