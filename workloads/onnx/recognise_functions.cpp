// Exporters spell one function in many orders. So a group of operations is known by its values at
// some points, and not by its form.

#include <algorithm>
#include <array>
#include <cmath>

#include "isa/base/real.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/rewrite.hpp"

namespace tpusim::onnx {
namespace {

/// Constants may have been rounded to fp16.
constexpr double kLargestDeparture = 1e-3;

/// The inputs of `id`, and theirs, as far as they are elementwise. The nearest come first.
std::vector<OpId> nearby_inputs(const Graph& graph, OpId id) {
    constexpr std::size_t kMost = 16;
    std::vector<OpId> found = {id};
    for (std::size_t i = 0; i < found.size() && found.size() < kMost; ++i) {
        const Op& op = graph[found[i]];
        if (op.kind != OpKind::unary && op.kind != OpKind::binary) continue;
        for (const OpId input : op.inputs) {
            if (graph[input].origin >= Origin::input && std::ranges::count(found, input) == 0)
                found.push_back(input);
        }
    }
    found.erase(found.begin());
    return found;
}

std::optional<OpId> as_activation(Rewriter& rewriter, OpId id) {
    constexpr std::array kPoints = {-1e4, -40.0, -6.0, -3.5, -2.7, -2.0, -1.3, -0.75, -0.2, 0.0,
                                    0.3,  0.9,   1.6,  2.3,  2.7,  3.4,  7.0,  50.0,  1e4};
    for (const OpId root : nearby_inputs(rewriter.graph, id)) {
        Values found;
        for (const double x : kPoints) {
            const std::optional<double> y = rewriter.value_at(id, root, x);
            if (!y || !std::isfinite(*y)) break;
            found.push_back(*y);
        }
        if (found.size() < kPoints.size()) continue;
        std::string best;
        double least = kLargestDeparture;
        for (const char* function : {"gelu", "gelu_tanh", "silu", "hard_swish", "mish"}) {
            const Op candidate{OpKind::unary, function};
            double departure = 0;
            for (std::size_t i = 0; i < kPoints.size(); ++i) {
                const double exact = unary_value(candidate, kPoints[i]);
                departure = std::max(departure, std::abs(found[i] - exact) / std::max(1.0, exact));
            }
            if (departure >= least) continue;
            least = departure;
            best = function;
        }
        if (!best.empty()) return rewriter.graph.unary(best, root);
    }
    return std::nullopt;
}

bool is_near(std::optional<double> found, double wanted) {
    return found && std::abs(*found - wanted) <= kLargestDeparture * std::abs(wanted);
}

/// Where `id` is `x` over the root of its mean square, and `factor` is its other input.
std::optional<OpId> as_norm_of(Rewriter& rewriter, OpId id, OpId x, OpId factor) {
    Graph& graph = rewriter.graph;
    OpId folded = factor;
    for (int steps = 0; steps < 8; ++steps)
        folded = rewriter.varying_input(folded).value_or(folded);
    const Op& mean = graph[folded];
    if ((!mean.is(OpKind::reduce, "mean") && !mean.is(OpKind::reduce, "sum")) ||
        mean.lists.at("axes").size() != 1 || graph[x].shape != graph[id].shape ||
        !is_near(rewriter.value_at(mean.inputs[0], x, -3), 9) ||
        !is_near(rewriter.value_at(mean.inputs[0], x, 1e3), 1e6)) {
        return std::nullopt;
    }
    const Count size = graph[x].shape[mean.axis];
    const auto divisor_squared = [&](double variance) -> std::optional<double> {
        const auto value =
            rewriter.value_at(factor, folded, variance * (mean.function == "sum" ? real(size) : 1));
        if (!value || *value < 0) return std::nullopt;
        return std::pow(*value, graph[id].function == "div" ? 2 : -2);
    };
    const double epsilon = divisor_squared(0).value_or(-1);
    for (const double variance : {epsilon, 0.3, 7e3}) {
        if (epsilon < 0 || !is_near(divisor_squared(variance), variance + epsilon))
            return std::nullopt;
    }
    Op norm{OpKind::norm, "rmsnorm", {x, graph.expand(graph.scalar(1), {size})}, graph[x].shape};
    norm.axis = mean.axis;
    norm.reals = {{"epsilon", epsilon}};
    if (const Op& centred = graph[x]; centred.is(OpKind::binary, "sub")) {
        const Op& centre = graph[centred.inputs[1]];
        if (centre.is(OpKind::reduce, "mean") && centre.lists == mean.lists &&
            centre.inputs[0] == centred.inputs[0]) {
            norm.function = "layernorm";
            norm.inputs = {centred.inputs[0], norm.inputs[1],
                           graph.expand(graph.scalar(0), {size})};
        }
    }
    return graph.add(std::move(norm));
}

/// The angles of the `rotary` kernel.
struct Angles {
    Count position = 0;
    double theta = 0;
};

/// Tables whose rows are tokens, and whose two halves are alike.
struct AngleTables {
    const Values& cosines;
    const Values& sines;
    Count tokens;
    Count pairs;

    [[nodiscard]] bool holds(Count at, double angle) const {
        constexpr double kRounding = 4e-3;
        return std::abs(cosines[at] - std::cos(angle)) < kRounding &&
               std::abs(sines[at] - std::sin(angle)) < kRounding;
    }

    [[nodiscard]] bool are(const Angles& angles) const {
        for (Count at = 0; at < std::ssize(cosines); ++at) {
            const Count position = angles.position + at / (2 * pairs) % tokens;
            if (!holds(at,
                       real(position) * std::pow(angles.theta, -real(at % pairs) / real(pairs))))
                return false;
        }
        return true;
    }

