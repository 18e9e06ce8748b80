#include "workloads/gemm/frontier.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tpusim {
namespace {

/// At this distance, in doublings, half of a neighbour's excess is expected.
constexpr double kHalfDistance = 1;

}  // namespace

Frontier::Frontier(const TilingSpace& space, const GemmBound& bound, bool grids_only)
    : space_(space), bound_(bound), grids_only_(grids_only) {
    for (const Extent tile : space.tiles()) tiles_.emplace_back(bound.of_tile(tile), tile);
    std::ranges::stable_sort(tiles_, std::greater{}, &std::pair<double, Extent>::first);
}

std::optional<Frontier::Arrangement> Frontier::take(double cycles) {
    std::size_t best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0;;) {
        for (; i < open_.size(); ++i) {
            if (open_[i].arrangement.bound >= cycles) continue;
            if (const double each = expected(open_[i]); each < least) {
                least = each;
                best = i;
            }
        }
        if (tiles_.empty() || tiles_.back().first >= std::min(cycles, least - least_excess_)) break;
        open_next_tile();
    }
    if (std::isinf(least)) return std::nullopt;
    return remove(best);
}

std::optional<Frontier::Arrangement> Frontier::take_nearest(const GemmTiling& tiling,
                                                            double cycles) {
    while (!tiles_.empty() && tiles_.back().first < cycles) open_next_tile();
    const Position position = position_of(tiling);
    std::optional<std::size_t> nearest;
    float least = std::numeric_limits<float>::infinity();
    for (std::size_t i = 0; i < open_.size(); ++i) {
        if (open_[i].arrangement.bound >= cycles) continue;
        if (const float each = distance_between(open_[i].position, position); each < least) {
            least = each;
            nearest = i;
        }
    }
    return nearest ? std::optional(remove(*nearest)) : std::nullopt;
}

Frontier::Arrangement Frontier::remove(std::size_t index) {
    const Arrangement taken = open_[index].arrangement;
    open_[index] = open_.back();
    open_.pop_back();
    return taken;
}

void Frontier::learn(const Arrangement& arrangement, double cycles) {
    const Known known{position_of(arrangement.tiling), std::max(0.0, cycles - arrangement.bound)};
    least_excess_ = known_.empty() ? known.excess : std::min(least_excess_, known.excess);
    known_.push_back(known);
    for (Open& open : open_) open.meet(known);
}

void Frontier::open_next_tile() {
    for (const GemmTiling& tiling : space_.arrangements(tiles_.back().second, grids_only_)) {
        Open& open =
            open_.emplace_back(Open{{tiling, bound_.of_arrangement(tiling)}, position_of(tiling)});
        for (const Known& known : known_) open.meet(known);
    }
    tiles_.pop_back();
}

double Frontier::expected(const Open& open) const {
    const double weight = kHalfDistance / (kHalfDistance + open.distance);
    return open.arrangement.bound + least_excess_ + weight * (open.excess - least_excess_);
}

float Frontier::distance_between(const Position& one, const Position& other) {
    float apart = 0;
    for (std::size_t i = 0; i < one.size(); ++i) apart += std::abs(one[i] - other[i]);
    return apart;
}

void Frontier::Open::meet(const Known& known) {
    const float apart = distance_between(position, known.position);
    if (apart >= distance) return;
    distance = apart;
    excess = known.excess;
}

Frontier::Position Frontier::position_of(const GemmTiling& tiling) {
    const auto doublings = [](Count size) { return std::log2(static_cast<float>(size)); };
    const auto either = [](bool holds) { return holds ? 1.0F : 0.0F; };
    return {doublings(tiling.gm),
            doublings(tiling.gn),
            doublings(tiling.split),
            doublings(tiling.sharers(Side::a)),
            doublings(tiling.sharers(Side::b)),
            either(tiling.split > 1),
            either(tiling.resident > 0),
            either(tiling.inner == Side::a) / 2};
}

}  // namespace tpusim
