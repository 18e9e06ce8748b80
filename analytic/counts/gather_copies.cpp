#include "analytic/counts/gather_copies.hpp"

#include <algorithm>

namespace tpusim {

void warn_of_varying_runs(const Survey& survey, StageVerdict& verdict) {
    const auto varies = [](const Site& site) { return site.run.varying == Varying::work; };
    if (std::ranges::none_of(survey.sites, varies)) return;
    verdict.warnings.push_back(
        {"varying_run",
         "a vector run finds other code, descriptors or counts on some of its executions than on "
         "the first, and all are priced as the first; the time and the counts may be too high or "
         "too low. Load what the run reads ahead of it, in the same loop"});
}

void gather_copies(const Stage& stage, const std::vector<int>& origins, StageFigures& figures,
                   StageVerdict& verdict) {
    if (origins.empty()) return;
    std::vector<InstructionFigures> instructions(instruction_count(stage));
    std::vector<Bytes> distinct(instructions.size());
    for (std::size_t copy = 0; copy < origins.size(); ++copy) {
        const int id = origins[copy];
        instructions[id].executions += figures.instructions[copy].executions;
        instructions[id].cycles.add(figures.instructions[copy].cycles);
        instructions[id].moved += figures.instructions[copy].moved;
        distinct[id] = std::max(distinct[id], verdict.distinct[copy]);
    }
    figures.instructions = std::move(instructions);
    verdict.distinct = std::move(distinct);
}

}  // namespace tpusim
