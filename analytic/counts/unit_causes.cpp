#include "analytic/counts/unit_causes.hpp"

#include <algorithm>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

Cycles part_of(Cycles whole, double share) { return Cycles(checked_round(whole.real() * share)); }

ByCause vector_causes(const Stage& stage, const StageFigures& figures, double of_machine) {
    ByCause vector;
    ByCause uncharged = figures.by_cause;
    for_each_instruction(stage, [&](const Instruction& instruction) {
        const ByCause& charged = figures.instructions[instruction.id].cycles;
        uncharged.add(charged, -1);
        if (instruction.unit() == UnitKind::vector) vector.add(charged);
    });
    const Count active = figures.active_clusters + figures.active_vector_cores;
    const double of_active =
        active > 0 ? real(figures.active_vector_cores) / real(active) : of_machine;
    const Cycles all = figures.by_cause.total();
    const Cycles at_work = part_of(all - figures.by_cause[Cause::idle], of_active);
    Cycles left = std::max(at_work - vector.total(), 0_cy);
    const auto take = [&](Cause cause, Cycles wanted) {
        const Cycles taken = std::max(std::min({wanted, left, uncharged[cause]}), 0_cy);
        vector[cause] += taken;
        uncharged[cause] -= taken;
        left -= taken;
    };
    // The two kinds end a stage together, so they share the barrier by their numbers. What is then
    // left of a vector core's time, it spent waiting for instructions.
    take(Cause::barrier, part_of(uncharged[Cause::barrier], of_active));
    for (const CauseDeclaration& each : causes()) {
        if (each.cause != Cause::idle) take(each.cause, left);
    }
    left = part_of(all, of_machine) - at_work;
    take(Cause::idle, left);
    return vector;
}

}  // namespace

void divide_causes_by_kind(const Program& program, const Machine& machine, Figures& figures) {
    const double vector_cores = real(machine.vector_core_count());
    if (vector_cores == 0) return;
    const double of_machine = vector_cores / (vector_cores + real(machine.cluster_count()));
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        StageFigures& stage = figures.stages[i];
        stage.vector_by_cause = vector_causes(program.stages[i], stage, of_machine);
    }
}

}  // namespace tpusim
