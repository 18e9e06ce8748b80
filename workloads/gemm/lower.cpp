#include "workloads/gemm/lower.hpp"

#include <algorithm>

#include "workloads/gemm/formats.hpp"
#include "workloads/gemm/frontier.hpp"
#include "workloads/gemm/fused_operands.hpp"
#include "workloads/meshes/sharded_gemm.hpp"
#include "workloads/vector/kernels.hpp"
#include "workloads/vector/scaled_store.hpp"

namespace tpusim {
namespace {

/// With --dtype fp8, a computed operand gets a stage that quantises it.
TensorId in_operand_format(Compilation& compilation, const GemmJob& job, TensorId id, Count rows) {
    const std::optional<Stored> stored = compilation.written(id);
    if (!stored || !job.quantises || stored->format == NumberFormat::fp8 ||
        compilation.operand_format() != NumberFormat::fp8 ||
        !vector_cores_hold(compilation.machine(), NumberFormat::fp8)) {
        return id;
    }
    return compilation.quantised(id, [&](TensorId twin) {
        const std::string part = id == job.a ? "quantise" : "quantise_w";
        lower_quantising(compilation,
                         {.matrix = {checked_mul(job.problem.batch, rows), job.problem.k},
                          .inputs = {id},
                          .outputs = {twin},
                          .part = job.part.empty() ? part : job.part + "." + part},
                         1);
    });
}

/// The host pads with zeros, and a kernel with anything.
bool has_dirty_padding(const Compilation& compilation, TensorId id) {
    const std::optional<Stored> stored = compilation.written(id);
    const TensorState& tensor = compilation.tensors()[id];
    return stored && !tensor.zero_padding &&
           stored->layout.padded().area() > tensor.logical.elements();
}

/// W with zeros as its padding.
Stored read_cleared(Compilation& compilation, const GemmJob& job, const Stored& wanted) {
    const NumberFormat written = compilation.written(job.w).value().format;
    if (is_scaled(written) || !is_scaled(wanted.format))
        return compilation.read_zero_padded(job.w, wanted);
    const Stored source = compilation.read_zero_padded(job.w, {0, wanted.layout, written});
    return store_scaled(compilation, source, compilation.scaled_twin(job.w, wanted.format),
                        wanted.format, job.part.empty() ? "quantise_w" : job.part + ".quantise_w");
}

GemmProblem with_formats(Compilation& compilation, const GemmJob& job) {
    GemmProblem problem = choose_formats(compilation, job);
    problem.on_chip = {compilation.on_chip(job.a, problem.a_format),
                       compilation.on_chip(job.w, problem.w_format),
                       compilation.on_chip(job.c, problem.c_format),
                       job.residual && compilation.on_chip(*job.residual, problem.c_format)};
    problem.fused = {job.bias.has_value(), job.residual.has_value(), job.zero_lead.has_value()};
    return problem;
}

}  // namespace

std::optional<Cycles> price_gemm(Compilation& compilation, const GemmJob& job,
                                 std::optional<Cycles> limit) {
    const GemmProblem problem = with_formats(compilation, job);
    if (limit) {
        const Machine& machine = compilation.machine();
        const TilingSpace space(problem, machine, compilation.options().pins, job.epilogue);
        const auto bound = make_gemm_bound(problem, machine, job.epilogue != nullptr);
        if (!Frontier(space, *bound, false).take(limit->real())) return std::nullopt;
    }
    return compilation.tilings(problem, job.epilogue).front().predicted;
}

void lower_gemm(Compilation& compilation, GemmJob job) {
    const Machine& machine = compilation.machine();
    job.a = in_operand_format(compilation, job, job.a, job.problem.m);
    job.w = in_operand_format(compilation, job, job.w, job.problem.n);
    const GemmProblem problem = with_formats(compilation, job);
    const GemmShards shards = choose_shards(compilation, job, problem);
    const GemmTiling& tiling = shards.tiling;
    const bool sharded = shards.meshes > 1;
    GemmOperands operands =
        sharded ? whole_operands(shards, machine) : gemm_operands(problem, tiling, machine);
    const auto read = [&](TensorId id, const Stored& wanted) {
        const std::optional<Stored> stored = compilation.written(id);
        const auto in_place = [&](const Stored& copy) {
            return !sharded && reads_in_place(copy, wanted, problem, tiling, machine);
        };
        if (stored && in_place(*stored)) return *stored;
        if (stored && is_scaled(wanted.format) && !is_scaled(stored->format)) {
            return quantised_operand(compilation, job, id, wanted, in_place);
        }
        return compilation.read(id, wanted.layout, wanted.format, wanted.side);
    };
    const bool sums_padding = !job.read_a && operands.a.layout.padded().columns > problem.k &&
                              has_dirty_padding(compilation, job.a) &&
                              has_dirty_padding(compilation, job.w);
    operands.a = job.read_a ? job.read_a(operands.a) : read(job.a, operands.a);
    operands.w =
        sums_padding ? read_cleared(compilation, job, operands.w) : read(job.w, operands.w);
    TensorLayout& result = operands.c.layout;
    if (job.c_axes) result.axes = job.c_axes(result.padded().rows / problem.batch);
    read_fused_operands(compilation, job, operands);
    const Stored c = write_result(compilation, job, operands, result, tiling.split > 1);
    operands.c.address = c.address;
    operands.c.shift = c.shift;
    if (const std::optional<Stored> parts = operands.partials) {
        const std::string name = compilation.tensors()[job.c].logical.name + ".parts";
        operands.partials = compilation.scratch(name, parts->layout, parts->format);
    }
    if (sharded) return lower_shards(compilation, job, shards, std::move(operands));
    add_gemm_stages(compilation, job,
                    gemm_stages(problem, tiling, operands, machine, job.epilogue));
}

void add_gemm_stages(Compilation& compilation, const GemmJob& job, std::vector<Stage> stages) {
    for (Stage& stage : stages) {
        const std::string dot = job.part.empty() || stage.name.empty() ? "" : ".";
        compilation.add_stage(std::move(stage.work), job.part + dot + stage.name).chips =
            stage.chips;
    }
}

}  // namespace tpusim
