#include "analytic/counts/nest.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/progression.hpp"

namespace tpusim {
namespace {

/// Points, by the remainder that they leave.
using Histogram = std::vector<Count>;

Count modulo(Count value, Count modulus) { return (value % modulus + modulus) % modulus; }

Affine without_index(const Affine& value, std::size_t position) {
    return value - Affine::index(position) * value.coefficient(position);
}

/// An upper bound on `value` over the indices from `first` on, in terms of those before.
Affine bound_above(Affine value, const std::vector<Affine>& trips, std::size_t first) {
    for (std::size_t i = trips.size(); i-- > first;) {
        const Count coefficient = value.coefficient(i);
        if (coefficient == 0) continue;
        value = without_index(value, i);
        if (coefficient > 0) value = value + (trips[i] - 1) * coefficient;
    }
    return value;
}

/// Sums a nest from the outside in. Where no inner trip count changes sign, the inner sum is a
/// polynomial in each residue class of the index, so a few samples give the sum over all of it.
class Summation {
public:
    /// Index i moves the remainder on by `steps[i]`, out of `classes`.
    Summation(const std::vector<Affine>& trips, std::vector<Count> steps, Count classes)
        : trips_(trips), steps_(std::move(steps)), classes_(classes), indices_(trips.size()) {}

    Histogram from(std::size_t level) {
        Histogram sum(classes_);
        if (level == trips_.size()) {
            sum[0] = 1;
            return sum;
        }
        spend();
        const Count trips = trips_[level].at(indices_);
        if (trips <= 0) return sum;
        if (shapes_inner_loops(level)) {
            add_range(sum, level, 0, trips);
            return sum;
        }
        spread(sum, from(level + 1), level, trips);
        return sum;
    }

private:
    enum class Shape : std::uint8_t { empty, polynomial, clipped };

    void spend() {
        constexpr Count kMostSums = 4'000'000;
        if (++sums_ > kMostSums) {
            refuse(
                "loop bounds cross zero at too many places to count in closed form; give the "
                "loops bounds that stay at 0 or above");
        }
    }

    [[nodiscard]] Count period_of(std::size_t level) const {
        return classes_ / std::gcd(steps_[level], classes_);
    }

    [[nodiscard]] bool shapes_inner_loops(std::size_t level) const {
        return std::any_of(trips_.begin() + level + 1, trips_.end(),
                           [&](const Affine& trips) { return trips.coefficient(level) != 0; });
    }

    void add(Histogram& sum, const Histogram& part, Count shift, Count times) const {
        Count to = shift % classes_;
        for (const Count points : part) {
            sum[to] = checked_add(sum[to], checked_mul(points, times));
            if (++to == classes_) to = 0;
        }
    }

    /// Fills `sum` with `inner` at each trip's shift. The shifts go round cycles of remainders, so
    /// each remainder gets some whole cycles, and a window that slides along its own.
    void spread(Histogram& sum, const Histogram& inner, std::size_t level, Count trips) const {
        const Count period = period_of(level);
        const Count rounds = trips / period;
        const Count width = trips % period;
        const auto next = [&](Count at) {
            return at + steps_[level] - (at + steps_[level] >= classes_ ? classes_ : 0);
        };
        for (Count start = 0; start < classes_ / period; ++start) {
            Count points = 0;
            for (Count i = 0, at = start; rounds > 0 && i < period; ++i, at = next(at))
                points = checked_add(points, checked_mul(inner[at], rounds));
            Count head = start;
            for (Count i = 0; i < width; ++i, head = next(head))
                points = checked_add(points, inner[head]);
            for (Count i = 0, tail = start; i < period; ++i, tail = next(tail), head = next(head)) {
                points = checked_add(points - inner[tail], inner[head]);
                sum[head] = points;
            }
        }
    }

    Shape shape_between(std::size_t level, Count first, Count last) {
        const auto greatest = [&](const Affine& value) {
            const Affine bound = bound_above(value, trips_, level + 1);
            indices_[level] = bound.coefficient(level) > 0 ? last : first;
            return bound.at(indices_);
        };
        Shape shape = Shape::polynomial;
        for (std::size_t inner = level + 1; inner < trips_.size(); ++inner) {
            if (greatest(trips_[inner]) <= 0) return Shape::empty;
            if (greatest(trips_[inner] * -1) > 0) shape = Shape::clipped;
        }
        return shape;
    }

    void add_range(Histogram& sum, std::size_t level, Count begin, Count end) {
        Count period = period_of(level);
        Count samples = 1;
        for (std::size_t inner = level + 1; inner < trips_.size(); ++inner) {
            if (trips_[inner].is_constant()) continue;
            period = std::lcm(period, period_of(inner));
            ++samples;
        }
        if (end - begin <= period * samples) {
            for (Count i = begin; i < end; ++i) add(sum, at(level, i), i * steps_[level], 1);
            return;
        }
        const Shape shape = shape_between(level, begin, end - 1);
        if (shape == Shape::clipped) {
            const Count middle = begin + (end - begin) / 2;
            add_range(sum, level, begin, middle);
            add_range(sum, level, middle, end);
        } else if (shape == Shape::polynomial) {
            for (Count first = begin; first < begin + period; ++first) {
                add_polynomial(sum, level, {first, period, ceil_div(end - first, period)}, samples);
            }
        }
    }

