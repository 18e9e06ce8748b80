#include "sim/sweep/score/designs.hpp"

#include <algorithm>
#include <utility>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::sweep {
namespace {

bool has_key(const Axis& axis, const std::string& key) {
    return axis.name() == key || std::ranges::count(axis.keys, key) > 0;
}

void require_axes(const Plan& plan) {
    std::vector<std::string> names;
    names.reserve(plan.axes.size());
    for (const Axis& axis : plan.axes) names.push_back(axis.name());
    for (const std::string& key : plan.together) {
        if (std::ranges::any_of(plan.axes, [&](const Axis& axis) { return has_key(axis, key); }))
            continue;
        refuse("together: {} is no axis of the sweep; {}", excerpt(key), suggest(key, names));
    }
}

}  // namespace

Designs::Designs(const Plan& plan) : plan_(plan) {
    require_axes(plan);
    Count stride = plan.point_count();
    for (std::size_t i = 0; i < plan.axes.size(); ++i) {
        const Axis& axis = plan.axes[i];
        stride /= std::ssize(axis.values);
        const bool named = has_key(axis, kWorkloadKey);
        if (!named && std::ranges::none_of(plan.together, [&](const std::string& key) {
                return has_key(axis, key);
            })) {
            count_ *= std::ssize(axis.values);
            continue;
        }
        workload_axes_.push_back(i);
        const std::vector<Count> offsets = std::exchange(offsets_, {});
        const std::vector<std::string> names = std::exchange(names_, {});
        const std::vector<double> weights = std::exchange(weights_, {});
        for (std::size_t outer = 0; outer < offsets.size(); ++outer) {
            for (Count inner = 0; inner < std::ssize(axis.values); ++inner) {
                const std::string& value = axis.values[inner];
                offsets_.push_back(offsets[outer] + inner * stride);
                names_.push_back(
                    fmt::format("{}{}{}", names[outer], names[outer].empty() ? "" : " ", value));
                weights_.push_back(weights[outer] * (named ? plan.workloads.at(value).weight : 1));
            }
        }
    }
}

bool Designs::is_workload_axis(std::size_t axis) const {
    return std::ranges::count(workload_axes_, axis) > 0;
}

std::vector<Count> Designs::points(Count design) const {
    Count first = 0;
    Count stride = 1;
    for (std::size_t i = plan_.axes.size(); i-- > 0;) {
        const Count size = std::ssize(plan_.axes[i].values);
        if (!is_workload_axis(i)) {
            first += design % size * stride;
            design /= size;
        }
        stride *= size;
    }
    std::vector<Count> found = offsets_;
    for (Count& point : found) point += first;
    return found;
}

std::pair<Count, std::size_t> Designs::place(Count point) const {
    const std::vector<Count> at = coordinates(plan_.axes, point);
    Count design = 0;
    Count workload = 0;
    for (std::size_t i = 0; i < at.size(); ++i) {
        Count& position = is_workload_axis(i) ? workload : design;
        position = position * std::ssize(plan_.axes[i].values) + at[i];
    }
    return {design, static_cast<std::size_t>(workload)};
}

}  // namespace tpusim::sweep
