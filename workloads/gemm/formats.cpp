#include "workloads/gemm/formats.hpp"

#include <cmath>

#include "workloads/vector/scaled_store.hpp"

namespace tpusim {
namespace {

std::string stage_name(const GemmJob& job, const std::string& part) {
    return job.part.empty() ? part : job.part + "." + part;
}

/// A stage that quantises pays only where the array needs it, or is quicker for it.
bool is_worth_scaling(const Compilation& compilation, NumberFormat written, bool has_weights) {
    const Machine& machine = compilation.machine();
    const NumberFormat operands = compilation.operand_format();
    return is_scaled(operands) && !is_scaled(written) &&
           (!machine.multiplies(written) ||
            (has_weights && machine.format_rate(operands) > machine.format_rate(written)));
}

NumberFormat computed_format(const Compilation& compilation, const GemmJob& job, TensorId id) {
    const Machine& machine = compilation.machine();
    const NumberFormat written = compilation.written(id).value().format;
    if (is_worth_scaling(compilation, written, job.has_weights))
        return compilation.operand_format();
    const std::optional<NumberFormat> only = machine.core().result_format;
    if (only ? written == *only : machine.multiplies(written)) return written;
    refuse("tensor {} was written as {}, which {} cannot multiply; cast it to {} first",
           excerpt(compilation.tensors()[id].logical.name), name(written), machine.name,
           name(compilation.result_format()));
}

NumberFormat supplied_format(const Compilation& compilation, const GemmJob& job, Side side) {
    const NumberFormat operands = compilation.operand_format();
    if (job.has_weights) {
        return side == Side::a ? operands : compilation.options().weights.value_or(operands);
    }
    const NumberFormat usual = compilation.result_format();
    return is_scaled(operands) && compilation.machine().multiplies(usual) ? usual : operands;
}

/// Vector kernels take floats, and blocks cannot change their layout.
NumberFormat written_format(const Compilation& compilation, const GemmJob& job) {
    const NumberFormat usual = compilation.result_format();
    if (job.epilogue != nullptr || !job.has_weights || job.c != compilation.call().output)
        return usual;
    NumberFormat format = traits(compilation.operand_format()).result;
    if (compilation.readers(job.c) > 0) {
        return is_integer(format) && compilation.only_multiplied(job.c) ? format : usual;
    }
    format = compilation.options().result.value_or(format);
    // What a kernel left as the padding of W would reach the scales.
    const bool dirty = compilation.written(job.w) && job.problem.n % traits(format).block != 0;
    return dirty ? usual : format;
}

}  // namespace

GemmProblem choose_formats(Compilation& compilation, const GemmJob& job) {
    const Machine& machine = compilation.machine();
    const std::optional<NumberFormat> asked = compilation.options().result;
    const bool a = compilation.written(job.a).has_value();
    const bool w = compilation.written(job.w).has_value();
    const std::string title =
        excerpt(compilation.call().name + (job.part.empty() ? "" : "." + job.part));
    GemmProblem problem = job.problem;
    problem.a_format =
        a ? computed_format(compilation, job, job.a) : supplied_format(compilation, job, Side::a);
    problem.w_format =
        w ? computed_format(compilation, job, job.w) : supplied_format(compilation, job, Side::b);
    problem.c_format = written_format(compilation, job);
    problem.has_computed_operand = a || w;
    if (asked && asked != problem.c_format && job.c == compilation.call().output &&
        compilation.readers(job.c) == 0) {
        compilation.note(
            fmt::format("{} writes {}, whatever --result says", title, name(problem.c_format)));
    }
    if (machine.core().l1_format) {
        // A tap starts in the middle of an entry, so the port must quantise what it reads.
        if (!problem.taps.empty()) problem.a_format = NumberFormat::fp16;
        return problem;
    }
    const NumberFormat wide = wider_format(problem.a_format, problem.w_format);
    const NumberFormat narrow = wide == problem.a_format ? problem.w_format : problem.a_format;
    const bool may_differ = is_scaled(narrow) || narrow == compilation.options().weights;
    if (narrow != wide && !(may_differ && widens_to(narrow, wide))) {
        problem.a_format = problem.w_format = a ? problem.a_format : problem.w_format;
        compilation.note(
            fmt::format("{} multiplies in {}, the format that its input was written in", title,
                        name(problem.a_format)));
    } else if (!machine.multiplies(narrow)) {
        compilation.note(
            fmt::format("{} is widened to {} inside the GEMM, between L1 and the array, with no "
                        "pass and no bytes of its own; that is taken to keep up with the array",
                        name(narrow), name(wide)));
    }
    const double unpadded =
        mean_element_bytes(problem.w_format) * static_cast<double>(machine.entry_elements());
    if (const Bytes entry = machine.entry_bytes(problem.w_format); entry.real() > unpadded) {
        compilation.note(
            fmt::format("an entry of {} is padded from {} B to {} B, which is whole words",
                        name(problem.w_format), unpadded, entry.count()));
    }
    return problem;
}

Stored quantised_operand(Compilation& compilation, const GemmJob& job, TensorId id,
                         const Stored& wanted, const std::function<bool(const Stored&)>& in_place) {
    if (const std::optional<TensorId> twin = compilation.tensors()[id].quantised) {
        Stored known = compilation.written(*twin).value();
        if (in_place(known)) return known;
    }
    Stored source = compilation.written(id).value();
    const bool whole_blocks = job.problem.k % traits(wanted.format).block == 0;
    if (!whole_blocks || !in_place({0, source.layout, wanted.format})) {
        source = read_for_scaling(compilation, id, wanted.layout, job.problem.k, wanted.format);
    }
    return store_scaled(compilation, source, compilation.scaled_twin(id, wanted.format),
                        wanted.format,
                        stage_name(job, wanted.side == Side::a ? "quantise" : "quantise_w"));
}

NumberFormat multiplied_format(const Compilation& compilation, TensorId id) {
    const std::optional<Stored> source = compilation.written(id);
    return source && !is_worth_scaling(compilation, source->format, true)
               ? source->format
               : compilation.operand_format();
}

Stored write_result(Compilation& compilation, const GemmJob& job, const GemmOperands& operands,
                    const TensorLayout& layout, bool split) {
    const NumberFormat format = operands.c.format;
    const Accumulator sums = traits(wider_format(operands.a.format, operands.w.format)).accumulator;
    if (is_integer(format) && !is_operand(format)) {
        // The sums as they are.
        const int shift = static_cast<int>(operands.a.shift + operands.w.shift);
        compilation.set_range(job.c, std::ldexp(largest_value(format), -shift), 1);
    }
    if (sums == Accumulator::int32 && !split && job.epilogue == nullptr && job.part.empty()) {
        compilation.mark_exact(job.c);
    }
    if (job.zero_lead) return compilation.write_after(*job.zero_lead, job.c, layout, format, true);
    return compilation.write(job.c, layout, format);
}

}  // namespace tpusim
