#pragma once

#include <string>
#include <vector>

#include "sim/sweep/plan/plan.hpp"

namespace tpusim::sweep {

/// A design is the points that differ only in their workload, and are scored together. Where a
/// sweep has no such axis, each point is a design, of the same number.
class Designs {
public:
    /// `plan` must outlive it. Refuses a `together` that names no axis.
    explicit Designs(const Plan& plan);

    [[nodiscard]] bool groups_points() const { return !workload_axes_.empty(); }
    [[nodiscard]] Count count() const { return count_; }
    [[nodiscard]] bool is_workload_axis(std::size_t axis) const;
    /// In the order of the workloads.
    [[nodiscard]] std::vector<Count> points(Count design) const;
    /// A point's design, and its workload's position.
    [[nodiscard]] std::pair<Count, std::size_t> place(Count point) const;

    /// One of each for every workload.
    [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
    [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

private:
    const Plan& plan_;
    /// In the plan's order.
    std::vector<std::size_t> workload_axes_;
    Count count_ = 1;
    /// From a design's first point to each of them.
    std::vector<Count> offsets_ = {0};
    std::vector<std::string> names_ = {""};
    std::vector<double> weights_ = {1};
};

}  // namespace tpusim::sweep
