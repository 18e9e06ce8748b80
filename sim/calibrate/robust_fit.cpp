#include "sim/calibrate/robust_fit.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <set>

namespace tpusim::calibrate {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kKnee = 0.02;
/// Times are piecewise linear in the constants, so slopes are taken over a wide step.
constexpr double kSlopeStep = 0.04;
constexpr double kLongestStep = 0.7;
/// No data is taken to be more exact than this, so that a perfect fit still shows what it lacks.
constexpr double kLeastNoise = 0.005;
constexpr double kLoosestDeviation = 0.3;
/// Two standard deviations, squared.
constexpr double kSignificant = 4;
/// The variance of a median over that of a mean, for normal noise.
constexpr double kMedianPenalty = 1.57;
constexpr double kLeastGain = 1e-3;
constexpr double kAlike = 0.9;
constexpr int kMostSteps = 25;
constexpr int kMostScans = 4;

/// How the spread of the residuals carries over to an M-estimate (Huber, "Robust Statistics").
struct Noise {
    Noise(const std::vector<double>& residuals, Index unknowns) {
        double pull = 0;
        double squares = 0;
        for (const double residual : residuals) {
            const double weight = robust_weight(residual);
            pull += std::pow(residual * weight, 2);
            curvature += std::pow(weight, 3);
            squares += residual * residual;
        }
        const auto rows = static_cast<double>(residuals.size());
        const double spare = std::max(1.0, rows - static_cast<double>(unknowns));
        // With few rows none may be near the knee; the estimate is then no worse than a median.
        curvature =
            std::max(curvature / rows, std::sqrt(pull / (kMedianPenalty * squares + 1e-12)));
        variance = std::max(pull / spare / curvature / curvature, kLeastNoise * kLeastNoise);
    }

    double curvature = 0;
    double variance = 0;
};

class RobustFit {
public:
    RobustFit(const Residuals& residuals, const std::vector<Unknown>& unknowns, const Point& from)
        : residuals_(residuals), unknowns_(unknowns), estimates_(unknowns.size()) {
        move_to(from);
        for (std::size_t i = 0; i < unknowns.size(); ++i) now_.free.push_back(i);
    }

    std::vector<Estimate> run() {
        descend();
        for (int scans = 0; scans < kMostScans && scan(); ++scans) descend();
        while (settle_loosest()) {
        }
        for (std::size_t i = 0; i < unknowns_.size(); ++i) estimates_[i].position = now_.point[i];
        return estimates_;
    }

private:
    struct State {
        Point point;
        std::vector<double> errors;
        double loss = 0;
        std::vector<std::size_t> free;
    };

    /// Stays put, and says so, where there is no machine or the loss is not below `ceiling`.
    bool move_to(const Point& point, double ceiling = HUGE_VAL) {
        std::optional<std::vector<double>> errors = residuals_(point);
        if (!errors || robust_loss(*errors) >= ceiling) return false;
        now_ = {point, *errors, robust_loss(*errors), now_.free};
        return true;
    }

    [[nodiscard]] Point shifted(Point point, std::size_t i, double by) const {
        point[i] = std::clamp(point[i] + by, unknowns_[i].low, unknowns_[i].high);
        return point;
    }

    [[nodiscard]] double step_of(std::size_t i) const {
        return std::max(kSlopeStep, unknowns_[i].grain(now_.point[i]));
    }

    [[nodiscard]] MatrixXd jacobian() const {
        MatrixXd slopes = MatrixXd::Zero(std::ssize(now_.errors), std::ssize(now_.free));
        for (Index column = 0; column < slopes.cols(); ++column) {
            const std::size_t i = now_.free[column];
            double width = 0;
            for (const double sign : {1.0, -1.0}) {
                const Point beside = shifted(now_.point, i, sign * step_of(i));
                const std::optional<std::vector<double>> errors = residuals_(beside);
                if (!errors) continue;
                width += std::abs(beside[i] - now_.point[i]);
                for (Index row = 0; row < slopes.rows(); ++row) {
                    slopes(row, column) += sign * ((*errors)[row] - now_.errors[row]);
                }
            }
            if (width > 0) slopes.col(column) /= width;
        }
        return slopes;
    }

    /// One damped step of reweighted least squares; false where none lowers the loss.
    bool step(double& damping) {
        const MatrixXd slopes = jacobian();
        const VectorXd errors = VectorXd::Map(now_.errors.data(), slopes.rows());
        MatrixXd weighted = errors.unaryExpr(&robust_weight).asDiagonal() * slopes;
        for (Index column = 0; column < slopes.cols(); ++column) {
            const std::size_t i = now_.free[column];
            const double downhill = -weighted.col(column).dot(errors);
            if (shifted(now_.point, i, downhill) == now_.point) weighted.col(column).setZero();
        }
        const MatrixXd normal = weighted.transpose().lazyProduct(slopes);
        const VectorXd gradient = weighted.transpose().lazyProduct(errors);
        for (; damping < 1e3; damping *= 5) {
            const VectorXd move = solve_damped(normal, gradient, damping);
            Point next = now_.point;
            for (Index column = 0; column < move.size(); ++column) {
                next = shifted(next, now_.free[column],
                               std::clamp(move[column], -kLongestStep, kLongestStep));
            }
            if (move_to(next, now_.loss)) return true;
        }
        return false;
    }

