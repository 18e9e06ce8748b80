#include "analytic/interlocked/requests.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim {
namespace {

/// After this many round trips, queueing has spread a window's requests evenly.
constexpr double kDistinctRounds = 4;
constexpr double kRounding = 1e-9;
constexpr std::array kOfReads = {Shared::link_in,  Shared::network_in, Shared::banks,
                                 Shared::channels, Shared::misses,     Shared::reads_in_flight};
constexpr std::array kOfWrites = {Shared::link_out, Shared::network_in, Shared::network_out,
                                  Shared::banks, Shared::channels};

inline void note(Delays& delays, const Route& route, Shared slowest, double taken) {
    const double added = std::max(0.0, taken - route.least);
    delays.unloaded += route.least;
    delays.added[slowest >= Shared::reads_in_flight && route.saturated ? route.busiest : slowest] +=
        added;

    // Requests that still wait for room in flight are in no queue.
    const double queued = std::min(added, std::max(route.residence - route.least, route.burst / 2));
    delays.latency += route.in_memory;
    delays.noc += route.in_hops;
    delays.bandwidth += route.wait + route.in_channel;
    (route.busiest < Shared::banks ? delays.noc : delays.bandwidth) +=
        std::max(0.0, queued - route.wait);
}

}  // namespace

inline double Requests::serve_read(Lane lane, Shared resource, const Route& route, double from) {
    const double hold = route.holds[resource];
    double& fills = timeline_.served(Lane::fills, resource);
    double& served = timeline_.served(lane, resource);
    double& writes = timeline_.served(Lane::writes, resource);
    // Fills run ahead of the other lanes, and may be served before a write that precedes them.
    const double start = std::max({from, served, lane == Lane::vector_reads ? writes : 0, fills});
    // A relay that has got ahead of a write has left it none of its work.
    if (lane != Lane::relayed || start + hold > timeline_.writing_since(resource)) writes += hold;
    fills += hold;
    return served = start + hold;
}

double Requests::serve_write(Shared resource, const Route& route, double from) {
    double& served = timeline_.served(Lane::writes, resource);
    for (const Lane lane : {Lane::vector_reads, Lane::relayed})
        from = std::max(from, timeline_.served(lane, resource));
    timeline_.writing_since(resource) = std::max(served, from);
    return served = std::max(served, from) + route.holds[resource];
}

// A stream that has just begun moves a window at a time, and so lags an even flow by more or less.
double Requests::lag(const Route& route, double until, double since) const {
    const double rounds = (until - since) / route.round;
    const bool even = rounds > kDistinctRounds || since <= even_until_;
    const double part = even ? 0.5 : rounds - std::ceil(rounds - kRounding) + 1;
    return route.to_first_byte + part * (route.burst - route.round);
}

Requests::Passage Requests::pass(Lane lane, const Route& route, double asked, double duration) {
    const auto serve = [&](Shared resource, double from) {
        timeline_.held(resource) += route.holds[resource];
        return route.writes
                   ? serve_write(resource, route,
                                 from + (resource == Shared::channels ? route.clean * duration : 0))
                   : serve_read(lane, resource, route, from);
    };
    Passage passage{.served = asked + route.least, .slowest = route.busiest};
    for (const Shared resource : {route.outward ? Shared::link_out : Shared::link_in,
                                  route.outward ? Shared::network_out : Shared::network_in,
                                  Shared::banks, Shared::channels, Shared::misses}) {
        if (route.holds[resource] == 0) continue;
        const double from = resource <= Shared::link_out ? asked : others_asked(asked);
        const double arrived = serve(resource, from) + route.after[resource];
        if (arrived > passage.served) passage = {.served = arrived, .slowest = resource};
    }
    passage.arrived = passage.served;
    const Shared opposite = route.outward ? Shared::network_in : Shared::network_out;
    if (route.holds[opposite] > 0) serve(opposite, others_asked(asked));

    const Shared in_flight = route.writes ? Shared::writes_in_flight : Shared::reads_in_flight;
    double& since = timeline_.busy_since(lane);
    double& until = timeline_.served(lane, in_flight);
    if (until <= asked) until = since = last_break_ = asked;
    if (lane == Lane::vector_reads || lane == Lane::relayed) {
        double& fills = timeline_.served(Lane::fills, in_flight);
        until = std::max(until, fills);
        fills += route.holds[in_flight];
    }
    until += route.holds[in_flight];
    timeline_.held(in_flight) += route.holds[in_flight];
    passage.served = std::max(passage.served, until);
    passage.held_back = until - asked > route.round * (1 + kRounding);
    const double arrived = passage.held_back ? until + lag(route, until, since) : 0;
    if (arrived > passage.arrived) {
        passage.arrived = arrived;
        passage.slowest = in_flight;
    }
    return passage;
}

