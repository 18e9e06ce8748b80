// The host's evaluation of shape arithmetic, masks and constant subgraphs.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "workloads/graph/gather.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/graph.hpp"

namespace tpusim::onnx {
namespace {

using UnaryRule = double (*)(double, const Reals&);
using BinaryRule = double (*)(double, double);

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double within(double x, double low, double high) { return std::min(std::max(x, low), high); }
double truth(bool holds) { return holds ? 1 : 0; }

double tanh_gelu(double x) {
    constexpr double kCubic = 0.044715;
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + kCubic * x * x * x)));
}

UnaryRule unary_rule(const std::string& function) {
    using R = const Reals&;
    static const std::map<std::string, UnaryRule> rules = {
        {"abs", [](double x, R) { return std::abs(x); }},
        {"affine", [](double x, R r) { return x * r.at("scale") + r.at("offset"); }},
        {"ceil", [](double x, R) { return std::ceil(x); }},
        {"clip", [](double x, R r) { return within(x, r.at("low"), r.at("high")); }},
        {"cos", [](double x, R) { return std::cos(x); }},
        {"elu", [](double x, R r) { return x > 0 ? x : r.at("alpha") * std::expm1(x); }},
        {"erf", [](double x, R) { return std::erf(x); }},
        {"exp", [](double x, R) { return std::exp(x); }},
        {"floor", [](double x, R) { return std::floor(x); }},
        {"gelu", [](double x, R) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }},
        {"gelu_tanh", [](double x, R) { return tanh_gelu(x); }},
        {"hard_sigmoid",
         [](double x, R r) { return within(x * r.at("alpha") + r.at("beta"), 0, 1); }},
        {"hard_swish", [](double x, R) { return x * within(x / 6 + 0.5, 0, 1); }},
        {"is_nan", [](double x, R) { return truth(std::isnan(x)); }},
        {"leaky_relu", [](double x, R r) { return x < 0 ? x * r.at("alpha") : x; }},
        {"log", [](double x, R) { return std::log(x); }},
        {"mish", [](double x, R) { return x * std::tanh(softplus(x)); }},
        {"not", [](double x, R) { return truth(x == 0); }},
        {"reciprocal", [](double x, R) { return 1 / x; }},
        {"relu", [](double x, R) { return std::max(x, 0.0); }},
        {"round", [](double x, R) { return std::nearbyint(x); }},
        {"sigmoid", [](double x, R) { return logistic(x); }},
        {"sign", [](double x, R) { return truth(x > 0) - truth(x < 0); }},
        {"silu", [](double x, R) { return x * logistic(x); }},
        {"sin", [](double x, R) { return std::sin(x); }},
        {"softplus", [](double x, R) { return softplus(x); }},
        {"sqrt", [](double x, R) { return std::sqrt(x); }},
        {"tanh", [](double x, R) { return std::tanh(x); }},
        {"truncate", [](double x, R) { return std::trunc(x); }}};
    return rules.at(function);
}

BinaryRule binary_rule(const std::string& function) {
    static const std::map<std::string, BinaryRule> rules = {
        {"add", [](double x, double z) { return x + z; }},
        {"and", [](double x, double z) { return truth(x != 0 && z != 0); }},
        {"div", [](double x, double z) { return x / z; }},
        {"equal", [](double x, double z) { return truth(x == z); }},
        {"fmod", [](double x, double z) { return std::fmod(x, z); }},
        {"less", [](double x, double z) { return truth(x < z); }},
        {"less_equal", [](double x, double z) { return truth(x <= z); }},
        {"max", [](double x, double z) { return std::max(x, z); }},
        {"min", [](double x, double z) { return std::min(x, z); }},
        {"mod", [](double x, double z) { return x - z * std::floor(x / z); }},
        {"mul", [](double x, double z) { return x * z; }},
        {"or", [](double x, double z) { return truth(x != 0 || z != 0); }},
        {"pow", [](double x, double z) { return std::pow(x, z); }},
        {"prelu", [](double x, double z) { return x > 0 ? x : x * z; }},
        {"sub", [](double x, double z) { return x - z; }},
        {"xor", [](double x, double z) { return truth((x != 0) != (z != 0)); }}};
    return rules.at(function);
}

/// As the exporter's own arithmetic would leave it, since sizes are often floors of floats.
double held_as(Element element, double value) {
    if (element != Element::real) return std::trunc(value);
    constexpr double kLargestFloat = std::numeric_limits<float>::max();
    if (std::abs(value) > kLargestFloat) return value * std::numeric_limits<double>::infinity();
    return static_cast<float>(value);
}

Count product_of_axes(const Shape& shape, Count first, Count last) {
    return elements_in({shape.begin() + first, shape.begin() + last});
}

/// One operation, on inputs that have been evaluated.
class Evaluation {
public:
    Evaluation(Graph& graph, const Op& op) : graph_(graph), op_(op) {}

    Values result() {
        if (op_.elements() == 0) return {};
        switch (op_.kind) {
            case OpKind::source: return op_.load();
            case OpKind::unary: return unary();
            case OpKind::binary: return binary();
            case OpKind::where: return where();
            case OpKind::transpose:
                return strided_values(input(0), op_.shape,
                                      permuted(row_major_strides(shape(0)), op_.lists.at("perm")));
            case OpKind::slice: return slice();
            case OpKind::concat: return concat();
            case OpKind::expand: return spread(0);
            case OpKind::pad: return pad();
            case OpKind::gather: return gather();
            case OpKind::reduce: return reduce();
            default: unknown_kind();
        }
    }

private:
    const Values& input(std::size_t i) { return *graph_.values(op_.inputs[i]); }
    [[nodiscard]] const Shape& shape(std::size_t i) const { return graph_[op_.inputs[i]].shape; }
    Values spread(std::size_t i) {
        return shape(i) == op_.shape ? input(i) : broadcast_values(input(i), shape(i), op_.shape);
    }

