#include <cmath>

#include "workloads/gemm/gemm_kernel.hpp"
#include "workloads/gemm/lower.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/vector/epilogue.hpp"
#include "workloads/vector/kernels.hpp"

namespace tpusim {
namespace {

/// The host repeats the bias down one row of sub-tiles, so that it lines up with a tile.
Stored read_bias(Compilation& compilation, TensorId bias, Count n) {
    const Extent block = subtile_block(compilation.machine());
    const TensorId rows = compilation.gathered(bias, "rows", {block.rows, n},
                                               {{.dimensions = {{block.rows, 0, n}, {n, 1, 1}}}});
    return compilation.read(rows, TensorLayout::tiled(1, {block.rows, n}, block, {}),
                            compilation.result_format());
}

void lower_linear(Compilation& compilation, const Call& call) {
    GemmJob job{.problem = {1, call.dim("m"), call.dim("n"), call.dim("k")},
                .a = call.inputs.at("x"),
                .w = call.inputs.at("w"),
                .c = call.output};
    const std::string& activation = call.settings.at("activation");
    std::optional<Stored> bias;
    if (call.inputs.contains("bias")) {
        bias = read_bias(compilation, call.inputs.at("bias"), call.dim("n"));
    }
    if (!bias && activation == "none") return lower_gemm(compilation, job);
    const ActivationEpilogue epilogue(compilation.machine(), compilation.result_format(),
                                      function_named(activation), bias);
    job.epilogue = &epilogue;
    lower_gemm(compilation, job);
}

/// `x w^T`, where both have rows of `k`.
Reference exact_product(const Values& x, const Values& w, Count k, const Machine& machine) {
    const Call call{
        .dims = {{"batch", 1}, {"m", std::ssize(x) / k}, {"n", std::ssize(w) / k}, {"k", k}}};
    return gemm_kernel().reference(call, {{"a", &x}, {"w", &w}}, machine);
}

Reference linear_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    Reference reference = exact_product(*inputs.at("x"), *inputs.at("w"), call.dim("k"), machine);
    const Function& function = function_named(call.settings.at("activation"));
    for (std::size_t i = 0; i < reference.values.size(); ++i) {
        const double bias = inputs.contains("bias") ? (*inputs.at("bias"))[i % call.dim("n")] : 0;
        reference.values[i] = function.exact(reference.values[i] + bias);
    }
    reference.error = std::hypot(reference.error, lane_error(machine));
    return reference;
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
    return {{.name = "linear",
             .summary = "y[m,n] = activation(x[m,k] w[n,k]^T + bias[n]), fused",
             .dims = {{"m"}, {"n"}, {"k"}},
             .settings = {{"bias", {"no", "yes"}},
                          {"activation",
                           {"none", "relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"}}},
             .inputs = {{"x", {"m", "k"}}, {"w", {"n", "k"}, {"k"}}, {"bias", {"n"}, {}, true}},
             .output = {"y", {"m", "n"}},
             .macs =
                 [](const Call& call) {
                     return call.product({"m", "n", "k"});
                 },
             .lower = lower_linear,
             .reference = linear_reference,
             .multiplied = {"x"},
             .shape = keeping_leading_axes},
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
