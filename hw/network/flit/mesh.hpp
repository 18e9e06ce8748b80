#pragma once

#include <memory>
#include <vector>

#include "hw/network/flit/switch_allocator.hpp"

namespace tpusim {

/// Routers on the inner cells of a picture, with routing along x first and then y.
class Mesh {
public:
    /// Of the whole picture, its border included.
    struct Shape {
        int width = 0;
        int height = 0;
        Machine::Noc routers;
    };

    Mesh(Calendar& calendar, const Shape& shape);

    /// Joins the endpoint at `cell` to its router: `owner` sends on `link`, and `receiver` takes
    /// what arrives.
    void attach(Coord cell, Module& owner, Link& link, Receiver& receiver);

    [[nodiscard]] Endpoint endpoint(Coord cell) const {
        return static_cast<Endpoint>(cell.y * shape_.width + cell.x);
    }
    [[nodiscard]] Coord cell(Endpoint endpoint) const {
        const auto index = static_cast<int>(endpoint);
        return {index % shape_.width, index / shape_.width};
    }
    [[nodiscard]] int endpoint_count() const { return shape_.width * shape_.height; }

    /// Every router gives north priority in cycle `origin`.
    void align_priority(Cycles origin) { allocator_.align_priority(origin); }
    [[nodiscard]] Count queued_flits() const;
    LinkMonitor& monitor() { return monitor_; }
    [[nodiscard]] const LinkMonitor& monitor() const { return monitor_; }

private:
    [[nodiscard]] Coord nearest_router(Coord cell) const;
    Router& router(Coord cell);
    [[nodiscard]] Direction route(Coord from, Coord to) const;
    void join(Coord from, Coord to);

    Shape shape_;
    LinkMonitor monitor_;
    SwitchAllocator allocator_;
    std::vector<std::unique_ptr<Router>> routers_;
};

}  // namespace tpusim
