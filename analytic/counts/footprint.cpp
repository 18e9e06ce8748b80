#include "analytic/counts/footprint.hpp"

#include <algorithm>

namespace tpusim {
namespace {

bool shares_an_index(const Affine& a, const Affine& b) {
    for (std::size_t i = 0; i < a.coefficients().size(); ++i) {
        if (a.coefficient(i) != 0 && b.coefficient(i) != 0) return true;
    }
    return false;
}

/// Whether every address of region_of() is reached.
bool fills_its_region(const IndexNest& nest, const Affine& address) {
    int varying = 0;
    for (std::size_t i = 0; i < nest.trips.size(); ++i) {
        const Affine& trips = nest.trips[i];
        if (trips.is_constant()) continue;
        if (address.coefficient(i) == 0) {
            if (nest.greatest(trips * -1) >= 0) return false;
            continue;
        }
        if (++varying > 1 || shares_an_index(trips, address)) return false;
        for (std::size_t outer = 0; outer < i; ++outer) {
            if (trips.coefficient(outer) != 0 && !nest.trips[outer].is_constant()) return false;
        }
    }
    return true;
}

/// Without the rows of its widest stride that lie wholly outside the addresses from `begin` to
/// `end`.
Region clipped(const Region& region, Count begin, Count end) {
    if (region.axes().empty()) {
        begin = std::clamp(begin, region.begin(), region.end() - 1);
        return {begin, std::clamp(end, begin + 1, region.end()) - begin};
    }
    std::vector<Region::Axis> axes = region.axes();
    Region::Axis& rows = axes.back();
    const Count row = region.end() - region.begin() - rows.stride * (rows.size - 1);
    const auto rows_within = [&](Count excess) {
        return excess < row ? 0 : std::min((excess - row) / rows.stride + 1, rows.size - 1);
    };
    const Count before = rows_within(begin - region.begin());
    rows.size -= before;
    rows.size -= rows_within(region.end() - end);
    return {region.begin() + before * rows.stride, region.run(), std::move(axes)};
}

}  // namespace

std::vector<Region> Touched::all() const {
    std::vector<Region> both = read;
    both.insert(both.end(), written.begin(), written.end());
    return both;
}

Region region_of(const IndexNest& nest, const Access& access) {
    std::vector<Region::Axis> axes;
    axes.reserve(access.axes.size() + nest.trips.size());
    axes = access.axes;
    for (std::size_t i = 0; i < access.address.coefficients().size(); ++i) {
        const Count stride = access.address.coefficient(i);
        if (stride != 0) axes.push_back({stride, nest.greatest(nest.trips[i])});
    }
    Region box(access.address.constant(), access.run.count(), std::move(axes));
    if (nest.is_rectangular()) return box;
    const Region window(0, access.run.count(), access.axes);
    return clipped(box, window.begin() - nest.greatest(access.address * -1),
                   window.end() + nest.greatest(access.address));
}

Footprint footprint_of(const Survey& survey) {
    Footprint footprint;
    footprint.by_site.resize(survey.sites.size());
    for (const Site& site : survey.sites) {
        if (site.executions == 0) continue;
        std::vector<Region> own;
        Bytes moved;
        for (const Access& access : site.accesses) {
            Touched& store = access.on_chip() ? footprint.on_chip : footprint.gmem;
            const Region& region = own.emplace_back(region_of(site.nest, access));
            (access.writes ? store.written : store.read).push_back(region);
            if (site.run.varying == Varying::nothing &&
                fills_its_region(site.nest, access.address)) {
                (access.writes ? store.surely_written : store.surely_read).push_back(region);
            }
            moved += access.bytes() * site.executions;
            store.distinct += access.bytes() * site.executions;
        }
        footprint.by_site[site.instruction->id] =
            std::min(moved, Bytes(extent_of(std::move(own)).most));
    }
    for (Touched* store : {&footprint.gmem, &footprint.on_chip}) {
        store->distinct = std::min(store->distinct, Bytes(extent_of(store->all()).most));
    }
    return footprint;
}

}  // namespace tpusim