    /// The first pair turns by the position itself, and the last so slowly that it gives theta.
    [[nodiscard]] std::optional<Angles> angles() const {
        constexpr Count kFurthest = 1 << 16;
        const Count slowest = tokens * 2 * pairs - 1;
        const double turned = std::atan2(sines[slowest], cosines[slowest]);
        for (Count position = 0; position < kFurthest; ++position) {
            if (!holds(0, real(position))) continue;
            const double last = real(position + tokens - 1);
            const Angles found{position,
                               last == 0 || pairs == 1
                                   ? 1
                                   : std::pow(last / turned, real(pairs) / real(pairs - 1))};
            if (std::isfinite(found.theta) && found.theta > 0 && are(found)) return found;
        }
        return std::nullopt;
    }
};

class RotaryMatcher {
public:
    explicit RotaryMatcher(Rewriter& rewriter) : rewriter_(rewriter), graph_(rewriter.graph) {}

    /// For the sum of x times cosines, and of x with its halves swapped times sines.
    std::optional<OpId> match(OpId straight, OpId crossed) {
        const auto [x, cosines] = times_table(straight);
        const auto [swapped, sines] = times_table(crossed);
        if (x == straight || swapped == crossed || !swaps_halves(swapped, x) ||
            graph_[cosines].shape != graph_[sines].shape) {
            return std::nullopt;
        }
        const Shape& shape = graph_[x].shape;
        const Shape table = at_rank(graph_[cosines].shape, 4);
        // The tokens come after the heads, or else before them.
        const Shape perm = table[1] == 1 ? Shape{0, 1, 2, 3} : Shape{0, 2, 1, 3};
        if (table[perm[1]] != 1 || table[perm[2]] != shape[perm[2]] || table[3] != shape[3])
            return std::nullopt;
        const auto [known, fresh] = angles_.try_emplace({cosines, sines});
        if (fresh && !(graph_[cosines].known && graph_[sines].known)) {
            // The kernel's time does not depend on its angles.
            known->second = Angles{0, kUsualTheta};
            assumes_angles_ = true;
        } else if (fresh) {
            known->second = AngleTables{*graph_.values(cosines), *graph_.values(sines),
                                        shape[perm[2]], shape[3] / 2}
                                .angles();
        }
        if (!known->second) return std::nullopt;
        Op rotary{OpKind::rotary, "rotary", {graph_.transpose(x, perm)}, permuted(shape, perm)};
        rotary.dims = {{"position", known->second->position}};
        rotary.reals = {{"theta", known->second->theta}};
        return graph_.transpose(graph_.add(std::move(rotary)), perm);
    }

    [[nodiscard]] bool assumes_angles() const { return assumes_angles_; }

private:
    static constexpr double kUsualTheta = 10000;

    /// Its values are known, or else follow from weights that the file leaves out.
    static bool is_table(const Op& op) { return op.known || op.origin < Origin::input; }

    /// A product's two inputs, the table second; otherwise `id` twice.
    [[nodiscard]] std::pair<OpId, OpId> times_table(OpId id) const {
        const Op& op = graph_[id];
        for (std::size_t i = 0; op.is(OpKind::binary, "mul") && op.shape.size() == 4 && i < 2;
             ++i) {
            if (is_table(graph_[op.inputs[1 - i]]) && graph_[op.inputs[i]].shape == op.shape) {
                return {op.inputs[i], op.inputs[1 - i]};
            }
        }
        return {id, id};
    }

    [[nodiscard]] bool is_half(OpId id, OpId of, Count number) const {
        const Op& op = graph_[id];
        return op.kind == OpKind::slice && op.inputs[0] == of && op.axis == 3 &&
               op.lists.at("steps")[3] == 1 && 2 * op.shape[3] == graph_[of].shape[3] &&
               op.lists.at("starts")[3] == number * op.shape[3];
    }

    bool swaps_halves(OpId id, OpId x) {
        const Op& op = graph_[id];
        if (op.kind != OpKind::concat || op.axis != 3 || op.inputs.size() != 2) return false;
        const std::optional<OpId> second = rewriter_.varying_input(op.inputs[0]);
        return second && is_half(*second, x, 1) && is_half(op.inputs[1], x, 0) &&
               rewriter_.value_at(op.inputs[0], *second, 3) == -3 &&
               rewriter_.value_at(op.inputs[0], *second, -70) == 70;
    }

    Rewriter& rewriter_;
    Graph& graph_;
    std::map<std::pair<OpId, OpId>, std::optional<Angles>> angles_;
    bool assumes_angles_ = false;
};

}  // namespace

void recognise_functions(Imported& imported) {
    Rewriter rewriter(imported);
    RotaryMatcher rotary(rewriter);
    rewriter.apply([&](OpId id) -> std::optional<OpId> {
        const Op& op = rewriter.graph[id];
        if (op.kind != OpKind::binary) return std::nullopt;
        const OpId x = op.inputs[0];
        const OpId z = op.inputs[1];
        std::optional<OpId> found;
        if (op.function == "add") found = rotary.match(x, z);
        if (op.function == "add" && !found) found = rotary.match(z, x);
        if (op.function == "mul" || op.function == "div") found = as_norm_of(rewriter, id, x, z);
        if (op.function == "mul" && !found) found = as_norm_of(rewriter, id, z, x);
        return found ? found : as_activation(rewriter, id);
    });
    if (rotary.assumes_angles()) {
        imported.notes.emplace_back(
            "the rotary tables have no values, so positions count from 0 and theta is 10,000");
    }
}

}  // namespace tpusim::onnx
