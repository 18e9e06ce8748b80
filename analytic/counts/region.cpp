#include "analytic/counts/region.hpp"

#include <algorithm>
#include <optional>

namespace tpusim {
namespace {

using Axis = Region::Axis;
using Regions = std::vector<Region>;

/// How many runs may be listed one by one, in all, where strides have no common pattern.
constexpr Count kMostListedRuns = 4096;

/// What lies under each step of the outermost axis, moved to `base`.
Region inner_part(const Region& region, Count base) {
    return {base, region.run(), {region.axes().begin(), region.axes().end() - 1}};
}

/// Exact where each axis steps clear of all that lies under it.
DistinctBounds extent_of_one(const Region& region) {
    DistinctBounds extent{region.run(), region.run()};
    Count span = region.run();
    for (const Axis& axis : region.axes()) {
        // Every n-th copy is clear of the one before.
        extent.least = checked_mul(extent.least, ceil_div(axis.size, ceil_div(span, axis.stride)));
        span += axis.stride * (axis.size - 1);
        extent.most = extent.most > span / axis.size ? span : extent.most * axis.size;
    }
    return extent;
}

/// The same pattern in each of the rows from `first` to below `last`.
struct Band {
    Count first;
    Count last;
    Region pattern;
};

/// Cuts memory into rows of one width, in which strided regions become bands of simpler ones.
class Rows {
public:
    Rows(Count origin, Count width) : origin_(origin), width_(width) {}

    /// False where the region does not repeat from row to row.
    bool add(const Region& region, Count copies = 1) {
        const Count row = (region.begin() - origin_) / width_;
        const Count column = (region.begin() - origin_) % width_;
        if (column + (region.end() - region.begin()) <= width_) {
            bands.push_back({row, row + copies, Region(column, region.run(), region.axes())});
            return true;
        }
        if (region.axes().empty()) {
            return add_cut(region, copies, {1, region.run()}, width_ - column);
        }
        const Axis outer = region.axes().back();
        const Region inner = inner_part(region, region.begin());
        if (outer.stride == width_ && copies == 1) return add(inner, outer.size);
        const Count inner_end = column % outer.stride + inner.end() - inner.begin();
        if (width_ % outer.stride != 0 || inner_end > outer.stride) return false;
        return add_cut(region, copies, outer, ceil_div(width_ - column, outer.stride));
    }

    std::vector<Band> bands;

private:
    /// Cuts the outermost axis into the rest of its first row, whole rows, and a last part.
    bool add_cut(const Region& region, Count copies, Axis outer, Count head) {
        const auto part = [&](Count from, Count size) {
            const Count base = region.begin() + from * outer.stride;
            if (region.axes().empty()) return Region(base, size);
            std::vector<Axis> axes = region.axes();
            axes.back().size = size;
            return Region(base, region.run(), std::move(axes));
        };
        const Count across = width_ / outer.stride;
        const Count whole = (outer.size - head) / across;
        const Count tail = (outer.size - head) % across;
        return add(part(0, head), copies) &&
               (whole == 0 || add(part(head, across), whole + copies - 1)) &&
               (tail == 0 || add(part(outer.size - tail, tail), copies));
    }

    Count origin_;
    Count width_;
};

class Measurer {
public:
    DistinctBounds of(Regions regions) {
        std::sort(regions.begin(), regions.end(),
                  [](const Region& a, const Region& b) { return a.begin() < b.begin(); });
        regions.erase(std::unique(regions.begin(), regions.end()), regions.end());
        DistinctBounds sum;
        for (auto first = regions.begin(); first != regions.end();) {
            auto last = first + 1;
            Count end = first->end();
            for (; last != regions.end() && last->begin() < end; ++last) {
                end = std::max(end, last->end());
            }
            const DistinctBounds part = of_overlapping(first, last, end - first->begin());
            sum = {sum.least + part.least, sum.most + part.most};
            first = last;
        }
        return sum;
    }

private:
    DistinctBounds of_overlapping(Regions::iterator first, Regions::iterator last, Count span) {
        DistinctBounds bounds;
        Count width = 0;
        for (auto region = first; region != last; ++region) {
            const DistinctBounds one = extent_of_one(*region);
            bounds = {std::max(bounds.least, one.least), std::min(span, bounds.most + one.most)};
            if (!region->axes().empty()) width = std::max(width, region->axes().back().stride);
        }
        if (width == 0) return {span, span};
        if (bounds.least == bounds.most) return bounds;
        Rows rows(first->begin(), width);
        if (std::all_of(first, last, [&](const Region& region) { return rows.add(region); })) {
            return of_bands(rows.bands);
        }
        return by_listing(first, last, width).value_or(bounds);
    }

    DistinctBounds of_bands(const std::vector<Band>& bands) {
        std::vector<Count> edges;
        for (const Band& band : bands) edges.insert(edges.end(), {band.first, band.last});
        std::sort(edges.begin(), edges.end());
        edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
        DistinctBounds sum;
        for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
            Regions row;
            for (const Band& band : bands) {
                if (band.first <= edges[i] && edges[i] < band.last) row.push_back(band.pattern);
            }
            const DistinctBounds each = of(std::move(row));
            const Count rows = edges[i + 1] - edges[i];
            sum = {sum.least + each.least * rows, sum.most + each.most * rows};
        }
        return sum;
    }

    /// Lists the steps of every axis of stride `width`.
    std::optional<DistinctBounds> by_listing(Regions::iterator first, Regions::iterator last,
                                             Count width) {
        Regions listed;
        for (auto region = first; region != last; ++region) {
            if (region->axes().empty() || region->axes().back().stride != width) {
                listed.push_back(*region);
                continue;
            }
            const Count steps = region->axes().back().size;
            if (steps > runs_left_) return std::nullopt;
            runs_left_ -= steps;
            for (Count i = 0; i < steps; ++i) {
                listed.push_back(inner_part(*region, region->begin() + i * width));
            }
        }
        return of(std::move(listed));
    }

    Count runs_left_ = kMostListedRuns;
};

}  // namespace

Region::Region(Count base, Count run, std::vector<Axis> axes)
    : base_(base), run_(run), axes_(std::move(axes)) {
    std::erase_if(axes_, [](const Axis& axis) { return axis.stride == 0 || axis.size <= 1; });
    Count span = run;
    for (Axis& axis : axes_) {
        const Count reach = checked_mul(axis.stride, axis.size - 1);
        if (reach < 0) base_ = checked_add(base_, reach);
        span = checked_add(span, std::abs(reach));
        axis.stride = std::abs(axis.stride);
    }
    end_ = checked_add(base_, span);
    std::sort(axes_.begin(), axes_.end(),
              [](const Axis& a, const Axis& b) { return a.stride < b.stride; });
    auto kept = axes_.begin();
    for (const Axis axis : axes_) {
        const auto continued = std::find_if(axes_.begin(), kept, [&](const Axis& below) {
            return axis.stride % below.stride == 0 && axis.stride / below.stride <= below.size;
        });
        if (axis.stride <= run_) {
            run_ += axis.stride * (axis.size - 1);
        } else if (continued != kept) {
            continued->size += axis.stride / continued->stride * (axis.size - 1);
        } else {
            *kept++ = axis;
        }
    }
    axes_.erase(kept, axes_.end());
}

DistinctBounds extent_of(const Region& region) {
    const DistinctBounds bounds = extent_of_one(region);
    return bounds.least == bounds.most ? bounds : Measurer().of({region});
}

DistinctBounds extent_of(std::vector<Region> regions) { return Measurer().of(std::move(regions)); }

}  // namespace tpusim