void Requests::overtake(Overtaking& overtaking, const Route& route, double asked) {
    if (overtaking.route == nullptr) {
        for (const Shared resource : kOfReads)
            overtaking.served[resource] = timeline_.served(Lane::fills, resource);
    }
    overtaking.route = &route;
    overtaking.asked += route.asked;
    asked = std::max(asked, stagger_.opening);
    overtaking.arrived = asked + route.least;
    for (const Shared resource : kOfReads) {
        const bool own = resource == Shared::link_in || resource == Shared::reads_in_flight;
        double& served = overtaking.served[resource];
        served = std::max(served, own ? asked : others_asked(asked)) + route.holds[resource];
        overtaking.held[resource] += route.holds[resource];
        overtaking.arrived = std::max(overtaking.arrived, served);
    }
}

// A core's reads leave in the order that they were asked for.
void Requests::queue_behind(const Overtaking& overtaking, const Route& route,
                            Passage& passage) const {
    if (overtaking.route == nullptr) return;
    for (const Shared resource : kOfReads) {
        if (route.holds[resource] == 0) continue;
        const double after =
            resource == Shared::reads_in_flight ? route.to_first_byte / 2 : route.after[resource];
        const double arrived = overtaking.served[resource] + route.holds[resource] + after;
        if (arrived <= passage.arrived) continue;
        passage.arrived = arrived;
        passage.slowest = resource;
    }
}

// Reads and writes have a window each, and the two are served in turn.
void Requests::share_with(const Overtaking& overtaking, const Route& route, double began,
                          double duration, Passage& passage) {
    const double from = others_asked(began);
    // An epilogue writes while the array is on its next tile, whose fills are timed afterwards.
    const double felt = std::min(began, timeline_.free(Actor::sweep));
    double blocked = 0;
    for (const Shared resource : kOfWrites) {
        const double hold = route.holds[resource];
        double& fills = timeline_.served(Lane::fills, resource);
        if (hold == 0) continue;
        if (overtaking.route == nullptr || overtaking.held[resource] == 0) {
            fills += hold;
            continue;
        }
        const Route& reads = *overtaking.route;
        const double per_read_byte = reads.holds[resource] / reads.asked;
        const double ahead = std::min(overtaking.served[resource] - from,
                                      std::ceil(route.asked / window_) * window_ * per_read_byte);
        const double arrived =
            timeline_.served(Lane::writes, resource) + ahead + route.after[resource];
        if (arrived > passage.arrived) {
            passage.arrived = arrived;
            passage.slowest = resource;
        }

        // The write also has the time that the reads leave idle, so they lose only the rest of its
        // share. Where writes queue, though, a read finds a window of them ahead of it.
        const double window = window_ * hold / route.asked;
        const double share =
            std::min(hold / duration, window / (window + reads.in_flight * per_read_byte));
        const double load = reads.load[resource];
        const double lost = std::max(hold / share * (load + share - 1) / load,
                                     hold >= duration ? std::min(hold, window) : 0);
        blocked = std::max(
            blocked, hold * (1 - reads.round / std::max(reads.round, std::min(hold, window))));
        // The array feels that once it has used up the fills that were ahead.
        fills = std::max(fills, others_asked(felt) - overtaking.held[resource] / load) + lost +
                (resource == Shared::channels ? route.excess * lost / hold : 0);
    }
    if (blocked == 0) return;
    // Reads that wait behind writes keep their room in flight, and cannot make that time up.
    constexpr Shared kRoom = Shared::reads_in_flight;
    const double ahead = overtaking.asked / overtaking.route->rate;
    double& room = timeline_.served(Lane::fills, kRoom);
    room = std::max(room, felt - ahead) + blocked;
}

double Requests::read(Lane lane, const Route& route, double asked, const Overtaking& overtaking,
                      Delays& delays) {
    double& issued = timeline_.issued(lane);
    issued = std::max({issued, asked, stagger_.opening});
    Passage passage = pass(lane, route, issued, 0);
    queue_behind(overtaking, route, passage);
    // The next read cannot reach any queue until nearly all of this one has been let in flight.
    issued = std::max(issued, passage.served - route.residence - route.least);
    const double arrived = std::max(passage.arrived, asked + route.wait + route.least);
    note(delays, route, passage.slowest, arrived - asked);
    return arrived;
}

Requests::Written Requests::write(const Route& route, double began, double ready,
                                  const Overtaking& overtaking, Delays& delays) {
    Passage passage =
        pass(Lane::writes, route, began, std::max(ready - began, route.holds[Shared::banks]));
    const double duration = std::max(ready - began, std::ranges::max(route.holds));
    share_with(overtaking, route, began, duration, passage);
    const double arrived = std::max(passage.arrived, began + route.wait + route.least);
    note(delays, route, passage.slowest, arrived - began);
    const double sent = passage.held_back ? std::max(ready, arrived - route.round) : ready;
    return {sent, std::max(arrived, sent + route.to_first_byte)};
}

}  // namespace tpusim
