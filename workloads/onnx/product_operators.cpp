#include <algorithm>
#include <array>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/node_reader.hpp"

namespace tpusim::onnx {
namespace {

OpId counted_product(NodeReader& node, OpId a, OpId b) {
    Graph& graph = node.graph;
    const OpId product = graph.matmul(a, b);
    node.macs =
        checked_add(node.macs, checked_mul(graph[product].elements(), graph[a].shape.back()));
    return product;
}

void read_matmul(NodeReader& node) {
    Graph& graph = node.graph;
    node.require_rank(1, 0);
    node.require_rank(1, 1);
    const OpId a = graph.reshape(node.input(0), at_rank(node.shape(0), 2));
    const OpId b =
        node.rank(1) > 1 ? node.input(1) : graph.reshape(node.input(1), {node.shape(1)[0], 1});
    const OpId product = counted_product(node, a, b);
    Shape shape = graph[product].shape;
    if (node.rank(0) == 1) shape.erase(shape.end() - 2);
    if (node.rank(1) == 1) shape.pop_back();
    node.give(graph.reshape(product, shape));
}

void read_gemm(NodeReader& node) {
    Graph& graph = node.graph;
    const auto operand = [&](std::size_t i, const char* transposed) {
        node.require_rank(2, i);
        OpId matrix = node.input(i);
        if (node.integer(transposed, 0) != 0) return graph.transpose(matrix, {1, 0});
        return matrix;
    };
    OpId a = operand(0, "transA");
    const OpId b = operand(1, "transB");
    // Converters from Caffe leave an image unflattened.
    if (const Shape& shape = graph[a].shape;
        shape.size() > 2 && shape.back() != graph[b].shape.front()) {
        a = graph.reshape(a, {shape.front(), elements_in({shape.begin() + 1, shape.end()})});
    }
    OpId result = graph.with_scalar("mul", counted_product(node, a, b), node.real("alpha", 1));
    if (const double beta = node.real("beta", 1); node.has(2) && beta != 0) {
        const OpId bias = graph.as_weight(node.input(2));
        result =
            graph.binary("add", result, beta == 1 ? bias : graph.with_scalar("mul", bias, beta));
    }
    node.give(result);
}

/// An operand of an Einsum, with a letter for each axis.
struct Subscripted {
    OpId op = 0;
    std::string letters;

    [[nodiscard]] bool has(char letter) const { return letters.find(letter) != std::string::npos; }

