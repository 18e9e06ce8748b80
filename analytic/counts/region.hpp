#pragma once

#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

/// A strided set of addresses: `run` consecutive ones at `base` plus any sum of strides.
class Region {
public:
    struct Axis {
        Count stride = 0;
        Count size = 1;
        bool operator==(const Axis&) const = default;
    };

    /// Strides may be in any order, zero or negative, and may make the runs overlap.
    Region(Count base, Count run, std::vector<Axis> axes = {});

    [[nodiscard]] Count begin() const { return base_; }
    [[nodiscard]] Count end() const { return end_; }
    [[nodiscard]] Count run() const { return run_; }
    /// By rising stride, each with a size over 1. Axes that continue one another are merged.
    [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
    [[nodiscard]] bool spans_part_of(const Region& other) const {
        return base_ < other.end_ && other.base_ < end_;
    }
    bool operator==(const Region&) const = default;

private:
    Count base_;
    Count end_;
    Count run_;
    std::vector<Axis> axes_;
};

/// How many distinct addresses a set holds. The two differ only where strides interleave with no
/// common pattern, in too many runs to list.
struct DistinctBounds {
    Count least = 0;
    Count most = 0;
};

DistinctBounds extent_of(const Region& region);
/// Of the union of regions.
DistinctBounds extent_of(std::vector<Region> regions);

}  // namespace tpusim
