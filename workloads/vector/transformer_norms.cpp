#include <algorithm>

#include "workloads/vector/kernels.hpp"

namespace tpusim {
namespace {

/// The call of `rmsnorm` that has a row for each head.
Call as_rows_of_heads(const Call& call) {
    Call rows = call;
    rows.dims = {{"m", call.product({"rows", "heads"})}, {"n", call.dim("head_size")}};
    return rows;
}

void lower_head_norm(Compilation& compilation, const Call& call) {
    const Machine& machine = compilation.machine();
    const Count size = call.dim("head_size");
    VectorWork work{.matrix = {call.dim("rows"), call.dim("width")},
                    .inputs = {call.inputs.at("x")},
                    .parameters = {call.inputs.at("weight")},
                    .outputs = {call.output},
                    .sweeps = rmsnorm_sweeps(as_rows_of_heads(call)),
                    .split = RowSplit::never};
    if (size % (blocks_are_chunks(machine) ? machine.cluster.subtile : vec::kChunk) == 0) {
        work.segments = call.dim("heads");
        return lower_rows(compilation, work);
    }
    // A head that starts within a block cannot be walked where it lies.
    const Shape shape = {call.product({"rows", "heads"}), size};
    const Gather in_order = {strided_copy({element_count(shape)}, {1})};
    work.matrix = {shape[0], size};
    work.inputs = {compilation.gathered(work.inputs.front(), "heads", shape, in_order)};
    work.outputs = {compilation.temporary("heads", shape)};
    lower_rows(compilation, work);
    compilation.alias(call.output, compilation.written(work.outputs.front()).value());
}

Kernel head_norm_kernel(const Kernel& rmsnorm) {
    return {
        .name = "head_norm",
        .summary = "rmsnorm of each head of each row, with one weight for all the heads",
        .dims = {{"rows"}, {"heads"}, {"head_size"}},
        .inputs = {{"x", {"rows", "width"}}, {"weight", {"head_size"}}},
        .output = {"y", {"rows", "width"}},
        .derive = [](Dims& dims) { dims["width"] = checked_mul(dims["heads"], dims["head_size"]); },
        .lower = lower_head_norm,
        .reference =
            [of_rows = rmsnorm.reference](const Call& call, const InputValues& inputs,
                                          const Machine& machine) {
                return of_rows(as_rows_of_heads(call), inputs, machine);
            },
        .reals = rmsnorm.reals};
}

void lower_norm_sum(Compilation& compilation, const Call& call) {
    const Call* norm = compilation.previous_call();
    const auto shares = [&](const char* operand) {
        return norm->inputs.contains(operand) &&
               norm->inputs.at(operand) == call.inputs.at(operand);
    };
    if (norm != nullptr && norm->output == call.inputs.at("normed") && shares("x") && shares("z")) {
        const std::vector<TensorState>& tensors = compilation.tensors();
        const auto sum = std::find_if(tensors.rbegin(), tensors.rend(), [&](const auto& tensor) {
            return tensor.logical.name == norm->name + ".sum";
        });
        if (sum != tensors.rend()) return compilation.alias(call.output, sum->copies.at(0));
    }
    lower_elements(compilation,
                   {.matrix = {call.dim("m"), call.dim("n")},
                    .inputs = {call.inputs.at("x"), call.inputs.at("z")},
                    .outputs = {call.output},
                    .sweeps = {element_sweep(function_named("copy"), vec::Opcode::add)}});
}

Kernel norm_sum_kernel() {
    Kernel kernel = vector_kernel(
        "norm_sum", "x + z; free straight after the add_rmsnorm or add_layernorm that gave normed");
    kernel.settings.clear();
    for (const char* name : {"z", "normed"}) kernel.inputs.push_back({name, {"m", "n"}});
    kernel.lower = lower_norm_sum;
    kernel.reference = [](const Call&, const InputValues& inputs, const Machine& machine) {
        Reference reference{*inputs.at("x"), lane_error(machine)};
        std::ranges::transform(reference.values, *inputs.at("z"), reference.values.begin(),
                               std::plus());
        return reference;
    };
    return kernel;
}

}  // namespace

std::vector<Kernel> transformer_norm_kernels() {
    const std::vector<Kernel> rows = row_kernels();
    return {head_norm_kernel(*std::ranges::find(rows, "rmsnorm", &Kernel::name)),
            norm_sum_kernel()};
}

}  // namespace tpusim
