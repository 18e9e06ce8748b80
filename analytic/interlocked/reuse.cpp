#include "analytic/interlocked/reuse.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analytic/counts/footprint.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

constexpr double kRoundingShare = 1e-6;

/// Takes from `first` the touches that repeat over `trips` values of an unused index.
double take_repeats(Reuse& reuse, double trips) {
    const double share = trips > 1 ? reuse.first * (1 - 1 / trips) : 0;
    reuse.first -= share;
    return share;
}

void add_loop_reuse(Reuse& reuse, const Survey& survey, const Site& site, const Access& access) {
    const std::vector<double> trips = mean_trips(site.nest);
    const std::size_t outermost = kFirstGridIndex + survey.grid->dimensions.size();
    double iterations = 1;
    for (std::size_t i = outermost; i < trips.size(); ++i) iterations *= std::max(trips[i], 1.0);
    for (std::size_t i = trips.size(); i-- > outermost;) {
        if (access.address.coefficient(i) == 0 && trips[i] > 1) {
            reuse.gaps.push_back({take_repeats(reuse, trips[i]), 1 / iterations});
        }
        iterations /= std::max(trips[i], 1.0);
    }
}

/// Where a loop moves a window by less than its length, as the taps of a filter do.
void add_overlaps(Reuse& reuse, const Survey& survey, const Site& site, const Access& access) {
    const std::size_t outermost = kFirstGridIndex + survey.grid->dimensions.size();
    IndexNest inner{std::vector<Affine>(site.nest.trips.size(), 1)};
    double iterations = 1;
    for (std::size_t i = outermost; i < inner.trips.size(); ++i)
        iterations *= real(site.nest.trips[i].constant());
    double bytes = real(extent_of(region_of(inner, access)).most);
    for (std::size_t i = inner.trips.size(); i-- > outermost;) {
        inner.trips[i] = site.nest.trips[i];
        const double trips = real(inner.trips[i].constant());
        const double with = real(extent_of(region_of(inner, access)).most);
        if (access.address.coefficient(i) != 0 && with < bytes * trips)
            reuse.gaps.push_back({take_repeats(reuse, bytes * trips / with), 1 / iterations});
        iterations /= trips;
        bytes = with;
    }
}

/// The share of the windows of the dimensions from `first` on that their first `instances` name.
double share_named(Count instances, const Grid& grid, const Access& access, std::size_t first) {
    const std::vector<GridDimension>& dimensions = grid.dimensions;
    Count stride = 1;
    for (std::size_t i = first; i < dimensions.size(); ++i) stride *= dimensions[i].size;
    Count left = instances;
    if (left >= stride) return 1;
    double each = 1;
    double share = 0;
    for (std::size_t i = first; i < dimensions.size(); ++i) {
        stride /= dimensions[i].size;
        if (access.address.coefficient(kFirstGridIndex + i) != 0) {
            each /= real(dimensions[i].size);
            share += each * real(left / stride);
            left %= stride;
        } else if (left >= stride) {
            return share + each;
        }
    }
    return share;
}

/// Of the repeats along a dimension that the address ignores, the share that a wave's end parts.
double share_across_waves(const Survey& survey, const Access& access, std::size_t dimension,
                          Count stride) {
    // The ends of waves fall at the same places again and again, so the first few stand for all.
    constexpr Count kMostEnds = 32;
    const Grid& grid = *survey.grid;
    const Count cores = survey.placement.cores;
    const Count size = grid.dimensions[dimension].size;
    const Count block = stride * size;
    const Count ends = survey.placement.waves - 1;
    const Count sampled = std::min({ends, block / std::gcd(cores, block), kMostEnds});
    double parted = 0;
    for (Count end = 1; end <= sampled; ++end) {
        const Count index = end * cores % block / stride;
        const Count into = end * cores % stride;
        // Windows that this index has not begun, and those that it has done with.
        if (index > 0) parted += 1 - share_named(into, grid, access, dimension + 1);
        if (index < size - 1) parted += 1 - share_named(stride - into, grid, access, dimension + 1);
    }
    const double repeats = real(grid.instances() / block * (size - 1));
    return sampled > 0 ? std::min(1.0, parted * real(ends) / real(sampled) / repeats) : 0;
}

