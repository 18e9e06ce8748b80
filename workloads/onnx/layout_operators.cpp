#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/node_reader.hpp"

namespace tpusim::onnx {
namespace {

Shape required_list(NodeReader& node, const std::string& name, std::size_t i) {
    const std::optional<Shape> list = node.list(name, i);
    if (!list) refuse("it has no {}; export the model again", name);
    return *list;
}

void read_reshape(NodeReader& node) {
    Shape shape = required_list(node, "shape", 1);
    for (Count axis = 0; axis < std::ssize(shape); ++axis) {
        if (shape[axis] != 0 || node.integer("allowzero", 0) != 0) continue;
        shape[axis] = node.shape()[axis_within(axis, node.rank())];
    }
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        *open = 1;
        *open = elements_in(node.shape()) / std::max<Count>(elements_in(shape), 1);
    }
    node.give(node.graph.reshape(node.input(), shape));
}

void read_flatten(NodeReader& node) {
    const Shape& shape = node.shape();
    const Count axis = node.integer("axis", 1) == node.rank() ? node.rank() : node.axis(1);
    node.give(node.graph.reshape(node.input(), {elements_in({shape.begin(), shape.begin() + axis}),
                                                elements_in({shape.begin() + axis, shape.end()})}));
}

void read_squeeze(NodeReader& node) {
    Shape shape = node.shape();
    const std::optional<Shape> axes = node.list("axes", 1);
    for (const Count axis : axes.value_or(Shape{})) {
        Count& size = shape[axis_within(axis, node.rank())];
        if (size != 1) refuse("axis {} of {} is not of size 1", axis, shape_text(node.shape()));
        size = -1;
    }
    std::erase(shape, axes && !axes->empty() ? -1 : 1);
    node.give(node.graph.reshape(node.input(), shape));
}

void read_unsqueeze(NodeReader& node) {
    const Shape axes = required_list(node, "axes", 1);
    Shape shape(node.shape().size() + axes.size(), -1);
    for (const Count axis : axes) {
        if (std::exchange(shape[axis_within(axis, std::ssize(shape))], 1) == 1) {
            refuse("it names axis {} twice", axis);
        }
    }
    for (const Count size : node.shape()) *std::ranges::find(shape, -1) = size;
    node.give(node.graph.reshape(node.input(), shape));
}

void read_transpose(NodeReader& node) {
    Shape reversed = axes_in_order(node.rank());
    std::ranges::reverse(reversed);
    node.give(node.graph.transpose(node.input(), node.list("perm", 1).value_or(reversed)));
}

void read_slice(NodeReader& node) {
    const Shape starts = required_list(node, "starts", 1);
    const Shape ends = required_list(node, "ends", 2);
    const Shape axes = node.list("axes", 3).value_or(axes_in_order(starts.size()));
    const Shape steps = node.list("steps", 4).value_or(Shape(starts.size(), 1));
    if (ends.size() != starts.size() || axes.size() != starts.size() ||
        steps.size() != starts.size() || std::ranges::count(steps, 0) > 0) {
        refuse("its starts, ends, axes and steps must be as many, and no step may be 0");
    }
    OpId x = node.input();
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const Count axis = axis_within(axes[i], node.rank());
        const Count size = node.graph[x].shape[axis];
        const Count back = steps[i] < 0 ? 1 : 0;
        const auto place = [&](Count at, Count least) {
            return std::min(std::max(at < 0 ? at + size : at, least), size - back);
        };
        const Count start = place(starts[i], 0);
        const Count span = (place(ends[i], -back) - start) * (1 - 2 * back);
        x = node.graph.slice(x, axis, start, ceil_div(std::max<Count>(span, 0), std::abs(steps[i])),
                             steps[i]);
    }
    node.give(x);
}

void read_split(NodeReader& node) {
    const Count axis = node.axis(0);
    const Count whole = node.shape()[axis];
    Shape sizes = node.list("split", 1).value_or(Shape{});
    const auto parts = static_cast<Count>(node.output_count());
    for (Count left = whole; sizes.size() < node.output_count(); left -= sizes.back()) {
        sizes.push_back(std::min(ceil_div(whole, parts), left));
    }
    if (std::accumulate(sizes.begin(), sizes.end(), Count{0}, checked_add) != whole) {
        refuse("parts of {} do not make up an axis of {}", excerpt(shape_text(sizes)), whole);
    }
    Count start = 0;
    for (const Count size : sizes) {
        node.give(node.graph.slice(node.input(), axis, start, size));
        start += size;
    }
}

void read_concat(NodeReader& node) {
    std::vector<OpId> parts = {node.input()};
    for (std::size_t i = 1; i < node.input_count(); ++i) parts.push_back(node.input(i));
    // PyTorch joins an empty cache of one axis to a tensor of any rank.
    if (parts.size() > 1 && node.shape() == Shape{0}) parts.erase(parts.begin());
    const Count rank = std::ssize(node.graph[parts.front()].shape);
    node.give(node.graph.concat(parts, axis_within(node.integer("axis", 1), rank)));
}

void read_tile(NodeReader& node) {
    Graph& graph = node.graph;
    const Shape repeats = node.sizes(1);
    if (std::ssize(repeats) != node.rank()) refuse("it needs a number of repeats for each axis");
    OpId x = node.input();
    for (Count axis = 0; axis < node.rank(); ++axis) {
        Shape whole = graph[x].shape;
        Shape apart = whole;
        apart.insert(apart.begin() + axis, 1);
        x = graph.reshape(x, apart);
        apart[axis] = repeats[axis];
        whole[axis] = checked_mul(whole[axis], repeats[axis]);
        x = graph.reshape(graph.expand(x, apart), whole);
    }
    node.give(x);
}

