#include "workloads/build/program_facts.hpp"

#include <algorithm>
#include <span>

#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "workloads/split/plan.hpp"

namespace tpusim {
namespace {

bool uses_the_array(const Stage& stage) {
    bool found = false;
    for_each_instruction(stage, [&](const Instruction& instruction) {
        found = found || std::holds_alternative<Gemm>(instruction.operation);
    });
    return found;
}

void name_operator(const Call& call, std::span<Stage> stages) {
    if (stages.empty()) return;
    for (Stage& stage : stages) {
        const bool relays_out = stage.name.starts_with(call.name + ".move.");
        stage.op = relays_out ? "relayout" : call.op.empty() ? call.kernel->name : call.op;
    }
    if (!call.kernel->macs) return;
    const auto first = std::ranges::find_if(stages, uses_the_array);
    (first == stages.end() ? stages.back() : *first).useful_macs = call.kernel->macs(call);
}

/// A network serves images if it starts with a convolution, and tokens if with an embedding.
Serving serving_of_network(const Workload& workload) {
    if (workload.calls.size() < 2) return {};
    for (const Call& call : workload.calls) {
        if (call.kernel->name == "embedding") {
            const LogicalTensor& ids = workload.tensors[call.inputs.at("ids")];
            return {.sequences = ids.shape.size() > 1 ? ids.shape.front() : 1,
                    .input_tokens = ids.elements()};
        }
        if (call.kernel->name == "conv" && call.dim("h") > 1) {
            return {.sequences = call.dim("batch"), .images = call.dim("batch")};
        }
        if (call.kernel->macs && call.kernel->macs(call) > 0) break;
    }
    return {};
}

Serving of_all_replicas(Serving serving, const SplitPlan* plan) {
    if (plan == nullptr) return serving;
    for (Count* count : {&serving.sequences, &serving.input_tokens, &serving.images}) {
        *count =
            checked_mul(checked_mul(*count, plan->split.data), plan->batch) / plan->padded_batch;
    }
    return serving;
}

Serving serving_of(const Workload& workload, const Program& program) {
    if (!workload.model) return of_all_replicas(serving_of_network(workload), workload.plan.get());
    Serving serving = workload.model->serving;
    if (serving.decode_steps == 0) return serving;
    serving.decode_stages = std::ranges::count_if(program.stages, [&](const Stage& stage) {
        return stage.layer.starts_with(workload.model->decode_prefix);
    });
    return serving;
}

/// The host reads the tokens of one decode step before it hands over those of the next.
void wait_for_host(Program& program) {
    if (program.serving.decode_stages == 0) return;
    program.stages[program.stages.size() - program.serving.decode_stages].awaits_host = true;
}

void state_memory(const Workload& workload, const Compilation& compilation,
                  const std::vector<LoweredCall>& lowered, Program& program) {
    const Machine& machine = compilation.machine();
    MemoryNeed& need = program.memory = memory_need(workload, compilation, lowered, true);
    if (!fits(need, machine) && !compilation.options().ignore_fit) {
        // A workload file does not say whether its repeats are layers, or steps over one layer.
        require_room(memory_need(workload, compilation, lowered, false), compilation);
        program.notes.emplace_back("it fits only if the repeats of a stage share their weights");
    }
    const Bytes assumed = std::max(need.total(), Bytes(compilation.first_free_address()));
    if (assumed > machine.gmem.size) need.assumed_gmem = assumed;
}

}  // namespace

void add_program_facts(const Workload& workload, const Compilation& compilation,
                       const std::vector<LoweredCall>& lowered, Program& program) {
    std::span<Stage> rest = program.stages;
    for (std::size_t i = 0; i < lowered.size(); ++i) {
        name_operator(workload.calls[i], rest.first(lowered[i].stages));
        rest = rest.subspan(lowered[i].stages);
    }
    if (std::ranges::any_of(program.stages, uses_the_array)) {
        program.compiled_for.subtile = compilation.machine().cluster.subtile;
    }
    program.serving = serving_of(workload, program);
    wait_for_host(program);
    if (workload.plan) program.split = workload.plan->split;
    state_memory(workload, compilation, lowered, program);
}

void name_host_wait(const Machine& machine, Program& program) {
    const auto waiting = std::ranges::find_if(program.stages, &Stage::awaits_host);
    if (waiting == program.stages.end() || machine.dispatch.host_turnaround == 0_cy) return;
    waiting->op = "host";
    program.notes.push_back(fmt::format(
        "the host takes {} between decode steps; for an engine that works a step ahead, or the "
        "device alone, --set dispatch.host_turnaround=0",
        duration_text(machine.nanoseconds(machine.dispatch.host_turnaround.real()))));
}

}  // namespace tpusim
