#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace tpusim::calibrate {

using Point = std::vector<double>;
/// The relative error of each row at a point; nothing where no machine exists.
using Residuals = std::function<std::optional<std::vector<double>>(const Point&)>;

/// A coordinate of the search. It is a logarithm, so a difference is a relative change.
struct Unknown {
    /// Where it stays if the data does not determine it.
    double prior = 0;
    double low = 0;
    double high = 0;
    /// The least change at a position that the residuals can feel.
    std::function<double(double)> grain;
};

enum class Finding : std::uint8_t {
    fitted,
    /// The data would take it past a bound.
    at_bound,
    /// The data rules out the prior, but not all values beyond the estimate.
    one_sided,
    /// These three leave it at the prior.
    no_effect,
    confounded,
    too_uncertain,
    /// So does a calibration whose fit is worse on the rows that it did not see.
    worse_held_out
};

constexpr bool is_left_alone(Finding finding) { return finding >= Finding::no_effect; }

struct Estimate {
    double position = 0;
    Finding finding = Finding::fitted;
    /// One standard deviation, where it is fitted or at a bound.
    std::optional<double> deviation;
    /// The unknown that has the same effect, where it is confounded.
    std::size_t rival = 0;
};

/// Quadratic up to an error of about 2% and linear beyond, so that no outlier can pull far.
double robust_loss(const std::vector<double>& residuals);
/// What a row counts for in a least-squares step towards the least of that loss.
double robust_weight(double residual);

/// Levenberg-Marquardt on robust_loss() within the bounds. `from` must have residuals.
std::vector<Estimate> fit_robustly(const Residuals& residuals, const std::vector<Unknown>& unknowns,
                                   const Point& from);

}  // namespace tpusim::calibrate