    /// Newton's series: the k-th forward difference counts `over.count` choose k + 1 times.
    void add_polynomial(Histogram& sum, std::size_t level, Progression over, Count samples) {
        std::vector<Histogram> differences;
        differences.reserve(samples);
        for (Count k = 0; k < samples; ++k) {
            differences.push_back(at(level, over.at(k)));
        }
        const auto any_points = [](const Histogram& part) {
            return std::any_of(part.begin(), part.end(), [](Count n) { return n != 0; });
        };
        Count choices = 1;
        for (Count k = 0; std::any_of(differences.begin(), differences.end(), any_points); ++k) {
            const Count common = std::gcd(choices, k + 1);
            choices = checked_mul(choices / common, (over.count - k) / ((k + 1) / common));
            add(sum, differences[0], over.first % classes_ * steps_[level], choices);
            for (std::size_t i = 0; i + 1 < differences.size(); ++i) {
                for (Count r = 0; r < classes_; ++r) {
                    differences[i][r] = checked_sub(differences[i + 1][r], differences[i][r]);
                }
            }
            differences.pop_back();
        }
    }

    Histogram at(std::size_t level, Count index) {
        indices_[level] = index;
        return from(level + 1);
    }

    const std::vector<Affine>& trips_;
    std::vector<Count> steps_;
    Count classes_;
    std::vector<Count> indices_;
    Count sums_ = 0;
};

/// The points at which every index that `value` uses, from `position` on, is 0.
Count points_at_origin(IndexNest nest, const Affine& value, std::size_t position) {
    for (; position < value.coefficients().size(); ++position) {
        if (value.coefficient(position) == 0) continue;
        for (Affine& trips : nest.trips) {
            if (trips.coefficient(position) != 0) trips = without_index(trips, position);
        }
        Affine& trips = nest.trips[position];
        if (trips.is_constant()) {
            trips = std::min<Count>(trips.constant(), 1);
            continue;
        }
        // The first trip is what one trip fewer leaves out.
        const Count all = points_at_origin(nest, value, position + 1);
        trips = trips - 1;
        return all - points_at_origin(nest, value, position + 1);
    }
    return nest.points();
}

}  // namespace

bool IndexNest::is_rectangular() const {
    return std::all_of(trips.begin(), trips.end(), [](const Affine& t) { return t.is_constant(); });
}

Count IndexNest::points() const {
    if (!is_rectangular()) return Summation(trips, std::vector<Count>(trips.size()), 1).from(0)[0];
    Count product = 1;
    for (const Affine& t : trips) product = checked_mul(product, std::max<Count>(t.constant(), 0));
    return product;
}

Count IndexNest::zeros(const Affine& value) const {
    const std::vector<Count>& slopes = value.coefficients();
    if (value.constant() >= 0 &&
        std::all_of(slopes.begin(), slopes.end(), [](Count slope) { return slope >= 0; })) {
        return value.constant() > 0 ? 0 : points_at_origin(*this, value, 0);
    }
    // The second difference of max(value, 0) is 1 at zero, and 0 elsewhere.
    const auto ramp = [&](Count offset) {
        IndexNest longer = *this;
        longer.trips.push_back(value + offset);
        return longer.points();
    };
    const Count middle = ramp(0);
    return (ramp(1) - middle) - (middle - ramp(-1));
}

std::vector<IndexNest::Residue> IndexNest::residues(const Affine& value, Count modulus) const {
    Count grain = modulus;
    for (const Count slope : value.coefficients()) grain = std::gcd(grain, slope % modulus);
    const Count start = modulo(value.constant(), modulus);
    std::vector<Residue> found;
    if (grain == modulus) {
        if (const Count all = points(); all > 0) found.push_back({start, all});
        return found;
    }
    std::vector<Count> steps(trips.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
        steps[i] = modulo(value.coefficient(i), modulus) / grain;
    }
    const Histogram sum = Summation(trips, std::move(steps), modulus / grain).from(0);
    for (Count i = 0; i < std::ssize(sum); ++i) {
        if (sum[i] > 0) found.push_back({(start + i * grain) % modulus, sum[i]});
    }
    return found;
}

Count IndexNest::greatest(const Affine& value) const {
    if (!is_rectangular()) return bound_above(value, trips, 0).constant();
    Count most = value.constant();
    for (std::size_t i = 0; i < value.coefficients().size(); ++i) {
        const Count slope = std::max<Count>(value.coefficient(i), 0);
        most = checked_add(most, checked_mul(slope, std::max<Count>(trips[i].constant() - 1, 0)));
    }
    return most;
}

}  // namespace tpusim
