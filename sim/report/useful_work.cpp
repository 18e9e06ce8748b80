#include "sim/report/useful_work.hpp"

#include <algorithm>

#include "isa/base/real.hpp"

namespace tpusim {

Count stated_useful_macs(const StageFigures& figures, const Stage& stage) {
    return checked_mul(stage.op.empty() ? figures.counters.macs : stage.useful_macs, stage.repeats);
}

Count useful_macs(const Figures& figures, const Program& program) {
    Count total = 0;
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        total = checked_add(total, stated_useful_macs(figures.stages[i], program.stages[i]));
    }
    return total;
}

std::vector<double> useful_macs_by_stage(const Figures& figures, const Program& program) {
    const std::vector<Stage>& stages = program.stages;
    const auto macs_of = [&](std::size_t i) { return real(figures.stages[i].counters.macs); };
    const auto runs_of = [&](std::size_t i) { return real(std::max<Count>(stages[i].repeats, 1)); };
    std::vector<double> useful(figures.stages.size());
    for (std::size_t first = 0; first < useful.size(); ++first) {
        const Stage& stating = stages[first];
        if (stating.op.empty()) {
            useful[first] = macs_of(first);
            continue;
        }
        if (stating.useful_macs == 0) continue;
        std::vector<std::size_t> call = {first};
        for (std::size_t i = first + 1; i < useful.size() && stages[i].useful_macs == 0; ++i) {
            if (stages[i].op == stating.op) call.push_back(i);
        }
        double macs = 0;
        for (const std::size_t i : call) macs += macs_of(i) * runs_of(i);
        // With none in the arrays, the vector cores do them.
        useful[first] = real(stating.useful_macs);
        if (macs == 0) continue;
        const double share = real(stating.useful_macs) * runs_of(first) / macs;
        for (const std::size_t i : call) useful[i] = share * macs_of(i);
    }
    return useful;
}

Count useful_array_macs(const Figures& figures, const Program& program) {
    const std::vector<double> useful = useful_macs_by_stage(figures, program);
    // Counting what is left out keeps the sum exact where that is nothing.
    double elsewhere = 0;
    for (std::size_t i = 0; i < useful.size(); ++i) {
        elsewhere += std::max(useful[i] - real(figures.stages[i].counters.macs), 0.0) *
                     real(program.stages[i].repeats);
    }
    return std::clamp<Count>(useful_macs(figures, program) - checked_round(elsewhere), 0,
                             figures.counters.macs);
}

}  // namespace tpusim
