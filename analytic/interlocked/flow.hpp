#pragma once

#include <limits>
#include <vector>

#include "analytic/interlocked/route.hpp"

namespace tpusim {

/// The reads, or the writes, of one trip of a loop, which are in flight together.
struct Flow {
    std::vector<Route*> routes;
    /// What the trip takes the array or the vector core.
    double work = 0;
    /// How many trips' requests may be out before the first one's data has been used, and how long
    /// that use then holds the next request back.
    double depth = std::numeric_limits<double>::infinity();
    double use = 0;
    /// How many trips follow one another in all, and how many of them the instruction window holds.
    double trips = 1;
    double trips_in_window = 1;
    /// How many come with no pause in which the queues could empty.
    double unbroken_trips = 1;
    /// For reads: how long the same trip's writes hold the channels.
    double writing = 0;
    /// How many cores do the like.
    double cores = 1;
    /// Some of its reads run ahead of its relayed ones.
    bool overtaken = false;
    /// How long a trip keeps its busier relay.
    double relay = 0;
    /// As NetworkModel::is_fair().
    bool fair = true;
    /// The share of all the cores that one of them does not wait for.
    double apart = 1;
    /// How many trips' fills the ring holds. A relay lets fewer be in flight.
    double buffers = 1;
    /// As Plan::in_step.
    bool in_step = true;
    /// As Plan::follows_channels(), and then no allowance stands for their uneven loads.
    bool follows_channels = false;
    /// Its stage has loops whose trips differ between instances.
    bool triangular = false;
    /// It is an innermost loop of fills, which may miss in some trips or waves and not in others.
    bool has_misses_by_wave = false;
};

/// A flow's routes, taken together.
struct FlowTotals {
    FlowTotals(const Flow& flow, const Machine& machine);

    ByShared<double> holds{};
    Shared busiest = Shared::link_in;
    double asked = 0;
    double mean_latency = 0;
    double longest_latency = 0;
    double most_requests = 1;
    /// A fill waits for the slowest of its requests, which is this many times the mean wait.
    double slowest_wait = 1;
    /// How many trips' requests there is room for, and how many are out at once.
    double window = 0;
    double in_flight = 0;
};

/// The cycles from one trip to the next, where each request waits this long.
double pace_allowed(const Flow& flow, const FlowTotals& totals, double wait);

}  // namespace tpusim
