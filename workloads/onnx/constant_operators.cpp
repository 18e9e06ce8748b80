// Operators that make sizes and indices. Their results are worked out as they are read.

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/node_reader.hpp"

namespace tpusim::onnx {
namespace {

OpId integer_list(Graph& graph, const Shape& shape, const Shape& numbers) {
    Values values;
    for (const Count number : numbers) values.push_back(static_cast<double>(number));
    return graph.literal(shape, std::move(values), Element::integer);
}

void read_constant(NodeReader& node) {
    Graph& graph = node.graph;
    if (const Attribute* value = node.attribute("value"); value != nullptr && value->array) {
        const Array& array = *value->array;
        if (array.element == Element::other) throw UnsupportedUse("of this type");
        // Equal numbers become one operation, and so do the like expressions of them.
        if (array.shape.empty() && array.load)
            return node.give(graph.scalar(array.load().front(), array.element));
        return node.give(graph.source("", array, Origin::constant));
    }
    if (node.attribute("value_float") != nullptr)
        return node.give(graph.scalar(node.real("value_float", 0)));
    if (node.attribute("value_int") != nullptr)
        return node.give(integer_list(graph, {}, {node.integer("value_int")}));
    if (const Attribute* list = node.attribute("value_floats")) {
        return node.give(graph.literal({std::ssize(list->reals)}, list->reals));
    }
    const Attribute* list = node.attribute("value_ints");
    if (list == nullptr) throw UnsupportedUse("of this type");
    node.give(integer_list(graph, {std::ssize(list->integers)}, list->integers));
}

void read_constant_of_shape(NodeReader& node) {
    Graph& graph = node.graph;
    OpId value = graph.scalar(0);
    if (const Attribute* given = node.attribute("value"); given != nullptr && given->array) {
        const Array& array = *given->array;
        if (elements_in(array.shape) != 1 || !array.load) refuse("its value must be one number");
        // A file without weights gives each layer's so. Like scalars would be merged, and with them
        // all the weights of one shape.
        value = graph.literal({}, array.load(), array.element);
    }
    node.give(graph.expand(value, node.sizes(0)));
}

void read_shape(NodeReader& node) {
    const auto place = [&](Count at) {
        return std::clamp<Count>(at < 0 ? at + node.rank() : at, 0, node.rank());
    };
    const Count first = place(node.integer("start", 0));
    const Count last = std::max(first, place(node.integer("end", node.rank())));
    node.give(integer_list(node.graph, {last - first},
                           {node.shape().begin() + first, node.shape().begin() + last}));
}

void read_range(NodeReader& node) {
    const double start = node.number(0);
    const double step = node.number(2);
    if (step == 0) refuse("its step is 0");
    const Count count =
        std::max<Count>(whole_number(std::ceil((node.number(1) - start) / step)), 0);
    node.graph.spend(count);
    Values values(count);
    for (Count i = 0; i < count; ++i) values[i] = start + static_cast<double>(i) * step;
    node.give(node.graph.literal({count}, std::move(values), node.graph[node.input()].element));
}

void read_cumulative_sum(NodeReader& node) {
    const Count axis = axis_within(whole_number(node.number(1)), node.rank());
    const Count size = node.shape()[axis];
    const Count stride = row_major_strides(node.shape())[axis];
    const bool reverse = node.integer("reverse", 0) != 0;
    const bool exclusive = node.integer("exclusive", 0) != 0;
    const Values& from = node.values(0);
    node.graph.spend(std::ssize(from));
    Values sums(from.size());
    for (Count i = 0; i < std::ssize(from); ++i) {
        const Count at = reverse ? std::ssize(from) - 1 - i : i;
        const Count before = reverse ? at + stride : at - stride;
        if (i / stride % size > 0) sums[at] = sums[before] + (exclusive ? from[before] : 0);
        if (!exclusive) sums[at] += from[at];
    }
    node.give(node.graph.literal(node.shape(), std::move(sums), node.graph[node.input()].element,
                                 {node.input()}));
}

/// Elements of the first input, in rows of `run`, at indices that follow from the second.
void give_rows(NodeReader& node, const Values& rows, Count run, const Shape& shape) {
    Graph& graph = node.graph;
    const OpId table =
        graph.reshape(node.input(), {elements_in(node.shape()) / std::max<Count>(run, 1), run});
    const OpId indices = graph.literal({std::ssize(rows)}, rows, Element::integer, {node.input(1)});
    node.give(graph.reshape(graph.gather(table, indices, 0), shape));
}

void read_gather_elements(NodeReader& node) {
    const Count axis = node.axis(0);
    const Shape& sizes = node.shape(1);
    if (node.rank(1) != node.rank()) refuse("its indices must have as many axes as its data");
    const Op data = node.graph[node.input()];
    const Op indices = node.graph[node.input(1)];
    if (!indices.known && std::max(data.origin, indices.origin) == Origin::constant) {
        // In a file without weights, a look-up among them is one more such weight.
        return node.give(
            node.graph.source("", {.shape = sizes, .element = data.element}, Origin::constant));
    }
    const Shape strides = row_major_strides(node.shape());
    Values places = node.values(1);
    node.graph.spend(std::ssize(places));
    for (Count i = 0; i < std::ssize(places); ++i) {
        Count at = 0;
        Count rest = i;
        for (Count each = node.rank(); each-- > 0; rest /= sizes[each]) {
            const double index = each == axis ? places[i] : static_cast<double>(rest % sizes[each]);
            at += index_within(index, node.shape()[each]) * strides[each];
        }
        places[i] = static_cast<double>(at);
    }
    give_rows(node, places, 1, sizes);
}

/// The rows of the first input that the second's tuples name, and the shape of them all.
struct IndexedRows {
    Values rows;
    Count run = 1;
    Shape shape;