    /// An unknown whose row of `normal` is empty does not move.
    static VectorXd solve_damped(MatrixXd normal, const VectorXd& gradient, double damping) {
        for (Index i = 0; i < normal.rows(); ++i) {
            if (normal(i, i) == 0) normal.col(i).setZero();
            normal(i, i) += damping * normal(i, i) + 1e-6;
        }
        return normal.ldlt().solve(-gradient);
    }

    void descend() {
        double damping = 0.01;
        for (int steps = 0; steps < kMostSteps && !now_.free.empty(); ++steps) {
            const double before = now_.loss;
            if (!step(damping) || before - now_.loss < kLeastGain * before) return;
            damping = std::max(damping / 5, 1e-5);
        }
    }

    /// Tries each unknown near and far: a rate has no slope until it becomes the bottleneck.
    bool scan() {
        const double before = now_.loss;
        for (const std::size_t i : std::vector(now_.free)) {
            const Point centre = now_.point;
            const double near = step_of(i);
            for (const double by : {near, -near, 0.3, -0.3, 0.9, -0.9, 2.0, -2.0}) {
                move_to(shifted(centre, i, by), now_.loss * (1 - kLeastGain / 10));
            }
        }
        return before - now_.loss > kLeastGain * before;
    }

    /// Puts the least certain unknown back at its prior; false once all are certain enough.
    bool settle_loosest() {
        if (now_.free.empty()) return false;
        const MatrixXd slopes = jacobian();
        const Noise noise(now_.errors, slopes.cols());
        const MatrixXd identity = MatrixXd::Identity(slopes.cols(), slopes.cols());
        const MatrixXd normal = slopes.transpose().lazyProduct(slopes) + 1e-9 * identity;
        const MatrixXd covariance = noise.variance * normal.ldlt().solve(identity);
        std::optional<Index> loosest;
        for (Index column = 0; column < slopes.cols(); ++column) {
            const std::size_t i = now_.free[column];
            const bool inside =
                now_.point[i] > unknowns_[i].low && now_.point[i] < unknowns_[i].high;
            const double deviation = std::sqrt(covariance(column, column));
            estimates_[i] = {.finding = inside ? Finding::fitted : Finding::at_bound,
                             .deviation = deviation};
            if (deviation <= kLoosestDeviation || needed_.contains(i)) continue;
            // Of two that are about as loose, the one named later gives way.
            if (!loosest || covariance(column, column) > covariance(*loosest, *loosest) / 2)
                loosest = column;
        }
        if (!loosest) return false;
        const std::size_t i = now_.free[*loosest];
        const bool has_slope = covariance(*loosest, *loosest) < 1;
        const Estimate alone = why_loose(slopes, covariance, *loosest);
        now_.free.erase(now_.free.begin() + *loosest);
        if (return_to_prior(i, noise)) {
            estimates_[i] = alone;
        } else if (has_slope) {
            needed_.insert(i);
            now_.free.insert(now_.free.begin() + *loosest, i);
        } else {
            estimates_[i] = {.finding = Finding::one_sided};
        }
        return true;
    }

    [[nodiscard]] Estimate why_loose(const MatrixXd& slopes, const MatrixXd& covariance,
                                     Index column) const {
        if (slopes.col(column).isZero(1e-6)) return {.finding = Finding::no_effect};
        for (Index other = 0; other < slopes.cols(); ++other) {
            const double spread = std::sqrt(covariance(other, other) * covariance(column, column));
            if (other != column && std::abs(covariance(other, column)) > kAlike * spread) {
                return {.finding = Finding::confounded, .rival = now_.free[other]};
            }
        }
        return {.finding = Finding::too_uncertain};
    }

    /// Undoes itself where the fit gets significantly worse.
    bool return_to_prior(std::size_t i, const Noise& noise) {
        if (now_.point[i] == unknowns_[i].prior) return true;
        const State before = now_;
        const double ceiling = before.loss + kSignificant * noise.variance * noise.curvature / 2;
        Point point = now_.point;
        point[i] = unknowns_[i].prior;
        if (!move_to(point)) return false;
        if (now_.loss != before.loss) descend();
        if (now_.loss <= ceiling) return true;
        now_ = before;
        return false;
    }

    const Residuals& residuals_;
    const std::vector<Unknown>& unknowns_;
    State now_;
    /// Those that are loose, but whose priors the data rules out.
    std::set<std::size_t> needed_;
    std::vector<Estimate> estimates_;
};

}  // namespace

double robust_weight(double residual) { return 1 / std::sqrt(1 + std::pow(residual / kKnee, 2)); }

double robust_loss(const std::vector<double>& residuals) {
    double loss = 0;
    for (const double residual : residuals) {
        loss += kKnee * kKnee * (1 / robust_weight(residual) - 1);
    }
    return loss;
}

std::vector<Estimate> fit_robustly(const Residuals& residuals, const std::vector<Unknown>& unknowns,
                                   const Point& from) {
    return RobustFit(residuals, unknowns, from).run();
}

}  // namespace tpusim::calibrate
