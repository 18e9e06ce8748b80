#include <cmath>

#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/rewrite.hpp"

namespace tpusim::onnx {
namespace {

class KernelSpeller {
public:
    explicit KernelSpeller(Imported& imported) : imported_(imported), graph_(imported.graph) {}

    std::optional<OpId> spell(OpId id) {
        const Op& op = graph_[id];
        switch (op.kind) {
            case OpKind::unary: return unary(op);
            case OpKind::binary: return binary(op);
            case OpKind::reduce: return reduce(op);
            case OpKind::gather:
                return graph_[op.inputs[0]].on_host() ? std::nullopt : std::optional(as_slices(op));
            default: return std::nullopt;
        }
    }

private:
    OpId line(OpId x, double scale, double offset) {
        return graph_.unary("affine", x, {{"scale", scale}, {"offset", offset}});
    }

    OpId skipped(const Op& op, const std::string& use = "on computed values") {
        imported_.unsupported.add(op.type, use, op.name);
        if (graph_[op.inputs[0]].shape == op.shape) return op.inputs[0];
        imported_.unread.push_back(op.inputs[0]);
        return graph_.source(op.name, {op.shape}, Origin::input);
    }

    std::optional<OpId> unary(const Op& op) {
        const OpId x = op.inputs[0];
        if (op.function == "not") return graph_.with_scalar("equal", x, 0);
        if (op.function == "ceil") return line(graph_.unary("floor", line(x, -1, 0)), -1, 0);
        if (op.function == "sign") {
            return graph_.binary("sub", graph_.binary("less", graph_.scalar(0), x),
                                 graph_.with_scalar("less", x, 0));
        }
        if (op.function == "clip" && op.reals.at("low") == 0 && op.reals.at("high") == 6)
            return graph_.unary("relu6", x);
        if (op.function == "quantise") return skipped(op, "with no DequantizeLinear after it");
        return find_kernel(op.function) == nullptr ? std::optional(skipped(op)) : std::nullopt;
    }

    /// For `x function number`, or with `swapped` the reverse.
    std::optional<OpId> with_number(const std::string& function, OpId x, double number,
                                    bool swapped) {
        constexpr double kUnlimited = std::numeric_limits<double>::infinity();
        if (function == "max")
            return graph_.unary("clip", x, {{"low", number}, {"high", kUnlimited}});
        if (function == "min")
            return graph_.unary("clip", x, {{"low", -kUnlimited}, {"high", number}});
        if (!std::isfinite(number)) return std::nullopt;
        if (function == "add") return line(x, 1, number);
        if (function == "mul") return line(x, number, 0);
        if (function == "sub") return swapped ? line(x, -1, number) : line(x, 1, -number);
        if (function == "div" && swapped) return line(graph_.unary("reciprocal", x), number, 0);
        if (function == "div" && number != 0) return line(x, 1 / number, 0);
        if (function == "pow" && !swapped) return graph_.unary("pow", x, {{"exponent", number}});
        if (function == "pow" && number > 0)
            return graph_.unary("exp", line(x, std::log(number), 0));
        return std::nullopt;
    }

    std::optional<OpId> binary(const Op& op) {
        const OpId x = op.inputs[0];
        const OpId z = op.inputs[1];
        if (op.function == "div" && op.element != Element::real)
            return skipped(op, "of computed integers");
        for (std::size_t i = 0; i < 2; ++i) {
            const std::optional<double> number = graph_.uniform_value(op.inputs[1 - i]);
            if (!number || graph_[op.inputs[i]].elements() != op.elements()) continue;
            if (const auto found = with_number(op.function, op.inputs[i], *number, i == 1)) {
                return graph_.reshape(*found, op.shape);
            }
        }
        if (op.function == "less_equal") return line(graph_.binary("less", z, x), -1, 1);
        if (op.function == "and") return graph_.binary("mul", x, z);
        if (op.function == "or") return graph_.binary("max", x, z);
        if (op.function == "xor") return graph_.unary("abs", graph_.binary("sub", x, z));
        if (op.function == "pow") return skipped(op, "with an exponent for each element");
        return find_kernel(op.function) == nullptr ? std::optional(skipped(op)) : std::nullopt;
    }

    std::optional<OpId> reduce(const Op& op) {
        if (op.function == "mul") return skipped(op);
        if (op.function != "min") return std::nullopt;
        return line(graph_.reduce("max", line(op.inputs[0], -1, 0), op.lists.at("axes")), -1, 0);
    }

    /// No address of a program depends on data, so each even run of indices is a slice.
    OpId as_slices(const Op& op) {
        constexpr std::size_t kMostSlices = 512;
        if (!graph_[op.inputs[1]].known)
            return skipped(op, "of computed values, at indices that the file leaves out");
        const OpId x = op.inputs[0];
        Shape indices;
        for (const double index : *graph_.values(op.inputs[1]))
            indices.push_back(index_within(index, graph_[x].shape[op.axis]));
        std::vector<OpId> slices;
        for (Count first = 0, count = 0; first < std::ssize(indices); first += count) {
            const Count step =
                first + 1 < std::ssize(indices) ? indices[first + 1] - indices[first] : 1;
            count = 1;
            while (first + count < std::ssize(indices) &&
                   indices[first + count] == indices[first] + count * step)
                ++count;
            Shape shape = graph_[x].shape;
            shape[op.axis] = count;
            slices.push_back(graph_.expand(
                graph_.slice(x, op.axis, indices[first], step == 0 ? 1 : count, step), shape));
            if (slices.size() > kMostSlices)
                return skipped(op, "of computed values, at many scattered indices");
        }
        return graph_.reshape(graph_.concat(slices, op.axis), op.shape);
    }

    Imported& imported_;
    Graph& graph_;
};

}  // namespace

void lower_to_kernels(Imported& imported) {
    KernelSpeller speller(imported);
    Rewriter(imported).apply([&](OpId id) { return speller.spell(id); });
}

}  // namespace tpusim::onnx
