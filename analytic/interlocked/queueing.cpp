#include "analytic/interlocked/queueing.hpp"

#include "analytic/interlocked/server_load.hpp"
#include "analytic/interlocked/uneven_misses.hpp"
#include "analytic/memory/order_statistics.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

/// A queue that starts empty and is fully loaded is a reflected random walk, whose mean over time
/// is this many standard deviations of the walk's end: two thirds of the root of 2 over pi.
constexpr double kMeanOfWalk = 0.532;
/// Each one halves the interval that holds the pace.
constexpr int kBisections = 10;
/// A resource that is this busy is what limits a flow, rather than the bytes in flight.
constexpr double kSaturated = 0.8;

/// The share of the busiest channel's excess, over a turn of the ring, by which the worst core's
/// relayed fills are late. This and the next were fitted to the simulator.
constexpr double kLate = 0.4;
/// The share of what herds add to that excess which the other channels spend idle.
constexpr double kLostToHerds = 0.35;

/// The wait grows with the load (Pollaczek and Khinchine), and the load falls as the wait grows
/// (Little). This finds where the two agree.
double mean_wait(const Flow& flow, const FlowTotals& totals, const ServerLoad& banks,
                 const ServerLoad& channels) {
    const double at_banks = banks.variance(totals.in_flight);
    const double at_channels = channels.variance(totals.in_flight);
    const double busy = channels.mean() + flow.writing;
    const auto wait_at = [&](double pace) {
        return at_banks / (2 * (pace - banks.mean())) + at_channels / (2 * (pace - busy));
    };
    // A trip of more than a window is a burst, at the memory's pace however long the work is.
    double low = std::max({totals.holds[totals.busiest], busy, totals.window < 1 ? 0 : flow.work});
    double high = std::max(2 * low, pace_allowed(flow, totals, wait_at(2 * low)));
    for (int i = 0; i < kBisections; ++i) {
        const double pace = (low + high) / 2;
        (pace_allowed(flow, totals, wait_at(pace)) > pace ? low : high) = pace;
    }
    const double trips = flow.unbroken_trips;
    const double walk = (banks.variance(trips) + channels.variance(trips)) * trips;
    // No more can be queued than is in flight, less what is on its way (the balanced job bound).
    const double queued = totals.in_flight * busy;
    const double wait = std::min(wait_at(high), kMeanOfWalk * std::sqrt(walk));
    return banks.mean() > 0 ? wait
                            : std::min(wait, queued * queued / (queued + totals.mean_latency));
}

/// With no L2, each core that wants a block reads it for itself, and they queue at its channel in
/// one herd. Only the trips in flight can even that out. Returns 0 where there are no herds.
double pace_of_herds(const Flow& flow, const FlowTotals& totals, const ServerLoad& channels,
                     const Machine& machine) {
    const double trips = std::max(1.0, totals.in_flight);
    if (machine.has_cache() || flow.trips <= trips || flow.relay > 0) return 0;
    const ServerLoad herds(flow, Shared::channels, machine.gmem.channels, 1);
    const double excess = herds.excess(trips) - channels.excess(trips);
    return excess > 0 ? channels.mean() + kLostToHerds * excess / trips : 0;
}

void set_window(Route& route, const FlowTotals& totals, double wait, const Machine& machine) {
    const double burst = totals.holds[totals.busiest] * totals.window;
    const Shared in_flight = route.writes ? Shared::writes_in_flight : Shared::reads_in_flight;
    route.wait =
        wait * greatest_exponential(std::min(route.requests, real(machine.gmem.channels))) +
        route.overdue;
    route.residence = std::max(totals.mean_latency + wait, burst);
    route.mean_wait = wait;
    route.burst = std::min(burst, route.writes ? route.residence : route.least + wait);
    route.holds[in_flight] = (route.least + wait) * route.asked / (totals.window * totals.asked);
    route.busiest = totals.busiest;
    route.saturated = burst >= kSaturated * route.residence;
}

}  // namespace

Stagger add_queueing(const Flow& flow, const Machine& machine) {
    const FlowTotals totals(flow, machine);
    const double herding = cost_constant(machine, &Machine::Cost::herding);
    const ServerLoad banks(flow, Shared::banks, std::max<Count>(1, machine.store_banks()), herding);
    const ServerLoad channels(flow, Shared::channels, machine.gmem.channels, 0);
    const double wait = mean_wait(flow, totals, banks, channels);
    const double late = flow.relay > 0 && !machine.has_cache()
                            ? kLate * channels.excess(std::min(flow.buffers, flow.trips))
                            : 0;
    const double pace =
        std::max({totals.holds[totals.busiest], flow.work, pace_allowed(flow, totals, wait)});
    const double slack =
        flow.depth * pace - (totals.longest_latency + wait * totals.slowest_wait + flow.use);
    const double slowed = std::max(pace_with_uneven_misses(flow, totals, wait, pace),
                                   pace_of_herds(flow, totals, channels, machine));
    // With less slack than a trip's transfers take, the ring may set the pace.
    const bool is_steady = flow.fair && flow.relay == 0 && !flow.follows_channels &&
                           slack >= totals.holds[totals.busiest];
    for (Route* route : flow.routes) {
        route->slack = slack;
        route->unfairness = unfairness_of(*route, flow);
        if (flow.fair) route->parting = parting_of(*route, flow, machine);
        if (is_steady) route->steady_pace = std::max(pace, slowed);
        if (!route->writes) route->late = late;
        // What a relay waits for then is those reads, which are timed one by one.
        set_window(*route, totals, flow.overtaken && route->relayed ? 0 : wait, machine);
        // The last of a herd falls behind once, so a loop's trips share that wait.
        route->herd = flow.follows_channels && !route->through_store ? 0 : route->herd / flow.trips;
        route->wait = std::max(route->wait, route->herd);
        if (slowed > pace)
            route->holds[Shared::reads_in_flight] = route->paced =
                slowed * route->asked / totals.asked;
    }
    return stagger_of(flow, totals, pace, machine);
}

}  // namespace tpusim
