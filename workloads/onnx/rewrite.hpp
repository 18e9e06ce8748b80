#pragma once

#include "workloads/onnx/import.hpp"

// Passes that turn a file's operations into those that have kernels. Each replaces operations on
// the device, one at a time, after their inputs.

namespace tpusim::onnx {

class Rewriter {
public:
    explicit Rewriter(Imported& imported) : graph(imported.graph), imported_(imported) {}

    Graph& graph;

    /// `rule` gives what takes an operation's place, or nothing to keep it.
    void apply(const std::function<std::optional<OpId>(OpId)>& rule);
    [[nodiscard]] bool has_one_reader(OpId id) const {
        return readers_.contains(id) && readers_.at(id) == 1;
    }

    /// For a unary operation, or a binary one with a number: its other input.
    std::optional<OpId> varying_input(OpId id);
    /// What `id` would be if `root` were `value`, where it follows from that element alone.
    std::optional<double> value_at(OpId id, OpId root, double value);

private:
    std::optional<double> value_at(OpId id, OpId root, double value, int& steps_left);

    Imported& imported_;
    std::map<OpId, Count> readers_;
};

/// GELU, SiLU and the like, layer norms and RMS norms, and rotary positions, from their parts.
void recognise_functions(Imported& imported);
void recognise_attention(Imported& imported);
/// Makes products with weights `linear`, and folds scales and offsets into the weights before them.
void fold_into_weights(Imported& imported);
/// Spells what has no kernel in operations that have, or else adds it to the unsupported.
void lower_to_kernels(Imported& imported);

}  // namespace tpusim::onnx
