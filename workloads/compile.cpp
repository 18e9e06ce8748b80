#include "workloads/compile.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check.hpp"
#include "isa/check/fit.hpp"
#include "workloads/build/compilation.hpp"
#include "workloads/build/program_facts.hpp"
#include "workloads/build/seeded_data.hpp"
#include "workloads/build/write_slot_limit.hpp"
#include "workloads/collectives/kernels.hpp"
#include "workloads/graph/fuse.hpp"
#include "workloads/meshes/host_side.hpp"
#include "workloads/split/pipeline.hpp"
#include "workloads/split/share.hpp"

namespace tpusim {
namespace {

void confine(Compiled& compiled, const WriteSlotLimit& limit) {
    limit.confine(compiled.program);
    compiled.program.notes.push_back(limit.advice());
    for (GemmChoice& gemm : compiled.gemms) {
        for (GemmCandidate& candidate : gemm.candidates) limit.confine(candidate.program);
        for (GemmSharding& sharding : gemm.shardings) limit.confine(sharding.program);
    }
    for (RelayoutChoice& relayout : compiled.relayouts) {
        for (RouteCandidate& route : relayout.routes) limit.confine(route.program);
    }
}

std::optional<Stored> place_of(const ModelOutput& output, const Compilation& compilation) {
    for (const TensorState& tensor : compilation.tensors()) {
        if (tensor.logical.name == output.tensor && !tensor.copies.empty()) return tensor.copies[0];
    }
    return std::nullopt;
}

Compiled compile_calls(const Workload& workload, const Machine& machine,
                       const CompileOptions& options, const Seeding& seeding) {
    const WriteSlotLimit limit(machine);
    const bool confined = limit.binds() && !options.fixed_units;
    Compilation compilation(workload, confined ? limit.usable() : machine, options);
    std::vector<LoweredCall> lowered;
    for (const Call& call : workload.calls) {
        const Count stages = compilation.stage_count();
        const Count address = compilation.first_free_address();
        try {
            compilation.lower(call);
            lowered.push_back({compilation.stage_count() - stages,
                               Bytes(compilation.first_free_address() - address)});
        } catch (const InputError& error) {
            if (compilation.first_free_address() > kOnChipBase && !options.ignore_fit) {
                require_room(memory_need(workload, compilation, lowered, false), compilation);
            }
            refuse("{}: {}{}", excerpt(call.name), error.what(),
                   confined ? "\n  Note that " + limit.advice() + "." : "");
        }
    }
    Compiled compiled = compilation.take();
    if (compiled.program.stages.empty()) {
        refuse(
            "{} would have nothing to run, as the host does all of it{}; use rows of whole 32 B "
            "words, or put it between other kernels",
            machine.name,
            compiled.program.notes.empty() ? "" : " (" + compiled.program.notes.back() + ")");
    }
    add_program_facts(workload, compilation, lowered, compiled.program);
    if (confined) {
        confine(compiled, limit);
    } else {
        limit.require_kept(compiled.program);
    }
    if (compiled.gemms.empty() && (options.pins != GemmPins{} || options.candidates > 1)) {
        compiled.program.notes.emplace_back(
            "the tile search's flags have no effect: nothing here is lowered as a GEMM");
    }
    if (options.data_seed) embed_seeded_data(compilation, seeding, compiled.program);
    for (const ModelOutput& output : workload.outputs) {
        compiled.outputs.emplace_back(output, place_of(output, compilation));
    }
    finish_for_meshes(compiled, Bytes(compilation.first_free_address()), machine);
    number_instructions(compiled.program);
    check_program(compiled.program, machine);
    if (compiled.program.split.pipeline > 1)
        schedule_pipeline(*workload.plan, machine, compiled.program);
    name_host_wait(machine, compiled.program);
    return compiled;
}

Compiled compile_fused(const Workload& workload, const Machine& machine,
                       const CompileOptions& options, const Seeding& seeding) {
    if (!options.fuses || workload.calls.size() < 2)
        return compile_calls(workload, machine, options, seeding);
    Workload fused = workload;
    for (LogicalTensor& tensor : fused.tensors) {
        const auto names_it = [&](const std::string& name) {
            return lowercase(name) == lowercase(tensor.name);
        };
        if (std::ranges::any_of(options.on_chip, names_it)) tensor.result = true;
    }
    fused = fuse(std::move(fused));
    const auto same_output = [](const Call& a, const Call& b) { return a.output == b.output; };
    if (std::ranges::equal(fused.calls, workload.calls, same_output))
        return compile_calls(workload, machine, options, seeding);
    try {
        return compile_calls(fused, machine, options, seeding);
    } catch (const InputError& error) {
        if (std::string_view(error.what()).find(kDoesNotFit) != std::string_view::npos) throw;
        // A machine can lack the room for an epilogue, and still run each call alone.
        Compiled compiled = compile_calls(workload, machine, options, seeding);
        compiled.program.notes.push_back(fmt::format("nothing is fused, since {}", error.what()));
        return compiled;
    }
}

}  // namespace

Compiled compile(const Workload& workload, const Machine& machine, const CompileOptions& options) {
    if (const std::optional<Workload> counted = with_groups_counted(workload, machine)) {
        return compile(*counted, machine, options);
    }
    if (auto share = share_of(workload, machine, options.data_seed.has_value())) {
        Compiled compiled = compile(*share, machine, options);
        compiled.share = std::make_shared<const Workload>(std::move(*share));
        return compiled;
    }
    Seeding seeding{.seed = options.data_seed.value_or(0)};
    NamedValues whole;
    if (options.data_seed && workload.model && workload.plan) {
        Machine one_chip = machine;
        one_chip.chips.count = 1;
        CompileOptions of_whole = options;
        of_whole.ignore_fit = true;
        compile_fused(whole_of(workload), one_chip, of_whole, {seeding.seed, nullptr, &whole});
        seeding.whole = &whole;
    }
    return compile_fused(workload, machine, options, seeding);
}

Workload lone_kernel(const std::string& kernel, const Dims& dims, const Settings& settings) {
    Workload workload;
    workload.add_call({.kernel = kernel, .dims = dims, .settings = settings});
    const Call& call = workload.calls.front();
    workload.name = call.name;
    for (const DimDeclaration& dim : call.kernel->dims) {
        if (call.dim(dim.name) == dim.preset) continue;
        workload.name += fmt::format(" {}={}", dim.name, call.dim(dim.name));
    }
    if (call.kernel->only_moves) workload.name += " to " + shape_text(call.output_shape);
    return workload;
}

}  // namespace tpusim
