#include "workloads/onnx/rewrite.hpp"

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"

namespace tpusim::onnx {

void Rewriter::apply(const std::function<std::optional<OpId>(OpId)>& rule) {
    const std::vector<OpId> order = graph.in_order(imported_.roots());
    readers_.clear();
    for (const OpId root : imported_.roots()) ++readers_[root];
    for (const OpId id : order) {
        for (const OpId input : graph[id].inputs) ++readers_[input];
    }
    std::map<OpId, OpId> replaced;
    const auto latest = [&](OpId id) { return replaced.contains(id) ? replaced.at(id) : id; };
    for (const OpId id : order) {
        const Op& op = graph[id];
        if (op.on_host()) continue;
        for (std::size_t i = 0; i < op.inputs.size(); ++i)
            graph.redirect(id, i, latest(op.inputs[i]));
        graph.enter(op.name, op.type);
        const std::optional<OpId> better =
            refusing_at([&] { return excerpt(op.name); }, [&] { return rule(id); });
        if (!better || *better == id) continue;
        replaced[id] = *better;
        readers_[*better] += readers_[id];
    }
    for (auto& [name, id] : imported_.outputs) id = latest(id);
    for (OpId& id : imported_.unread) id = latest(id);
}

std::optional<OpId> Rewriter::varying_input(OpId id) {
    const Op& op = graph[id];
    if (op.kind == OpKind::unary) return op.inputs[0];
    for (std::size_t i = 0; op.kind == OpKind::binary && i < 2; ++i) {
        if (graph[op.inputs[i]].shape == op.shape && graph.uniform_value(op.inputs[1 - i]))
            return op.inputs[i];
    }
    return std::nullopt;
}

std::optional<double> Rewriter::value_at(OpId id, OpId root, double value) {
    int steps_left = 32;
    return value_at(id, root, value, steps_left);
}

std::optional<double> Rewriter::value_at(OpId id, OpId root, double value, int& steps_left) {
    if (id == root) return value;
    const Op& op = graph[id];
    if (op.on_host()) return graph.uniform_value(id);
    const bool elementwise = op.kind == OpKind::unary || op.kind == OpKind::binary;
    if (!elementwise || op.element != Element::real || op.shape != graph[root].shape ||
        --steps_left < 0) {
        return std::nullopt;
    }
    const std::optional<double> x = value_at(op.inputs[0], root, value, steps_left);
    if (!x) return std::nullopt;
    if (op.kind == OpKind::unary) return unary_value(op, *x);
    const std::optional<double> z = value_at(op.inputs[1], root, value, steps_left);
    return z ? std::optional(binary_value(op, *x, *z)) : std::nullopt;
}

}  // namespace tpusim::onnx
