// Lists of tensors, in which PyTorch's exporter spells split() and stack().

#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/node_reader.hpp"

namespace tpusim::onnx {
namespace {

const std::vector<OpId>& items_of(const NodeReader& node) {
    if (node.sequence.empty()) throw UnsupportedUse("on such a sequence");
    return node.sequence;
}

Shape part_sizes(NodeReader& node, Count whole) {
    constexpr Count kMostParts = 1 << 16;
    if (node.has(1) && node.rank(1) > 0) return node.sizes(1);
    const Count size = node.has(1) ? whole_number(node.number(1)) : 1;
    if (size < 1) refuse("it splits into parts of {}; they must be 1 or more", size);
    if (whole / size > kMostParts) throw UnsupportedUse("into so many parts");
    Shape sizes;
    for (Count left = whole; left > 0; left -= size) sizes.push_back(std::min(size, left));
    return sizes;
}

void read_split_to_sequence(NodeReader& node) {
    const Count axis = node.axis(0);
    const Count whole = node.shape()[axis];
    const Shape sizes = part_sizes(node, whole);
    if (sizes.empty()) throw UnsupportedUse("of an empty tensor");
    if (std::ranges::min(sizes) < 0 ||
        std::accumulate(sizes.begin(), sizes.end(), Count{0}, checked_add) != whole) {
        refuse("parts of {} do not make up an axis of {}", excerpt(shape_text(sizes)), whole);
    }
    Shape squeezed = node.shape();
    squeezed.erase(squeezed.begin() + axis);
    const bool keeps_axis = node.has(1) || node.integer("keepdims", 1) != 0;
    Count start = 0;
    for (const Count size : sizes) {
        const OpId part = node.graph.slice(node.input(), axis, start, size);
        node.output_sequence.push_back(keeps_axis ? part : node.graph.reshape(part, squeezed));
        start += size;
    }
}

void read_concat_from_sequence(NodeReader& node) {
    Graph& graph = node.graph;
    std::vector<OpId> parts = items_of(node);
    const bool stacks = node.integer("new_axis", 0) != 0;
    const Count rank = node.rank();
    const Count axis = axis_within(node.integer("axis"), rank + (stacks ? 1 : 0));
    for (OpId& part : parts) {
        Shape shape = graph[part].shape;
        if (std::ssize(shape) != rank) refuse("its tensors must have as many axes as each other");
        if (stacks) shape.insert(shape.begin() + axis, 1);
        part = graph.reshape(part, shape);
    }
    node.give(graph.concat(parts, axis));
}

}  // namespace

void add_sequence_operators(Translations& table) {
    table["SplitToSequence"] = read_split_to_sequence;
    table["ConcatFromSequence"] = read_concat_from_sequence;
    table["SequenceConstruct"] = [](NodeReader& node) {
        node.output_sequence = {node.input()};
        for (std::size_t i = 1; i < node.input_count(); ++i)
            node.output_sequence.push_back(node.input(i));
    };
    table["SequenceAt"] = [](NodeReader& node) {
        const std::vector<OpId>& items = items_of(node);
        node.give(items[index_within(node.number(1), std::ssize(items))]);
    };
}

}  // namespace tpusim::onnx
