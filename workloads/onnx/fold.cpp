#include <algorithm>

#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/rewrite.hpp"

namespace tpusim::onnx {
namespace {

constexpr std::size_t kWeight = 1;
constexpr std::size_t kBias = 2;

class Folder {
public:
    explicit Folder(Rewriter& rewriter) : rewriter_(rewriter), graph_(rewriter.graph) {}

    std::optional<OpId> fold(OpId id) {
        const Op& op = graph_[id];
        switch (op.kind) {
            case OpKind::matmul: return as_linear(op);
            case OpKind::conv: return with_padding(op);
            case OpKind::channel_scale: return fold_batch_norm(op);
            case OpKind::binary: return fold_binary(op);
            default: return std::nullopt;
        }
    }

private:
    std::optional<OpId> as_linear(const Op& product) {
        const Op& b = graph_[product.inputs[1]];
        const Count n = b.shape.back();
        const Count k = b.shape[b.shape.size() - 2];
        if (!b.on_host() || b.elements() != n * k) return std::nullopt;
        const OpId x = graph_.reshape(
            product.inputs[0], at_rank(graph_[product.inputs[0]].shape, product.shape.size()));
        const OpId weight = graph_.transpose(graph_.reshape(product.inputs[1], {k, n}), {1, 0});
        return graph_.add({OpKind::linear,
                           "linear",
                           {x, weight},
                           product.shape,
                           Element::real,
                           std::ssize(product.shape) - 1});
    }

    std::optional<OpId> with_padding(Op conv) {
        const Op& pad = graph_[conv.inputs[0]];
        if (conv.function != "conv" || pad.kind != OpKind::pad ||
            !std::equal(pad.shape.begin(), pad.shape.begin() + 2,
                        graph_[pad.inputs[0]].shape.begin())) {
            return std::nullopt;
        }
        Shape& pads = conv.lists.at("pads");
        const std::size_t axes = pads.size() / 2;
        for (std::size_t axis = 0; axis < axes; ++axis) {
            pads[axis] += pad.lists.at("before")[axis + 2];
            pads[axes + axis] += pad.lists.at("after")[axis + 2];
        }
        conv.inputs[0] = pad.inputs[0];
        return graph_.add(std::move(conv));
    }

    /// Whether nothing else reads it, and the host has its weight and bias.
    [[nodiscard]] bool takes_folding(OpId id) const {
        const Op& op = graph_[id];
        return op.kind >= OpKind::linear && op.kind <= OpKind::channel_scale &&
               rewriter_.has_one_reader(id) &&
               std::all_of(op.inputs.begin() + kWeight, op.inputs.end(),
                           [&](OpId input) { return graph_[input].on_host(); });
    }

    /// As a vector, where it has a value for each channel of `target`, or one for all.
    std::optional<OpId> by_channel(OpId id, const Op& target) {
        const Op& op = graph_[id];
        if (!op.on_host() || op.origin == Origin::prepared ||
            op.shape.size() > target.shape.size() ||
            at_rank(op.shape, target.shape.size())[target.axis] != op.elements()) {
            return std::nullopt;
        }
        return graph_.expand(graph_.reshape(graph_.as_weight(id), {op.elements()}),
                             {target.shape[target.axis]});
    }

    /// `function` is mul or div.
    void scale(Op& target, const std::string& function, OpId vector) {
        for (std::size_t i = kWeight; i < target.inputs.size(); ++i) {
            Shape shape(graph_[target.inputs[i]].shape.size(), 1);
            shape.front() = graph_[vector].elements();
            OpId factors = graph_.reshape(vector, shape);
            if (i == kWeight && target.function == "conv_transpose") {
                // Its weight is [channels, filters / groups, ...].
                const Count groups = target.dims.at("groups");
                std::copy_n(graph_[target.inputs[i]].shape.begin(), 2, shape.begin());
                factors =
                    graph_.reshape(graph_.expand(graph_.reshape(vector, {groups, 1, shape[1]}),
                                                 {shape[0] / groups, 1}),
                                   shape);
            }
            target.inputs[i] = graph_.binary(function, graph_.as_weight(target.inputs[i]), factors);
        }
    }

    void offset(Op& target, OpId vector) {
        if (target.inputs.size() == kBias) return target.inputs.push_back(vector);
        target.inputs[kBias] = graph_.binary("add", graph_.as_weight(target.inputs[kBias]), vector);
    }

    std::optional<OpId> fold_batch_norm(const Op& norm) {
        Op target = graph_[norm.inputs[0]];
        if (!takes_folding(norm.inputs[0]) || target.axis != norm.axis ||
            target.function == "rmsnorm" || !graph_[norm.inputs[kWeight]].on_host() ||
            !graph_[norm.inputs[kBias]].on_host()) {
            return std::nullopt;
        }
        scale(target, "mul", norm.inputs[kWeight]);
        offset(target, norm.inputs[kBias]);
        return graph_.add(std::move(target));
    }

    std::optional<OpId> fold_binary(const Op& op) {
        const bool scales = op.function == "mul" || op.function == "div";
        const bool commutes = op.function == "mul" || op.function == "add";
        if (!scales && op.function != "add" && op.function != "sub") return std::nullopt;
        for (std::size_t i = 0; i < (commutes ? 2 : 1); ++i) {
            if (!takes_folding(op.inputs[i]) || graph_[op.inputs[i]].shape != op.shape) continue;
            Op target = graph_[op.inputs[i]];
            const OpId other = op.inputs[1 - i];
            // An input that multiplies a product's result may be an activation, and no weight.
            const bool product = target.kind == OpKind::linear || target.kind == OpKind::conv;
            if (scales ? product && graph_[other].origin == Origin::input
                       : target.function == "rmsnorm")
                continue;
            const std::optional<OpId> vector = by_channel(other, target);
            if (!vector) continue;
            if (scales) {
                scale(target, op.function, *vector);
            } else {
                offset(target, commutes ? *vector : graph_.with_scalar("mul", *vector, -1));
            }
            return graph_.add(std::move(target));
        }
        return std::nullopt;
    }

    Rewriter& rewriter_;
    Graph& graph_;
};

}  // namespace

void fold_into_weights(Imported& imported) {
    Rewriter rewriter(imported);
    Folder folder(rewriter);
    rewriter.apply([&](OpId id) { return folder.fold(id); });
}

}  // namespace tpusim::onnx