/// The index that a position outside an axis copies.
Count padding_source(const std::string& mode, Count at, Count size) {
    if (mode == "edge" || size == 1) return std::clamp<Count>(at, 0, size - 1);
    if (mode == "wrap") return (at % size + size) % size;
    if (mode != "reflect") throw UnsupportedUse("in mode " + excerpt(mode));
    const Count folded = std::abs(at) % (2 * size - 2);
    return folded < size ? folded : 2 * size - 2 - folded;
}

void read_pad(NodeReader& node) {
    Graph& graph = node.graph;
    const Shape pads = required_list(node, node.opset < 2 ? "paddings" : "pads", 1);
    const Shape axes = node.list("axes", 3).value_or(axes_in_order(node.rank()));
    if (pads.size() != 2 * axes.size()) refuse("it needs two pads for each axis");
    const std::string mode = node.text("mode", "constant");
    OpId x = node.input();
    Shape before(node.rank());
    Shape after(node.rank());
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const Count axis = axis_within(axes[i], node.rank());
        const Count cut = std::max<Count>(-pads[i], 0);
        const Count size = graph[x].shape[axis] - cut + std::min<Count>(pads[i + axes.size()], 0);
        x = graph.slice(x, axis, cut, size);
        before[axis] = std::max<Count>(pads[i], 0);
        after[axis] = std::max<Count>(pads[i + axes.size()], 0);
        if (mode == "constant" || before[axis] + after[axis] == 0) continue;
        if (size == 0) refuse("it pads an empty axis with its own values");
        graph.spend(before[axis] + size + after[axis]);
        Values indices;
        for (Count at = -before[axis]; at < size + after[axis]; ++at) {
            indices.push_back(static_cast<double>(padding_source(mode, at, size)));
        }
        x = graph.gather(x, graph.literal({std::ssize(indices)}, indices, Element::integer), axis);
    }
    if (mode != "constant") return node.give(x);
    const double value = node.has(2) ? node.number(2) : node.real("value", 0);
    if (value == 0) return node.give(graph.pad(x, before, after));
    const OpId inside = graph.expand(graph.scalar(1, Element::boolean), graph[x].shape);
    node.give(graph.where(graph.pad(inside, before, after), graph.pad(x, before, after),
                          graph.scalar(value, graph[x].element)));
}

void read_block_move(NodeReader& node) {
    Graph& graph = node.graph;
    const Count block = node.integer("blocksize");
    if (node.rank() != 4 || block < 1)
        refuse("it needs an image of 4 axes, and a block of 1 or more");
    const Count n = node.shape()[0];
    const Count c = node.shape()[1];
    const Count h = node.shape()[2];
    const Count w = node.shape()[3];
    const Count area = checked_mul(block, block);
    const auto move = [&](const Shape& apart, const Shape& perm, const Shape& whole) {
        node.give(graph.reshape(graph.transpose(graph.reshape(node.input(), apart), perm), whole));
    };
    if (node.type() == "SpaceToDepth") {
        return move({n, c, h / block, block, w / block, block}, {0, 3, 5, 1, 2, 4},
                    {n, checked_mul(c, area), h / block, w / block});
    }
    const Shape whole = {n, c / area, checked_mul(h, block), checked_mul(w, block)};
    if (node.text("mode", "DCR") == "DCR") {
        return move({n, block, block, c / area, h, w}, {0, 3, 4, 1, 5, 2}, whole);
    }
    move({n, c / area, block, block, h, w}, {0, 1, 4, 2, 5, 3}, whole);
}

void read_trilu(NodeReader& node) {
    Graph& graph = node.graph;
    node.require_rank(2);
    const OpId kept = triangle(graph, node.shape()[node.rank() - 2], node.shape().back(),
                               node.has(1) ? node.number(1) : 0, node.integer("upper", 1) != 0);
    node.give(graph.where(kept, node.input(), graph.scalar(0, graph[node.input()].element)));
}

}  // namespace

OpId triangle(Graph& graph, Count rows, Count columns, double diagonal, bool upper) {
    const auto counting = [&](const Shape& shape, double first) {
        graph.spend(elements_in(shape));
        Values values(elements_in(shape));
        std::iota(values.begin(), values.end(), first);
        return graph.literal(shape, values, Element::integer);
    };
    const OpId row = counting({rows, 1}, diagonal);
    const OpId column = counting({columns}, 0);
    return upper ? graph.binary("less_equal", row, column)
                 : graph.binary("less_equal", column, row);
}

void add_layout_operators(Translations& table) {
    table["Reshape"] = read_reshape;
    table["Flatten"] = read_flatten;
    table["Squeeze"] = read_squeeze;
    table["Unsqueeze"] = read_unsqueeze;
    table["Transpose"] = read_transpose;
    table["Slice"] = read_slice;
    table["Split"] = read_split;
    table["Concat"] = read_concat;
    table["Tile"] = read_tile;
    table["Pad"] = read_pad;
    table["Trilu"] = read_trilu;
    table["DepthToSpace"] = table["SpaceToDepth"] = read_block_move;
    table["Expand"] = [](NodeReader& node) {
        node.give(node.graph.expand(node.input(), node.sizes(1)));
    };
    table["Gather"] = [](NodeReader& node) {
        if (!node.graph[node.input(1)].on_host()) throw UnsupportedUse("at computed indices");
        node.give(node.graph.gather(node.input(), node.input(1), node.axis(0)));
    };
}

}  // namespace tpusim::onnx