/// Of the repeats along a dimension, which come `gap` instances after the last toucher, the share
/// that is one wave further off than the rest: those that lie less far into their wave than the
/// gap's remainder.
double share_a_wave_later(const Survey& survey, const Access& access, std::size_t dimension,
                          Count gap) {
    constexpr std::size_t kMostOffsets = 64;
    const std::vector<GridDimension>& dimensions = survey.grid->dimensions;
    const Count cores = survey.placement.cores;
    // A repeat lies at one of `offsets` from any multiple of `grain`.
    std::vector<Count> offsets = {0};
    Count grain = cores;
    Count stride = 1;
    for (std::size_t i = dimensions.size(); i-- > 0; stride *= dimensions[i].size) {
        const Count size = dimensions[i].size;
        if (size == 1 || (i > dimension && access.address.coefficient(kFirstGridIndex + i) == 0))
            continue;
        const std::size_t inner = offsets.size();
        if (i <= dimension || size > static_cast<Count>(kMostOffsets / inner)) {
            grain = std::gcd(grain, stride);
            continue;
        }
        for (std::size_t k = inner; k < inner * size; ++k)
            offsets.push_back(offsets[k - inner] + stride);
    }
    Count parted = 0;
    for (const Count offset : offsets) parted += (gap % cores - offset % grain + grain - 1) / grain;
    return real(parted * grain) / real(cores) / real(std::ssize(offsets));
}

void add_grid_reuse(Reuse& reuse, const Survey& survey, const Access& access) {
    const std::vector<GridDimension>& dimensions = survey.grid->dimensions;
    const Count cores = survey.placement.cores;
    Count stride = 1;
    // The last toucher is the one at the far end of the unused dimensions further in.
    Count nearer = 0;
    for (std::size_t i = dimensions.size(); i-- > 0; stride *= dimensions[i].size) {
        const Count size = dimensions[i].size;
        if (access.address.coefficient(kFirstGridIndex + i) != 0 || size == 1) continue;
        const double share = take_repeats(reuse, real(size));
        const Count gap = stride - nearer;
        const double later = gap < cores ? share_across_waves(survey, access, i, stride)
                                         : share_a_wave_later(survey, access, i, gap);
        nearer += stride * (size - 1);
        if (later > 0) reuse.gaps.push_back({share * later, real(gap / cores + 1)});
        if (gap < cores) {
            reuse.concurrent += share * (1 - later);
        } else {
            reuse.gaps.push_back({share * (1 - later), real(gap / cores)});
        }
    }
}

}  // namespace

double share_named_by(Count instances, const Grid& grid, const Access& access) {
    return share_named(instances, grid, access, 0);
}

std::vector<double> mean_trips(const IndexNest& nest) {
    std::vector<double> means;
    means.reserve(nest.trips.size());
    double points = 1;
    for (auto trips = nest.trips.begin(); trips != nest.trips.end(); ++trips) {
        const double with = trips->is_constant()
                                ? points * real(std::max<Count>(trips->constant(), 0))
                                : real(IndexNest{{nest.trips.begin(), trips + 1}}.points());
        means.push_back(points > 0 ? with / points : 0);
        points = with;
    }
    return means;
}

Reuse reuse_of(const Survey& survey, const Site& site, const Access& access, double distinct) {
    Reuse reuse;
    add_loop_reuse(reuse, survey, site, access);
    reuse.loop_gaps = reuse.gaps.size();
    if (site.in_setup) {
        reuse.concurrent = take_repeats(reuse, real(site.copies));
    } else {
        add_grid_reuse(reuse, survey, access);
    }
    if (reuse.first > distinct * (1 + kRoundingShare) && site.nest.is_rectangular() &&
        !site.in_setup) {
        // The shares so far were of windows that do not overlap, and the gaps of loops come first.
        Reuse overlaps;
        add_overlaps(overlaps, survey, site, access);
        double within = 1;
        for (std::size_t i = 0; i < reuse.gaps.size(); ++i) {
            if (i < reuse.loop_gaps)
                within -= reuse.gaps[i].share;
            else
                reuse.gaps[i].share *= overlaps.first;
        }
        reuse.first *= overlaps.first;
        reuse.concurrent *= overlaps.first;
        for (Reuse::Gap& gap : overlaps.gaps) gap.share *= within;
        reuse.gaps.insert(reuse.gaps.end(), overlaps.gaps.begin(), overlaps.gaps.end());
    }
    if (reuse.first > distinct) {
        // The windows of instances overlap, and are taken to follow one another closely.
        reuse.gaps.push_back({reuse.first - distinct, 0});
    } else if (reuse.first < 1) {
        // A triangular loop repeats its windows less often than its mean trips suggest.
        const double scale = (1 - distinct) / (1 - reuse.first);
        reuse.concurrent *= scale;
        for (Reuse::Gap& gap : reuse.gaps) gap.share *= scale;
    }
    reuse.first = distinct;
    return reuse;
}

}  // namespace tpusim
