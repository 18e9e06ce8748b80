#include "hw/network/flit/mesh.hpp"

namespace tpusim {
namespace {

Direction toward(Coord from, Coord to) {
    if (to.x != from.x) return to.x < from.x ? Direction::west : Direction::east;
    if (to.y != from.y) return to.y < from.y ? Direction::north : Direction::south;
    return Direction::local;
}

}  // namespace

Mesh::Mesh(Calendar& calendar, const Shape& shape)
    : shape_(shape), allocator_(calendar, shape.routers, endpoint_count()) {
    for (int y = 1; y < shape.height - 1; ++y) {
        for (int x = 1; x < shape.width - 1; ++x) {
            std::vector<Direction> routes(endpoint_count());
            for (int to = 0; to < endpoint_count(); ++to) {
                routes[to] = route({x, y}, cell(static_cast<Endpoint>(to)));
            }
            routers_.push_back(
                std::make_unique<Router>(allocator_, std::move(routes), shape.routers));
            if (x > 1) join({x, y}, {x - 1, y});
            if (y > 1) join({x, y}, {x, y - 1});
        }
    }
}

void Mesh::join(Coord from, Coord to) {
    for (int way = 0; way < 2; ++way, std::swap(from, to)) {
        Router::Output& output = router(from).output(toward(from, to));
        output.leads_to_router = true;
        output.link.connect(&output, router(to).input(toward(to, from)), monitor_, {from, true},
                            {to, true});
    }
}

void Mesh::attach(Coord cell, Module& owner, Link& link, Receiver& receiver) {
    const Coord at = nearest_router(cell);
    const Direction side = toward(at, cell);
    link.connect(&owner, router(at).input(side), monitor_, {cell, false}, {at, true});
    Router::Output& output = router(at).output(side);
    output.link.connect(&output, receiver, monitor_, {at, true}, {cell, false});
}

Count Mesh::queued_flits() const {
    Count flits = 0;
    for (const auto& each : routers_) flits += each->queued_flits();
    return flits;
}

Coord Mesh::nearest_router(Coord cell) const {
    return {std::clamp(cell.x, 1, shape_.width - 2), std::clamp(cell.y, 1, shape_.height - 2)};
}

Router& Mesh::router(Coord cell) {
    return *routers_[(cell.y - 1) * (shape_.width - 2) + cell.x - 1];
}

Direction Mesh::route(Coord from, Coord to) const {
    const Coord last_router = nearest_router(to);
    return toward(from, from == last_router ? to : last_router);
}

}  // namespace tpusim
