#include <algorithm>
#include <cmath>

#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/rewrite.hpp"

namespace tpusim::onnx {
namespace {

/// A score that is lowered so far gets no weight.
constexpr double kHidden = -9000;

Shape leading_axes(const Shape& shape) { return {shape.begin(), shape.end() - 2}; }

Shape with_matrix(Shape leading, Count rows, Count columns) {
    leading.insert(leading.end(), {rows, columns});
    return leading;
}

/// What lies between a product of queries and keys, and its softmax.
struct Scores {
    OpId product = 0;
    double scale = 1;
    /// Each is added to scores of this shape.
    std::vector<std::pair<OpId, Shape>> masks;
    /// [batch, heads], where some step has the two apart.
    std::optional<Shape> leading;
};

struct Mask {
    std::optional<OpId> added;
    bool causal = false;
};

class AttentionMatcher {
public:
    explicit AttentionMatcher(Rewriter& rewriter) : rewriter_(rewriter), graph_(rewriter.graph) {}

    std::optional<OpId> match(OpId id) {
        const Op& op = graph_[id];
        if (op.kind != OpKind::matmul) return std::nullopt;
        const OpId weights = before_regrouping(op.inputs[0]);
        const Op& softmax = graph_[weights];
        if (softmax.kind != OpKind::softmax || softmax.axis != std::ssize(softmax.shape) - 1 ||
            !rewriter_.has_one_reader(weights) || !rewriter_.has_one_reader(op.inputs[0]) ||
            leading_axes(op.shape) != leading_axes(graph_[op.inputs[0]].shape)) {
            return std::nullopt;
        }
        std::optional<Scores> scores = scores_behind(softmax.inputs[0], {}, 0);
        if (!scores) return std::nullopt;
        const Op& product = graph_[scores->product];
        const OpId q = unscaled(product.inputs[0], scores->scale);
        const OpId k = keys_of(unscaled(product.inputs[1], scores->scale));
        if (!(scores->scale > 0) || std::isinf(scores->scale)) return std::nullopt;

        Shape leading = {elements_in(leading_axes(product.shape)), 1};
        if (const Shape& apart = graph_[before_regrouping(q)].shape;
            apart.size() == 4 && elements_in(leading_axes(apart)) == leading[0]) {
            leading = leading_axes(apart);
        }
        leading = scores->leading.value_or(leading);
        const OpId keys = by_heads(k, product.shape, leading);
        const OpId values = by_heads(op.inputs[1], op.shape, leading);
        Op attention{OpKind::attention,
                     "attention",
                     {by_heads(q, product.shape, leading), unrepeated(keys), unrepeated(values)},
                     with_matrix(leading, op.shape[op.shape.size() - 2], op.shape.back())};
        if (graph_[attention.inputs[1]].shape[1] != graph_[attention.inputs[2]].shape[1]) {
            attention.inputs = {attention.inputs[0], keys, values};
        }
        const Mask mask = mask_of(*scores, leading, attention.shape[2]);
        if (mask.added) attention.inputs.push_back(*mask.added);
        attention.settings = {{"causal", mask.causal ? "yes" : "no"}};
        attention.reals = {{"scale", scores->scale}};
        return graph_.reshape(graph_.add(std::move(attention)), op.shape);
    }

private:
    /// Whether it only joins or parts leading axes.
    [[nodiscard]] bool regroups(const Op& op) const {
        if (op.kind != OpKind::reshape) return false;
        const Shape& from = graph_[op.inputs[0]].shape;
        return op.shape.size() >= 2 && from.size() >= 2 &&
               std::equal(op.shape.end() - 2, op.shape.end(), from.end() - 2);
    }

    [[nodiscard]] OpId before_regrouping(OpId id) const {
        return regroups(graph_[id]) ? graph_[id].inputs[0] : id;
    }

    /// Where `id` is a multiple of its input.
    std::optional<double> factor_of(OpId id) {
        const Op& op = graph_[id];
        const std::optional<OpId> x = rewriter_.varying_input(id);
        const bool linear = op.function == "mul" || (op.function == "div" && x == op.inputs[0]) ||
                            (op.function == "affine" && op.reals.at("offset") == 0);
        return x && linear ? rewriter_.value_at(id, *x, 1) : std::nullopt;
    }

    OpId unscaled(OpId id, double& scale) {
        const std::optional<double> factor = factor_of(id);
        if (!factor) return id;
        scale *= *factor;
        return *rewriter_.varying_input(id);
    }

    bool hides(OpId id) { return graph_.uniform_value(id).value_or(0) <= kHidden; }