    Values unary() {
        const UnaryRule rule = unary_rule(op_.function);
        Values values = input(0);
        for (double& value : values) value = held_as(op_.element, rule(value, op_.reals));
        return values;
    }

    Values binary() {
        const BinaryRule rule = binary_rule(op_.function);
        Values values = spread(0);
        const Values other = spread(1);
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] = held_as(op_.element, rule(values[i], other[i]));
        }
        return values;
    }

    Values where() {
        Values values = spread(0);
        const Values chosen = spread(1);
        const Values other = spread(2);
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = values[i] != 0 ? chosen[i] : other[i];
        return values;
    }

    Values slice() {
        Shape strides = row_major_strides(shape(0));
        const Count first = strides[op_.axis] * op_.lists.at("starts")[op_.axis];
        strides[op_.axis] *= op_.lists.at("steps")[op_.axis];
        return strided_values(input(0), op_.shape, strides, first);
    }

    Values concat() {
        const Count outer = product_of_axes(op_.shape, 0, op_.axis);
        Values values;
        for (Count i = 0; i < outer; ++i) {
            for (std::size_t part = 0; part < op_.inputs.size(); ++part) {
                const Values& from = input(part);
                const Count run = std::ssize(from) / outer;
                values.insert(values.end(), from.begin() + i * run, from.begin() + (i + 1) * run);
            }
        }
        return values;
    }

    Values pad() {
        Values values(op_.elements());
        gather_values({placing(shape(0), op_.shape, op_.lists.at("before"))}, input(0), values);
        return values;
    }

    Values gather() {
        const Count size = shape(0)[op_.axis];
        const Count run = product_of_axes(shape(0), op_.axis + 1, std::ssize(shape(0)));
        const Values& from = input(0);
        const Values& indices = input(1);
        Values values;
        for (Count first = 0; first < std::ssize(from); first += size * run) {
            for (const double index : indices) {
                const auto start = from.begin() + first + index_within(index, size) * run;
                values.insert(values.end(), start, start + run);
            }
        }
        return values;
    }

    Values reduce() {
        if (input(0).empty()) refuse("it reduces an empty tensor");
        Shape order = axes_in_order(op_.shape.size());
        std::stable_partition(order.begin(), order.end(),
                              [&](Count axis) { return op_.shape[axis] != 1; });
        const Values rows = strided_values(input(0), permuted(shape(0), order),
                                           permuted(row_major_strides(shape(0)), order));
        const bool sums = op_.function == "sum" || op_.function == "mean";
        const BinaryRule rule = binary_rule(sums ? "add" : op_.function);
        const Count run = std::ssize(rows) / op_.elements();
        const double divisor = op_.function == "mean" ? static_cast<double>(run) : 1;
        Values values;
        for (auto first = rows.begin(); first != rows.end(); first += run) {
            const double folded = std::accumulate(first + 1, first + run, *first, rule);
            values.push_back(held_as(op_.element, folded / divisor));
        }
        return values;
    }

    Graph& graph_;
    const Op& op_;
};

}  // namespace

Count index_within(double index, Count size) {
    const auto limit = static_cast<double>(size);
    if (!(index >= -limit && index < limit)) {
        refuse("index {} is outside an axis of {}; check the inputs and the dims", index, size);
    }
    return static_cast<Count>(index < 0 ? index + limit : index);
}

double unary_value(const Op& op, double x) { return unary_rule(op.function)(x, op.reals); }
double binary_value(const Op& op, double x, double z) { return binary_rule(op.function)(x, z); }

void Graph::spend(Count elements) {
    elements_evaluated_ = checked_add(elements_evaluated_, elements);
    if (elements_evaluated_ > most_evaluated_) {
        refuse(
            "its constants come to over {} elements, the most that are worked out; use smaller "
            "dims, or leave out --data",
            grouped(most_evaluated_));
    }
}

std::shared_ptr<const Values> Graph::values(OpId id) {
    std::vector<OpId> stack = {id};
    while (!stack.empty()) {
        const OpId next = stack.back();
        const Op& op = ops_[next];
        const std::size_t waiting = stack.size();
        if (!values_.contains(next)) {
            std::ranges::copy_if(op.inputs, std::back_inserter(stack),
                                 [&](OpId input) { return !values_.contains(input); });
        }
        if (stack.size() > waiting) continue;
        stack.pop_back();
        if (values_.contains(next)) continue;
        if (op.kind == OpKind::reshape) {
            values_[next] = values_.at(op.inputs[0]);
            continue;
        }
        spend(op.elements());
        values_[next] = std::make_shared<const Values>(Evaluation(*this, op).result());
    }
    return values_.at(id);
}

std::optional<double> Graph::uniform_value(OpId id) {
    if (!ops_[id].known || ops_[id].origin != Origin::constant) return std::nullopt;
    while (ops_[id].kind == OpKind::expand || ops_[id].kind == OpKind::reshape)
        id = ops_[id].inputs[0];
    if (ops_[id].elements() != 1) return std::nullopt;
    return values(id)->front();
}

}  // namespace tpusim::onnx