    IndexedRows(NodeReader& node, Count batch_axes) {
        node.require_rank(1, 1);
        const Shape& whole = node.shape();
        const Count depth = node.shape(1).back();
        if (depth < 1 || batch_axes < 0 || batch_axes >= node.rank(1) ||
            batch_axes + depth > node.rank() ||
            !std::equal(whole.begin(), whole.begin() + batch_axes, node.shape(1).begin())) {
            refuse("its indices do not suit its data");
        }
        const Shape rest(whole.begin() + batch_axes + depth, whole.end());
        run = elements_in(rest);
        shape.assign(node.shape(1).begin(), node.shape(1).end() - 1);
        shape.insert(shape.end(), rest.begin(), rest.end());
        const Values& indices = node.values(1);
        node.graph.spend(std::ssize(indices));
        const Count in_batch =
            elements_in({node.shape(1).begin() + batch_axes, node.shape(1).end()});
        for (Count first = 0; first < std::ssize(indices); first += depth) {
            Count row = first / in_batch;
            for (Count i = 0; i < depth; ++i) {
                row = row * whole[batch_axes + i] +
                      index_within(indices[first + i], whole[batch_axes + i]);
            }
            rows.push_back(static_cast<double>(row));
        }
    }
};

void read_scatter(NodeReader& node) {
    if (node.text("reduction", "none") != "none") throw UnsupportedUse("with a reduction");
    const IndexedRows indexed(node, 0);
    if (indexed.shape != node.shape(2)) refuse("its updates do not suit its indices");
    Values values = node.values(0);
    node.graph.spend(std::ssize(values));
    const Values& updates = node.values(2);
    for (Count i = 0; i < std::ssize(indexed.rows); ++i) {
        std::copy_n(updates.begin() + i * indexed.run, indexed.run,
                    values.begin() + whole_number(indexed.rows[i]) * indexed.run);
    }
    node.give(node.graph.literal(node.shape(), std::move(values), node.graph[node.input()].element,
                                 {node.input(0), node.input(1), node.input(2)}));
}

void read_non_zero(NodeReader& node) {
    const Values& from = node.given_values(0);
    const Shape strides = row_major_strides(node.shape());
    node.graph.spend(std::ssize(from) * node.rank());
    Shape indices;
    for (Count axis = 0; axis < node.rank(); ++axis) {
        for (Count i = 0; i < std::ssize(from); ++i) {
            if (from[i] != 0) indices.push_back(i / strides[axis] % node.shape()[axis]);
        }
    }
    const Count found = std::ssize(from) - std::ranges::count(from, 0.0);
    node.give(integer_list(node.graph, {node.rank(), found}, indices));
}

}  // namespace

void add_constant_operators(Translations& table) {
    table["Constant"] = read_constant;
    table["ConstantOfShape"] = read_constant_of_shape;
    table["Shape"] = read_shape;
    table["Size"] = [](NodeReader& node) {
        node.give(integer_list(node.graph, {}, {elements_in(node.shape())}));
    };
    table["Range"] = read_range;
    table["CumSum"] = read_cumulative_sum;
    table["GatherElements"] = read_gather_elements;
    table["GatherND"] = [](NodeReader& node) {
        const IndexedRows indexed(node, node.integer("batch_dims", 0));
        give_rows(node, indexed.rows, indexed.run, indexed.shape);
    };
    table["ScatterND"] = read_scatter;
    table["NonZero"] = read_non_zero;
}

}  // namespace tpusim::onnx
