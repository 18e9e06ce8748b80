// Reductions and normalisations. A norm is written out in its parts, and recognised later with
// those that a file spells out itself.

#include <algorithm>

#include "isa/base/error.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/node_reader.hpp"

namespace tpusim::onnx {
namespace {

constexpr double kUsualEpsilon = 1e-5;

using Reducer = std::function<OpId(Graph&, OpId, const Shape& axes)>;

Translation reduction(const Reducer& reducer) {
    return [reducer](NodeReader& node) {
        Shape axes = node.list("axes", 1).value_or(Shape{});
        if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0)
            axes = axes_in_order(node.rank());
        Shape shape = node.shape();
        for (Count& axis : axes) {
            axis = axis_within(axis, node.rank());
            if (shape[axis] == 0) throw UnsupportedUse("of an empty tensor");
            shape[axis] = -1;
        }
        std::erase(shape, -1);
        const OpId result = reducer(node.graph, node.input(), axes);
        node.give(node.integer("keepdims", 1) != 0 ? result : node.graph.reshape(result, shape));
    };
}

OpId sum_of_squares(Graph& graph, OpId x, const Shape& axes) {
    return graph.reduce("sum", graph.with_scalar("pow", x, 2), axes);
}

OpId length_of(Graph& graph, OpId x, const Shape& axes) {
    return graph.unary("sqrt", sum_of_squares(graph, x, axes));
}

OpId sum_of_sizes(Graph& graph, OpId x, const Shape& axes) {
    return graph.reduce("sum", graph.unary("abs", x), axes);
}

OpId log_sum_exp(Graph& graph, OpId x, const Shape& axes) {
    const OpId top = graph.reduce("max", x, axes);
    const OpId sum = graph.reduce("sum", graph.unary("exp", graph.binary("sub", x, top)), axes);
    return graph.binary("add", graph.unary("log", sum), top);
}

/// With the axes from `axis` on as one.
OpId flattened_from(Graph& graph, OpId x, Count axis) {
    Shape shape = graph[x].shape;
    const Count rest = elements_in({shape.begin() + axis, shape.end()});
    shape.resize(axis);
    shape.push_back(rest);
    return graph.reshape(x, shape);
}

void read_softmax(NodeReader& node) {
    Graph& graph = node.graph;
    const Count axis = node.axis(node.opset < 13 ? 1 : -1);
    const OpId x = node.opset < 13 ? flattened_from(graph, node.input(), axis) : node.input();
    OpId result = 0;
    if (node.type() == "Softmax") {
        result = graph.add({OpKind::softmax, "softmax", {x}, graph[x].shape, Element::real, axis});
    } else {
        const OpId lowered = graph.binary("sub", x, graph.reduce("max", x, {axis}));
        const OpId sum = graph.reduce("sum", graph.unary("exp", lowered), {axis});
        result = graph.binary("sub", lowered, graph.unary("log", sum));
    }
    node.give(graph.reshape(result, node.shape()));
}

/// Over the axes from `axis` on, which become one.
OpId standardised(NodeReader& node, OpId x, Count axis, bool centres) {
    Graph& graph = node.graph;
    x = flattened_from(graph, x, axis);
    if (centres) x = graph.binary("sub", x, graph.reduce("mean", x, {axis}));
    const OpId variance = graph.reduce("mean", graph.with_scalar("pow", x, 2), {axis});
    const OpId raised = graph.with_scalar("add", variance, node.real("epsilon", kUsualEpsilon));
    return graph.binary("div", x, graph.unary("sqrt", raised));
}

/// Times input `first`, plus the next one where there is one.
OpId weighted(NodeReader& node, OpId x, std::size_t first,
              const std::function<OpId(OpId)>& placed) {
    Graph& graph = node.graph;
    x = graph.binary("mul", x, placed(graph.as_weight(node.input(first))));
    return node.has(first + 1)
               ? graph.binary("add", x, placed(graph.as_weight(node.input(first + 1))))
               : x;
}

void read_layer_norm(NodeReader& node) {
    Graph& graph = node.graph;
    const Count axis = node.axis(-1);
    const OpId x = standardised(node, node.input(), axis, node.type() == "LayerNormalization");
    const auto placed = [&](OpId weight) {
        const OpId whole = graph.expand(weight, {node.shape().begin() + axis, node.shape().end()});
        return flattened_from(graph, whole, std::ssize(graph[whole].shape) - (node.rank() - axis));
    };
    node.give(graph.reshape(weighted(node, x, 1, placed), node.shape()));
}

/// A vector, as a value for each channel of the first input.
OpId by_channel(NodeReader& node, OpId vector) {
    Shape shape(node.rank() - 1, 1);
    shape.front() = node.graph[vector].elements();
    return node.graph.reshape(vector, shape);
}

void read_group_norm(NodeReader& node) {
    Graph& graph = node.graph;
    node.require_rank(2);
    const Shape& shape = node.shape();
    const Count groups = node.integer("num_groups", shape[1]);
    if (groups < 1 || shape[1] % groups != 0)
        refuse("{} groups do not divide {} channels", groups, shape[1]);
    const Count rest = elements_in({shape.begin() + 1, shape.end()}) / groups;
    const OpId x =
        standardised(node, graph.reshape(node.input(), {shape[0], groups, rest}), 2, true);
    // Until opset 21 it had a weight for each group.
    if (graph[node.input(1)].elements() != shape[1]) {
        const auto placed = [&](OpId weight) { return graph.reshape(weight, {groups, 1}); };
        return node.give(graph.reshape(weighted(node, x, 1, placed), shape));
    }
    node.give(weighted(node, graph.reshape(x, shape), 1,
                       [&](OpId weight) { return by_channel(node, weight); }));
}

void read_batch_norm(NodeReader& node) {
    Graph& graph = node.graph;
    if (node.integer("training_mode", 0) != 0) throw UnsupportedUse("in training");
    if (node.integer("spatial", 1) == 0) throw UnsupportedUse("with a value for each pixel");
    node.require_rank(2);
    const auto parameter = [&](std::size_t i) {
        return graph.reshape(graph.as_weight(node.input(i)), {node.shape()[1]});
    };
    const OpId raised = graph.with_scalar("add", parameter(4), node.real("epsilon", kUsualEpsilon));
    const OpId scale = graph.binary("div", parameter(1), graph.unary("sqrt", raised));
    const OpId offset = graph.binary("sub", parameter(2), graph.binary("mul", parameter(3), scale));
    node.give(graph.add({OpKind::channel_scale,
                         "batch_norm",
                         {node.input(), scale, offset},
                         node.shape(),
                         Element::real,
                         1}));
}

}  // namespace

