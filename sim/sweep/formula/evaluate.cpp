#include <algorithm>
#include <cmath>
#include <limits>

#include "isa/base/error.hpp"
#include "sim/sweep/formula/formula.hpp"

namespace tpusim::sweep {
namespace {

using FormulaStep = FormulaNode::Operation;

constexpr double kNotKnown = std::numeric_limits<double>::quiet_NaN();

/// A value that has been through a change of units must still meet a budget of just that value.
bool nearly_equal(double a, double b) {
    constexpr double kRounding = 1e-13;
    return a == b || (std::isfinite(a - b) && std::abs(a - b) <= kRounding * std::abs(a));
}

double combine_values(FormulaStep operation, const FormulaValue& left, const FormulaValue& right) {
    const double a = left.number;
    const double b = right.number;
    if (operation == FormulaStep::both && (a == 0 || b == 0)) return 0;
    if (operation == FormulaStep::either && (a == 1 || b == 1)) return 1;
    if (std::isnan(a) || std::isnan(b)) return kNotKnown;
    switch (operation) {
        case FormulaStep::add: return a + b;
        case FormulaStep::subtract: return a - b;
        case FormulaStep::multiply: return a * b;
        case FormulaStep::divide: return b == 0 ? kNotKnown : a / b;
        case FormulaStep::power: return std::pow(a, b);
        case FormulaStep::lesser: return std::min(a, b);
        case FormulaStep::greater_of: return std::max(a, b);
        case FormulaStep::less: return a < b && !nearly_equal(a, b) ? 1 : 0;
        case FormulaStep::at_most: return a < b || nearly_equal(a, b) ? 1 : 0;
        case FormulaStep::equal: return nearly_equal(a, b) && left.text == right.text ? 1 : 0;
        case FormulaStep::both:
        case FormulaStep::either: return a;
        default: unknown_kind();
    }
}

double over_workloads(FormulaStep operation, const std::vector<FormulaValue>& values,
                      const std::vector<double>& weights) {
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    double sum = 0;
    double logarithms = 0;
    double weight = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const double value = values[i].number;
        if (std::isnan(value)) continue;
        least = std::min(least, value);
        most = std::max(most, value);
        sum += weights[i] * value;
        logarithms += weights[i] * std::log(value);
        weight += weights[i];
    }
    if (weight == 0) return kNotKnown;
    switch (operation) {
        case FormulaStep::least: return least;
        case FormulaStep::most: return most;
        case FormulaStep::sum: return sum;
        case FormulaStep::mean: return least == most ? least : sum / weight;
        case FormulaStep::geometric_mean:
            return least == most ? least : std::exp(logarithms / weight);
        default: unknown_kind();
    }
}

}  // namespace

std::vector<FormulaValue> FormulaNode::evaluate(const FormulaInputs& inputs) const {
    const std::size_t workloads = inputs.weights.size();
    if (operands.empty()) {
        std::vector<FormulaValue> values(workloads, constant);
        for (std::size_t i = 0; i < workloads && operation == Operation::name; ++i)
            values[i] = inputs.read(name.slot, name.workload.value_or(i));
        return values;
    }
    std::vector<FormulaValue> values = operands.front().evaluate(inputs);
    if (operands.size() == 2) {
        const std::vector<FormulaValue> right = operands.back().evaluate(inputs);
        for (std::size_t i = 0; i < workloads; ++i)
            values[i] = {combine_values(operation, values[i], right[i])};
    } else if (operation == Operation::absolute) {
        for (FormulaValue& value : values) value.number = std::abs(value.number);
    } else if (operation == Operation::opposite) {
        for (FormulaValue& value : values) value.number = 1 - value.number;
    } else {
        values.assign(workloads, {over_workloads(operation, values, inputs.weights)});
    }
    return values;
}

double geometric_mean(const std::vector<FormulaValue>& values, const std::vector<double>& weights) {
    return over_workloads(FormulaStep::geometric_mean, values, weights);
}

}  // namespace tpusim::sweep
