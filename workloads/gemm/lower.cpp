#include "workloads/gemm/lower.hpp"

namespace tpusim {
namespace {

GemmProblem with_formats(Compilation& compilation, const GemmJob& job) {
    GemmProblem problem = job.problem;
    const std::optional<Stored> a = compilation.written(job.a);
    const std::optional<Stored> w = compilation.written(job.w);
    problem.a_format = a ? a->format : compilation.operand_format();
    problem.w_format = w ? w->format : compilation.operand_format();
    problem.c_format = compilation.result_format();
    if (compilation.machine().is_mesh()) {
        // A tap starts in the middle of an entry, so the port must quantise what it reads.
        if (!problem.taps.empty()) problem.a_format = NumberFormat::fp16;
    } else if (problem.a_format != problem.w_format) {
        problem.a_format = problem.w_format = a ? problem.a_format : problem.w_format;
        compilation.note(
            fmt::format("{} multiplies in {}, the format that its input was written in",
                        excerpt(compilation.call().name), name(problem.a_format)));
    }
    return problem;
}

}  // namespace

void lower_gemm(Compilation& compilation, const GemmJob& job) {
    const Machine& machine = compilation.machine();
    const GemmProblem problem = with_formats(compilation, job);
    const GemmTiling tiling = compilation.choose_tiling(problem, job.epilogue, job.part);
    GemmOperands operands = gemm_operands(problem, tiling, machine);
    const auto read = [&](TensorId id, const Stored& wanted) {
        const std::optional<Stored> stored = compilation.written(id);
        if (stored && reads_in_place(*stored, wanted, problem, tiling, machine)) return *stored;
        return compilation.read(id, wanted.layout, wanted.format, wanted.side);
    };
    operands.a = read(job.a, operands.a);
    operands.w = read(job.w, operands.w);
    TensorLayout result = operands.c.layout;
    if (job.c_axes) result.axes = job.c_axes(result.padded().rows / problem.batch);
    operands.c.address = compilation.write(job.c, result, operands.c.format).address;
    if (const std::optional<Stored> parts = operands.partials) {
        const std::string name = compilation.tensors()[job.c].logical.name + ".parts";
        operands.partials = compilation.scratch(name, parts->layout, parts->format);
    }
    for (Stage& stage : gemm_stages(problem, tiling, operands, machine, job.epilogue)) {
        const std::string dot = job.part.empty() || stage.name.empty() ? "" : ".";
        compilation.add_stage(std::move(stage.work), job.part + dot + stage.name);
    }
}

}  // namespace tpusim
