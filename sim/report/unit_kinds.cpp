#include "sim/report/unit_kinds.hpp"

namespace tpusim {

CausesByKind causes_by_kind(const StageFigures& stage) {
    CausesByKind kinds{stage.by_cause, stage.vector_by_cause};
    kinds.clusters.add(stage.vector_by_cause, -1);
    return kinds;
}

CausesByKind causes_by_kind(const Figures& figures, const Program& program) {
    CausesByKind kinds{figures.by_cause, {}};
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        kinds.vector_cores.add(figures.stages[i].vector_by_cause,
                               runs_in_totals(figures, program, i));
    }
    kinds.clusters.add(kinds.vector_cores, -1);
    return kinds;
}

bool is_shown(Cause cause, const Figures& figures) {
    return cause != Cause::idle &&
           (cause != Cause::communication || figures.by_cause[cause] > 0_cy);
}

Count runs_in_totals(const Figures& figures, const Program& program, std::size_t stage) {
    const Count repeats = program.stages[stage].repeats;
    if (stage + 1 < figures.stages.size() || repeats == 1) return repeats;
    Cycles rest = figures.cycles;
    for (std::size_t i = 0; i < stage; ++i)
        rest -= figures.stages[i].cycles * program.stages[i].repeats;
    return rest == figures.stages[stage].cycles ? 1 : repeats;
}

}  // namespace tpusim
