#include "isa/machine/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

constexpr int kShortestSide = 3;
constexpr int kLongestSide = 34;

Cell parse_cell(std::string_view word, Coord at) {
    const std::string name = lowercase(word);
    if (name == "mat") return Cell::cluster;
    if (name == "vec") return Cell::vector;
    if (name == "mag") return Cell::port;
    if (name == "nul" || name == "xxx") return Cell::empty;
    refuse("'{}' at {} is no kind of cell; {}", excerpt(word), to_string(at),
           suggest(word, {"mat", "vec", "mag", "nul", "xxx"}));
}

}  // namespace

Layout Layout::parse(const std::vector<std::string>& rows) {
    Layout layout;
    layout.height_ = static_cast<int>(rows.size());
    layout.width_ = rows.empty() ? 0 : static_cast<int>(words(rows.front()).size());
    if (std::min(layout.width_, layout.height_) < kShortestSide ||
        std::max(layout.width_, layout.height_) > kLongestSide) {
        refuse("the picture is {} by {} cells; each side needs {} to {}, the border included",
               layout.width_, layout.height_, kShortestSide, kLongestSide);
    }
    for (int y = 0; y < layout.height_; ++y) {
        const std::vector<std::string_view> names = words(rows[y]);
        if (std::ssize(names) != layout.width_) {
            refuse("row {} has {} cells and row 0 has {}; pad the shorter with xxx", y,
                   names.size(), layout.width_);
        }
        for (int x = 0; x < layout.width_; ++x) {
            const Cell cell = parse_cell(names[x], {x, y});
            const Coord router = layout.router_of({x, y});
            if (cell != Cell::empty && router.x != x && router.y != y) {
                refuse("the corner {} touches no router; make it xxx", to_string(Coord{x, y}));
            }
            layout.cells_.push_back(cell);
        }
    }
    layout.ports_ = layout.cells_of(Cell::port);
    if (layout.ports_.empty()) refuse("the picture has no memory port; make one cell mag");
    return layout;
}

Cell Layout::at(Coord cell) const {
    const bool inside = cell.x >= 0 && cell.x < width_ && cell.y >= 0 && cell.y < height_;
    return inside ? cells_[cell.y * width_ + cell.x] : Cell::empty;
}

std::vector<Coord> Layout::cells_of(Cell kind) const {
    std::vector<Coord> found;
    for (int i = 0; i < std::ssize(cells_); ++i) {
        if (cells_[i] == kind) found.push_back({i % width_, i / width_});
    }
    return found;
}

Coord Layout::router_of(Coord endpoint) const {
    return {std::clamp(endpoint.x, 1, width_ - 2), std::clamp(endpoint.y, 1, height_ - 2)};
}

int Layout::router_hops(Coord from, Coord to) const {
    const Coord a = router_of(from);
    const Coord b = router_of(to);
    return std::abs(a.x - b.x) + std::abs(a.y - b.y);
}

Coord Layout::port_of(Coord unit) const {
    const Coord from = router_of(unit);
    Coord nearest;
    int fewest = std::numeric_limits<int>::max();
    for (const Coord port : ports_) {
        const Coord to = router_of(port);
        const int hops = std::abs(from.x - to.x) + std::abs(from.y - to.y);
        if (hops >= fewest) continue;
        fewest = hops;
        nearest = port;
    }
    return nearest;
}

Layout Layout::without(const std::vector<Coord>& units) const {
    Layout fewer = *this;
    for (const Coord unit : units) fewer.cells_.at(unit.y * width_ + unit.x) = Cell::empty;
    return fewer;
}

Coord Layout::dispatch_port(Coord unit) const {
    const auto in_row =
        std::find_if(ports_.rbegin(), ports_.rend(), [&](Coord port) { return port.y == unit.y; });
    return in_row == ports_.rend() ? ports_.front() : *in_row;
}

}  // namespace tpusim
