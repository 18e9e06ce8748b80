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
    /// Some of its reads run ahead of its relayed ones.
    bool overtaken = false;
    /// How long a trip keeps its busier relay.
    double relay = 0;
    /// Whether the network brings the cores' requests to memory core by core.
    bool in_order = true;
    /// It is an innermost loop of fills, after the first wave, with the same trips in each.
    bool waves_alike = false;
};

/// How far apart in time a flow leaves the cores, in cycles.
struct Stagger {
    /// When all start at once, the last core's requests are behind a window of every other's.
    double opening = 0;
    /// How much of that lasts. Cores that share lines wait for the same misses, and so close up.
    double lead = 0;
    /// How far behind the rest the cores end that were unlucky with their slices.
    double straggle = 0;
    /// The same for those that an unfair network serves last.
    double starved = 0;
    /// The same where cores have unlike work, so that some blocks are read far more than others.
    double uneven = 0;
    /// As Flow::in_order.
    bool in_order = false;
};

/// Adds to each route its wait in the queues of slices and channels, and its share of the bytes in
/// flight.
Stagger add_queueing(const Flow& flow, const Machine& machine);

}  // namespace tpusim
