#include "analytic/interlocked/set_load.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// Further than this many deviations from full, no set loses a line.
constexpr double kCertain = 3.5;
/// Cores drift apart, so the time between two uses of a line is longer than in step by this share
/// on average, and varies by as much. It was fitted to the simulator.
constexpr double kDrift = 0.06;

struct Axis {
    double stride = 0;
    double size = 1;
};

/// Adds the indices from `begin` to below `end`, as far as `points` consecutive ones move them.
void add_axes(std::vector<Axis>& axes, const Site& site, const Access& access, std::size_t begin,
              std::size_t end, double points) {
    for (std::size_t i = end; i-- > begin && points > 1;) {
        const double size = std::max(1.0, real(site.nest.greatest(site.nest.trips[i])));
        axes.push_back({std::abs(real(access.address.coefficient(i))), std::min(size, points)});
        points /= size;
    }
}

/// Separate ranges of addresses, within which no gap is as long as a way.
struct Ranges {
    double count = 1;
    double length = 0;
};

Ranges ranges_of(const Survey& survey, const Site& site, const Access& access, Stretch stretch,
                 double way) {
    std::vector<Axis> axes;
    for (const Region::Axis& axis : access.axes)
        axes.push_back({std::abs(real(axis.stride)), real(axis.size)});
    const std::size_t loops = kFirstGridIndex + survey.grid->dimensions.size();
    add_axes(axes, site, access, kFirstGridIndex, loops, stretch.instances);
    add_axes(axes, site, access, loops, site.nest.trips.size(),
             stretch.trips * real(site.executions) / real(survey.grid->instances()));
    std::ranges::sort(axes, {}, &Axis::stride);
    Ranges ranges{.length = access.run.real()};
    for (const Axis& axis : axes) {
        if (axis.stride < ranges.length + way) {
            ranges.length += axis.stride * (axis.size - 1);
        } else {
            ranges.count *= axis.size;
        }
    }
    return ranges;
}

}  // namespace

SetLoad::SetLoad(double capacity, Count ways) : ways_(real(ways)), way_(capacity / ways_) {}

// Each aligned run of a way's bytes covers every set once, from a start that is hashed. So a run of
// which a share f is touched adds f to the mean, and f (1 - f) to the variance.
void SetLoad::add(double bytes, const Survey& survey, const Site& site, const Access& access,
                  Stretch stretch, double growing) {
    if (bytes <= 0) return;
    const Ranges ranges = ranges_of(survey, site, access, stretch, way_);
    const double runs = std::max(ranges.length, bytes / ranges.count) / way_;
    const double density = bytes / way_ / ranges.count / runs;
    // The sum of the squares of the parts into which runs cut a range that starts anywhere.
    const double squares = runs < 1 ? runs * runs * (1 - runs / 3) : runs - 1.0 / 3;
    mean_ += bytes / way_;
    growing_ += growing * bytes / way_;
    variance_ += ranges.count * density * (runs - density * squares);
}

// A line is lost once its set has been given one more than its ways. Sets with more lines hold more
// of all the lines, which adds the variance over the mean.
double SetLoad::survival() const {
    if (mean_ <= 0) return 1;
    const double drift = kDrift * growing_;
    const double deviations =
        (ways_ + 0.5 - mean_ - drift - variance_ / mean_) / std::sqrt(variance_ + drift * drift);
    return deviations > kCertain ? 1 : std::erfc(-deviations / std::numbers::sqrt2) / 2;
}

}  // namespace tpusim