    std::optional<Scores> scores_behind(OpId id, Scores scores, int depth) {
        constexpr int kMostSteps = 10;
        const Op& op = graph_[id];
        if (op.on_host() || op.shape.size() < 2 || !rewriter_.has_one_reader(id) ||
            depth > kMostSteps)
            return std::nullopt;
        if (op.shape.size() == 4) scores.leading = leading_axes(op.shape);
        if (op.kind == OpKind::matmul) {
            scores.product = id;
            return scores;
        }
        if (regroups(op)) return scores_behind(op.inputs[0], scores, depth + 1);
        if (const OpId x = unscaled(id, scores.scale); x != id)
            return scores_behind(x, scores, depth + 1);
        for (std::size_t i = 0; i < 2 && (op.kind == OpKind::where || op.kind == OpKind::binary);
             ++i) {
            const std::size_t first = op.kind == OpKind::where ? 1 : 0;
            const OpId x = op.inputs[first + i];
            const OpId other = op.inputs[first + 1 - i];
            if (graph_[x].shape != op.shape || graph_[x].on_host()) continue;
            Scores inner = scores;
            if (op.function == "add") {
                inner.masks.emplace_back(
                    scores.scale == 1 ? other : graph_.with_scalar("mul", other, scores.scale),
                    op.shape);
            } else if (op.kind == OpKind::where && hides(other) && scores.scale == 1) {
                const OpId zero = graph_.scalar(0);
                inner.masks.emplace_back(
                    graph_.where(op.inputs[0], i == 0 ? zero : other, i == 0 ? other : zero),
                    op.shape);
            } else if (op.function != "max" || !hides(other)) {
                continue;
            }
            if (auto found = scores_behind(x, std::move(inner), depth + 1)) return found;
        }
        return std::nullopt;
    }

    OpId keys_of(OpId transposed) {
        const Shape& shape = graph_[transposed].shape;
        const OpId from = before_regrouping(transposed);
        const std::size_t rank = graph_[from].shape.size();
        const OpId keys = graph_.transpose(from, axis_last(rank, static_cast<Count>(rank) - 2));
        return graph_.reshape(
            keys, with_matrix(leading_axes(shape), shape.back(), shape[shape.size() - 2]));
    }

    /// An operand of an operation of shape `within`, with the leading axes [batch, heads].
    OpId by_heads(OpId id, const Shape& within, const Shape& leading) {
        const Shape shape = at_rank(graph_[id].shape, 2);
        const OpId whole = graph_.expand(id, with_matrix(leading_axes(within), 1, 1));
        return graph_.reshape(whole, with_matrix(leading, shape[shape.size() - 2], shape.back()));
    }

    /// Keys or values with each of their own heads once, where groups of queries share them.
    OpId unrepeated(OpId id) {
        const Shape& shape = graph_[id].shape;
        const Op& repeat = graph_[before_regrouping(id)];
        if (repeat.kind != OpKind::expand || repeat.shape.size() < 3) return id;
        Shape once = repeat.shape;
        const Count group = std::exchange(once[once.size() - 3], 1);
        if (at_rank(graph_[repeat.inputs[0]].shape, once.size()) != once || shape[1] % group != 0)
            return id;
        return graph_.reshape(repeat.inputs[0], {shape[0], shape[1] / group, shape[2], shape[3]});
    }

    Mask mask_of(const Scores& scores, const Shape& leading, Count queries) {
        std::optional<OpId> sum;
        for (const auto& [mask, within] : scores.masks) {
            const Shape shape = at_rank(graph_[mask].shape, 4);
            const bool placed =
                leading_axes(within) == leading || elements_in(leading_axes(shape)) == 1;
            const OpId term = placed ? graph_.reshape(mask, {shape.end() - 4, shape.end()})
                                     : by_heads(mask, within, leading);
            sum = sum ? graph_.binary("add", *sum, term) : term;
        }
        if (!sum) return {};
        const OpId mask = graph_.expand(*sum, {graph_[scores.product].shape.back()});
        const auto [known, fresh] = masks_.try_emplace({mask, queries});
        if (fresh) known->second = simplified(mask, queries);
        return known->second;
    }

    /// Exporters write a whole mask where nothing is hidden, or only later tokens are.
    Mask simplified(OpId mask, Count queries) {
        constexpr Count kMostInspected = Count{1} << 25;
        const Op& op = graph_[mask];
        if (!op.known || op.elements() > kMostInspected) return {mask};
        const Values& values = *graph_.values(mask);
        const Count rows = op.shape[2];
        const Count keys = op.shape[3];
        bool empty = true;
        bool causal = rows == queries && keys >= queries;
        bool rows_alike = true;
        for (Count row = 0; row < std::ssize(values) / keys; ++row) {
            const Count last_seen = row % rows + keys - rows;
            const Count first_row = row - row % rows;
            for (Count key = 0; key < keys; ++key) {
                const double value = values[row * keys + key];
                empty = empty && value == 0;
                causal = causal && (key <= last_seen ? value == 0 : value <= kHidden);
                rows_alike = rows_alike && value == values[first_row * keys + key];
            }
        }
        if (empty || causal) return {std::nullopt, !empty};
        return {rows_alike ? graph_.slice(mask, 2, 0, 1) : mask};
    }

    Rewriter& rewriter_;
    Graph& graph_;
    std::map<std::pair<OpId, Count>, Mask> masks_;
};

}  // namespace

void recognise_attention(Imported& imported) {
    Rewriter rewriter(imported);
    AttentionMatcher matcher(rewriter);
    rewriter.apply([&](OpId id) { return matcher.match(id); });
}

}  // namespace tpusim::onnx
