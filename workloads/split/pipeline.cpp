#include "workloads/split/pipeline.hpp"

#include <algorithm>
#include <numeric>

#include "analytic/predict.hpp"

namespace tpusim {
namespace {

Count runs_in_pass(const LayerPlace& place) {
    Count all = 0;
    for (const auto& [stage, runs] : place.runs) all += runs;
    return all;
}

/// The stages from `first` to before `end` are a prefill, or `steps` decode steps.
void schedule_phase(const SplitPlan& plan, const Machine& machine, const Figures& figures,
                    std::size_t first, std::size_t end, Count steps, Program& program) {
    const Split& split = plan.split;
    std::vector<Cycles> busy(split.pipeline);
    Cycles pass;
    for (std::size_t i = first; i < end; ++i) {
        const Stage& stage = program.stages[i];
        if (stage.repeats == 0) continue;
        const LayerPlace& place = plan.layers.at(stage.layer);
        const Cycles cycles = figures.stages[i].cycles;
        pass += cycles * runs_in_pass(place);
        // A chip takes other micro-batches while one waits for the host.
        const Cycles host = stage.awaits_host ? machine.dispatch.host_turnaround : 0_cy;
        for (const auto& [number, runs] : place.runs) busy[number] += (cycles - host) * runs;
    }
    const Count slowest = std::ranges::max_element(busy) - busy.begin();
    const bool saturated = busy[slowest] * split.micro_batches > pass;

    for (std::size_t i = first; i < end; ++i) {
        Stage& stage = program.stages[i];
        const LayerPlace& place = plan.layers.at(stage.layer);
        const Count all = runs_in_pass(place);
        const Count on_slowest = place.runs.contains(slowest) ? place.runs.at(slowest) : 0;
        // A stage that has its runs already is that of a few chips, such as one share of the
        // experts.
        const Count chips = stage.chip_runs > 0 ? stage.chips.count : split.tensor * split.data;
        stage.chip_runs =
            checked_mul(checked_mul(all * split.micro_batches, std::max<Count>(steps, 1)), chips);
        if (stage.chips == ChipRange{}) stage.chips = place.chips;
        if (stage.repeats == 0) continue;
        stage.repeats =
            steps == 0 ? all + checked_mul(split.micro_batches - 1, on_slowest)
                       : checked_mul(steps, saturated ? split.micro_batches * on_slowest : all);
        if (steps > 0 && saturated) stage.awaits_host = false;
    }
}

}  // namespace

void schedule_pipeline(const SplitPlan& plan, const Machine& machine, Program& program) {
    const Figures figures = predict(program, machine).figures;
    const std::size_t end = program.stages.size();
    const std::size_t first_decode = end - program.serving.decode_stages;
    schedule_phase(plan, machine, figures, 0, first_decode, 0, program);
    schedule_phase(plan, machine, figures, first_decode, end, program.serving.decode_steps,
                   program);
}

}  // namespace tpusim
