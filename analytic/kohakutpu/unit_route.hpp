#pragma once

#include <vector>

#include "isa/machine/layout.hpp"

namespace tpusim::kohakutpu {

/// A router has inputs from the north, east, south and west, and a local one, in that order.
constexpr int kRouterInputs = 5;

/// One router input queue.
struct Hop {
    int router = 0;
    int input = 0;
    bool operator==(const Hop&) const = default;
};

/// The ways that a unit's traffic takes through the routers.
struct UnitRoute {
    Coord cell;
    /// Its place in Layout::ports().
    int port = 0;
    /// The port by which its instructions leave, likewise.
    int dispatch_port = 0;
    /// The queues on the way to its memory port, x first and then y.
    std::vector<Hop> hops;
    /// Those on the way to the dispatcher, and how many the two ways have in common.
    std::vector<Hop> signal_hops;
    int shared_with_signals = 0;
    int routers_from_dispatcher = 0;
    int routers_to_dispatcher = 0;
};

/// The router queues on the way, x first and then y.
std::vector<Hop> route_between(Coord from, Coord to, const Layout& layout);
UnitRoute route_of(Coord unit, const Layout& layout);

}  // namespace tpusim::kohakutpu