    /// With its axes in this order, and the others summed away.
    [[nodiscard]] OpId arranged(Graph& graph, const std::string& order) const {
        Shape perm;
        for (const char letter : order) {
            if (!has(letter)) refuse("its result has an axis that no operand has");
            perm.push_back(static_cast<Count>(letters.find(letter)));
        }
        const Shape shape = permuted(graph[op].shape, perm);
        Shape summed;
        for (Count axis = 0; axis < std::ssize(letters); ++axis) {
            if (std::ranges::count(perm, axis) == 0) summed.push_back(axis);
        }
        perm.insert(perm.end(), summed.begin(), summed.end());
        return graph.reshape(graph.transpose(graph.reduce("sum", op, summed), perm), shape);
    }
};

/// Digits stand for the axes of an ellipsis, counted from its end.
std::string without_ellipsis(std::string letters, Count axes) {
    const std::string digits = "9876543210";
    const std::size_t at = letters.find("...");
    if (at == std::string::npos || axes < 0 || axes > std::ssize(digits)) return letters;
    return letters.replace(at, 3, digits.substr(digits.size() - axes));
}

/// Sums over the letters that both have, but for those that are `kept`.
Subscripted contracted(NodeReader& node, const Subscripted& a, const Subscripted& b,
                       const std::string& kept) {
    Graph& graph = node.graph;
    std::string batch;
    std::string rows;
    std::string columns;
    std::string terms;
    const auto keeps = [&](char letter) { return kept.find(letter) != std::string::npos; };
    for (const char letter : a.letters) {
        if (b.has(letter)) (keeps(letter) ? batch : terms) += letter;
        if (!b.has(letter) && keeps(letter)) rows += letter;
    }
    std::ranges::copy_if(b.letters, std::back_inserter(columns),
                         [&](char letter) { return !a.has(letter) && keeps(letter); });
    const auto sizes_of = [&](const Subscripted& operand, const std::string& letters) {
        Shape sizes;
        for (const char letter : letters)
            sizes.push_back(graph[operand.op].shape[operand.letters.find(letter)]);
        return sizes;
    };
    const auto matrices = [&](const Subscripted& operand, const std::string& first,
                              const std::string& second) {
        Shape shape = sizes_of(operand, batch);
        shape.insert(shape.end(), {elements_in(sizes_of(operand, first)),
                                   elements_in(sizes_of(operand, second))});
        return graph.reshape(operand.arranged(graph, batch + first + second), shape);
    };
    const OpId left = matrices(a, rows, terms);
    const OpId right = matrices(b, terms, columns);
    const OpId product =
        terms.empty() ? graph.binary("mul", left, right) : counted_product(node, left, right);
    Shape shape(graph[product].shape.begin(), graph[product].shape.end() - 2);
    std::ranges::copy(sizes_of(a, rows), std::back_inserter(shape));
    std::ranges::copy(sizes_of(b, columns), std::back_inserter(shape));
    return {graph.reshape(product, shape), batch + rows + columns};
}

void read_einsum(NodeReader& node) {
    std::string equation = node.text("equation", "");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    std::vector<Subscripted> operands;
    std::string all;
    Count spread = 0;
    for (const std::string_view term : split(std::string_view(equation).substr(0, arrow), ',')) {
        const Count axes = node.rank(operands.size()) + 3 - std::ssize(term);
        const std::string letters = without_ellipsis(std::string(term), axes);
        if (letters != term) spread = std::max(spread, axes);
        if (std::ssize(letters) != node.rank(operands.size()))
            refuse("its equation does not suit its operands");
        if (std::ranges::any_of(letters,
                                [&](char each) { return std::ranges::count(letters, each) > 1; })) {
            throw UnsupportedUse("of a diagonal");
        }
        operands.push_back({node.input(operands.size()), letters});
        all += letters;
    }
    std::string result = "...";
    for (char letter = 'A'; letter <= 'z'; ++letter) {
        if (std::ranges::count(all, letter) == 1) result += letter;
    }
    result =
        without_ellipsis(arrow == std::string::npos ? result : equation.substr(arrow + 2), spread);
    Subscripted product = operands.at(0);
    for (std::size_t i = 1; i < operands.size(); ++i) {
        std::string kept = result;
        for (std::size_t later = i + 1; later < operands.size(); ++later)
            kept += operands[later].letters;
        product = contracted(node, product, operands[i], kept);
    }
    node.give(product.arranged(node.graph, result));
}

/// As [batch, heads, tokens, size].
OpId by_heads(NodeReader& node, std::size_t i, const char* heads_attribute) {
    if (node.rank(i) == 4) return node.input(i);
    const Count heads = node.integer(heads_attribute);
    if (node.rank(i) != 3 || heads < 1)
        refuse("its input {} needs 4 axes, or 3 and a number of heads", i + 1);
    const Shape& shape = node.shape(i);
    const OpId apart =
        node.graph.reshape(node.input(i), {shape[0], shape[1], heads, shape[2] / heads});
    return node.graph.transpose(apart, {0, 2, 1, 3});
}

/// With the rank of the node's first input.
OpId like_first_input(NodeReader& node, OpId x) {
    if (node.rank() == 4) return x;
    const Shape& shape = node.graph[x].shape;
    return node.graph.reshape(node.graph.transpose(x, {0, 2, 1, 3}),
                              {shape[0], shape[2], shape[1] * shape[3]});
}

/// In its parts, which are recognised later.
void read_attention(NodeReader& node) {
    Graph& graph = node.graph;
    if (node.has(6) || node.real("softcap", 0) != 0)
        throw UnsupportedUse("with a soft cap or lengths of keys");
    const OpId q = by_heads(node, 0, "q_num_heads");
    const Shape& sizes = graph[q].shape;
    std::array held = {by_heads(node, 1, "kv_num_heads"), by_heads(node, 2, "kv_num_heads")};
    std::array shared = held;
    for (const std::size_t i : {0, 1}) {
        if (node.has(4 + i)) {
            node.require_rank(4, 4 + i);
            held[i] = graph.concat({node.input(4 + i), held[i]}, 2);
        }
        const Shape& own = graph[held[i]].shape;
        const OpId apart = graph.reshape(held[i], {own[0], own[1], 1, own[2], own[3]});
        const OpId repeated = graph.expand(apart, {sizes[1] / std::max<Count>(own[1], 1), 1, 1});
        shared[i] = graph.reshape(repeated, {own[0], sizes[1], own[2], own[3]});
    }
    OpId scores = counted_product(node, q, graph.transpose(shared[0], {0, 1, 3, 2}));
    scores = graph.with_scalar("mul", scores,
                               node.real("scale", 1 / std::sqrt(static_cast<double>(sizes[3]))));
    const OpId hidden = graph.scalar(-std::numeric_limits<double>::infinity());
    if (node.has(3)) {
        scores = graph[node.input(3)].element == Element::boolean
                     ? graph.where(node.input(3), scores, hidden)
                     : graph.binary("add", scores, node.input(3));
    }
    if (node.integer("is_causal", 0) != 0) {
        const Count past = node.has(4) ? node.shape(4)[2] : 0;
        const OpId seen =
            triangle(graph, sizes[2], graph[held[0]].shape[2], static_cast<double>(past), false);
        scores = graph.where(seen, scores, hidden);
    }
    if (graph[scores].shape.size() != 4) refuse("its mask has over 4 axes");
    const OpId weights =
        graph.add({OpKind::softmax, "softmax", {scores}, graph[scores].shape, Element::real, 3});
    node.outputs = {like_first_input(node, counted_product(node, weights, shared[1])), held[0],
                    held[1]};
}

void read_rotary(NodeReader& node) {
    Graph& graph = node.graph;
    const OpId x = by_heads(node, 0, "num_heads");
    const Count size = graph[x].shape[3];
    if (node.integer("interleaved", 0) != 0) throw UnsupportedUse("with interleaved pairs");
    const Count stated = node.integer("rotary_embedding_dim", 0);
    const Count half = (stated == 0 ? size : stated) / 2;
    const auto table = [&](std::size_t i) {
        node.require_rank(2, i);
        const OpId rows =
            node.has(3) ? graph.gather(node.input(i), node.input(3), 0) : node.input(i);
        const OpId placed = graph.reshape(rows, {graph[rows].shape[0], 1, graph[x].shape[2], half});
        return graph.concat({placed, placed}, 3);
    };
    const OpId second = graph.with_scalar("mul", graph.slice(x, 3, half, half), -1);
    const OpId swapped = graph.concat({second, graph.slice(x, 3, 0, half)}, 3);
    const OpId turned =
        graph.binary("add", graph.binary("mul", graph.slice(x, 3, 0, 2 * half), table(1)),
                     graph.binary("mul", swapped, table(2)));
    node.give(like_first_input(
        node, graph.concat({turned, graph.slice(x, 3, 2 * half, size - 2 * half)}, 3)));
}

}  // namespace

void add_product_operators(Translations& table) {
    table["MatMul"] = read_matmul;
    table["MatMulInteger"] = [](NodeReader& node) {
        node.subtract_zero_point(0, 2, node.rank() > 1 ? -2 : 0);
        node.subtract_zero_point(1, 3, -1);
        read_matmul(node);
    };
    table["Gemm"] = read_gemm;
    table["Einsum"] = read_einsum;
    table["Attention"] = read_attention;
    table["RotaryEmbedding"] = read_rotary;
}

}  // namespace tpusim::onnx
