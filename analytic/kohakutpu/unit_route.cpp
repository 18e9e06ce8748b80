#include "analytic/kohakutpu/unit_route.hpp"

#include <algorithm>

namespace tpusim::kohakutpu {
namespace {

int input_facing(Coord router, Coord from) {
    if (from.y < router.y) return 0;
    if (from.x > router.x) return 1;
    if (from.y > router.y) return 2;
    return from.x < router.x ? 3 : 4;
}

int place_of(Coord port, const Layout& layout) {
    return static_cast<int>(std::ranges::find(layout.ports(), port) - layout.ports().begin());
}

}  // namespace

std::vector<Hop> route_between(Coord from, Coord to, const Layout& layout) {
    const Coord last = layout.router_of(to);
    std::vector<Hop> route;
    route.reserve(layout.router_hops(from, to) + 1);
    for (Coord at = layout.router_of(from);;) {
        route.push_back({at.y * layout.width() + at.x, input_facing(at, from)});
        if (at == last) return route;
        from = at;
        if (at.x != last.x) {
            at.x += at.x < last.x ? 1 : -1;
        } else {
            at.y += at.y < last.y ? 1 : -1;
        }
    }
}

UnitRoute route_of(Coord unit, const Layout& layout) {
    const Coord port = layout.port_of(unit);
    const std::vector<Hop> signals = route_between(unit, layout.dispatcher(), layout);
    UnitRoute route{unit};
    route.port = place_of(port, layout);
    route.dispatch_port = place_of(layout.dispatch_port(unit), layout);
    route.hops = route_between(unit, port, layout);
    route.signal_hops = signals;
    route.shared_with_signals =
        static_cast<int>(std::ranges::mismatch(route.hops, signals).in1 - route.hops.begin());
    route.routers_from_dispatcher = layout.router_hops(layout.dispatch_port(unit), unit) + 1;
    route.routers_to_dispatcher = static_cast<int>(signals.size());
    return route;
}

}  // namespace tpusim::kohakutpu
