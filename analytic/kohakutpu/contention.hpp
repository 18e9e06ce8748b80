#pragma once

#include "analytic/counts/footprint.hpp"
#include "analytic/kohakutpu/fabric.hpp"

namespace tpusim::kohakutpu {

/// What the units of each memory port ask of it in a stage, by its place in Layout::ports().
struct PortLoads {
    PortLoads(const Survey& survey, const Machine& machine, RouteCache& routes);

    std::vector<double> entries;
    /// Bursts of writes, and single words.
    std::vector<double> bursts;
    double all_entries = 0;
    /// The share of the entries that are read before a loop that drains repeats.
    double first_trips = 1;
    /// The units that use memory.
    std::vector<Coord> units;
};

/// How the ports of a stage compete for memory. `sample`, which may be null, has followed
/// the order of its reads.
MemoryContention contention_of(const PortLoads& loads, const Footprint& footprint,
                               RouteCache& routes, const ReadOrder* sample);

}  // namespace tpusim::kohakutpu