void add_norm_operators(Translations& table) {
    for (const auto& named : std::map<std::string, std::string>{{"ReduceSum", "sum"},
                                                                {"ReduceMean", "mean"},
                                                                {"ReduceMax", "max"},
                                                                {"ReduceMin", "min"},
                                                                {"ReduceProd", "mul"}}) {
        table[named.first] =
            reduction([function = named.second](Graph& graph, OpId x, const Shape& axes) {
                return graph.reduce(function, x, axes);
            });
    }
    table["ReduceL1"] = reduction(sum_of_sizes);
    table["ReduceL2"] = reduction(length_of);
    table["ReduceSumSquare"] = reduction(sum_of_squares);
    table["ReduceLogSumExp"] = reduction(log_sum_exp);
    table["ReduceLogSum"] = reduction([](Graph& graph, OpId x, const Shape& axes) {
        return graph.unary("log", graph.reduce("sum", x, axes));
    });
    table["LpNormalization"] = [](NodeReader& node) {
        const Reducer size = node.integer("p", 2) == 1 ? sum_of_sizes : length_of;
        node.give(node.graph.binary("div", node.input(),
                                    size(node.graph, node.input(), {node.axis(-1)})));
    };
    table["Softmax"] = table["LogSoftmax"] = read_softmax;
    table["LayerNormalization"] = table["RMSNormalization"] = read_layer_norm;
    table["SimplifiedLayerNormalization"] = read_layer_norm;
    table["InstanceNormalization"] = table["GroupNormalization"] = read_group_norm;
    table["BatchNormalization"] = read_batch_norm;
}

}  // namespace tpusim::onnx
