#include <cmath>

#include "workloads/gemm/gemm_kernel.hpp"
#include "workloads/gemm/lower.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/vector/epilogue.hpp"
#include "workloads/vector/kernels.hpp"

namespace tpusim {
namespace {

void lower_linear(Compilation& compilation, const Call& call) {
    const GemmJob job{.problem = {1, call.dim("m"), call.dim("n"), call.dim("k")},
                      .a = call.inputs.at("x"),
                      .w = call.inputs.at("w"),
                      .c = call.output};
    FusedGemm(compilation, job, fusion_of(call)).lower();
}

/// `x w^T`, where both have rows of `k`.
Reference exact_product(const Values& x, const Values& w, Count k, const Machine& machine) {
    const Call call{
        .dims = {{"batch", 1}, {"m", std::ssize(x) / k}, {"n", std::ssize(w) / k}, {"k", k}}};
    return gemm_kernel().reference(call, {{"a", &x}, {"w", &w}}, machine);
}

Reference linear_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    return with_fusion(exact_product(*inputs.at("x"), *inputs.at("w"), call.dim("k"), machine),
                       call, inputs, machine);
}

Kernel linear_kernel() {
    Kernel kernel{
        .name = "linear",
        .summary = "y[m,n] = activation(x[m,k] w[n,k]^T + bias[n] + residual[m,n]), fused",
        .dims = {{"m"}, {"n"}, {"k"}},
        .inputs = {{"x", {"m", "k"}}, {"w", {"n", "k"}, {"k"}}},
        .output = {"y", {"m", "n"}},
        .macs =
            [](const Call& call) {
                return call.product({"m", "n", "k"});
            },
        .lower = lower_linear,
        .reference = linear_reference,
        .multiplied = {"x"},
        .shape = keeping_leading_axes};
    declare_bias(kernel);
    declare_activation(kernel);
    declare_residual(kernel);
    return kernel;
}

void lower_gated_mlp(Compilation& compilation, const Call& call) {
    const Count m = call.dim("m");
    const Count width = call.dim("width");
    const Count hidden = call.dim("hidden");
    VectorWork gating{
        .matrix = {m, hidden},
        .sweeps = {element_sweep(function_named(call.settings.at("activation")), vec::Opcode::mul)},
        .part = "gating"};
    for (const std::string part : {"gate", "up"}) {
        gating.inputs.push_back(compilation.temporary(part + "_x", {m, hidden}));
        lower_gemm(compilation, {.problem = {1, m, hidden, width},
                                 .a = call.inputs.at("x"),
                                 .w = call.inputs.at(part),
                                 .c = gating.inputs.back(),
                                 .part = part});
    }
    gating.outputs = {compilation.temporary("gated", {m, hidden})};
    lower_elements(compilation, gating);
    lower_gemm(compilation, {.problem = {1, m, width, hidden},
                             .a = gating.outputs.front(),
                             .w = call.inputs.at("down"),
                             .c = call.output,
                             .part = "down"});
}

Reference gated_mlp_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const Values& x = *inputs.at("x");
    Values gated = exact_product(x, *inputs.at("gate"), call.dim("width"), machine).values;
    const Reference up = exact_product(x, *inputs.at("up"), call.dim("width"), machine);
    const Function& function = function_named(call.settings.at("activation"));
    for (std::size_t i = 0; i < gated.size(); ++i)
        gated[i] = function.exact(gated[i]) * up.values[i];
    Reference reference = exact_product(gated, *inputs.at("down"), call.dim("hidden"), machine);
    // Three products, and three tensors rounded on the way.
    reference.error = std::sqrt(3.0) * std::hypot(up.error, rounding_error(machine));
    return reference;
}

}  // namespace

std::vector<Kernel> layer_kernels() {
    const OperandDeclaration gate{"gate", {"hidden", "width"}, {"width"}};
    return {linear_kernel(),
            {.name = "gated_mlp",
             .summary = "y = (activation(x gate^T) * (x up^T)) down^T",
             .dims = {{"m"}, {"width"}, {"hidden"}},
             .settings = {{"activation", {"silu", "gelu", "gelu_tanh", "relu"}}},
             .inputs = {{"x", {"m", "width"}},
                        gate,
                        {"up", gate.shape, gate.summed_over},
                        {"down", {"width", "hidden"}, {"hidden"}}},
             .output = {"y", {"m", "width"}},
             .macs =
                 [](const Call& call) {
                     return checked_mul(3, call.product({"m", "width", "hidden"}));
                 },
             .lower = lower_gated_mlp,
             .reference = gated_mlp_reference,
             .multiplied = {"x"},
             .shape = keeping_leading_axes}};
}

}  // namespace tpusim
