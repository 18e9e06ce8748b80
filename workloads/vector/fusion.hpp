#pragma once

#include <functional>
#include <optional>
#include <string>

#include "workloads/graph/kernel.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim {

/// What a call does to its sums before it writes them: `activation(sums + bias + residual)`.
struct Fusion {
    std::optional<TensorId> bias;
    std::optional<TensorId> residual;
    /// The residual is added after the activation instead.
    bool residual_last = false;
    std::string activation = "none";
    /// As those of a Function.
    std::function<void(Code&)> write;
    std::function<double(double)> exact;

    [[nodiscard]] bool has_activation() const { return activation != "none"; }
    [[nodiscard]] bool changes_sums() const { return bias || residual || has_activation(); }
};

/// These add options and optional operands to a kernel whose output is declared already.
void declare_activation(Kernel& kernel);
/// A number for each index of the output's last axis.
void declare_bias(Kernel& kernel);
void declare_residual(Kernel& kernel);

/// Of a call whose kernel declares an activation.
Fusion fusion_of(const Call& call);
/// Takes the reference of such a call's sums to that of its result.
Reference with_fusion(Reference sums, const Call& call, const InputValues& inputs,
                      const Machine& machine);

}  // namespace tpusim
