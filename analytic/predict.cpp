#include "analytic/predict.hpp"

#include <algorithm>
#include <map>

#include "analytic/chips/exchange_timing.hpp"
#include "analytic/counts/bracket.hpp"
#include "analytic/counts/counters.hpp"
#include "analytic/counts/floor.hpp"
#include "analytic/counts/gather_copies.hpp"
#include "analytic/counts/levels.hpp"
#include "analytic/counts/surveyor.hpp"
#include "analytic/counts/tensor_accesses.hpp"
#include "analytic/counts/traffic.hpp"
#include "analytic/counts/unit_causes.hpp"
#include "analytic/interlocked/timing.hpp"
#include "analytic/kohakutpu/links/chain_model.hpp"
#include "analytic/kohakutpu/timing.hpp"

namespace tpusim {
namespace {

/// A smaller share of the run cannot move its total by much, even if it is off by half.
constexpr double kShareInDoubt = 0.1;

/// Each regime is described by its longest stage.
std::vector<ModelWarning> warnings_of_run(const Program& program, const Prediction& prediction) {
    struct Regime {
        const ModelWarning* longest = nullptr;
        double longest_cycles = 0;
        double cycles = 0;
    };
    std::map<std::string_view, Regime> regimes;
    double total = 0;
    for (std::size_t i = 0; i < program.stages.size(); ++i) {
        const double cycles = prediction.figures.stages[i].cycles.real() *
                              static_cast<double>(program.stages[i].repeats);
        total += cycles;
        for (const ModelWarning& warning : prediction.stages[i].warnings) {
            Regime& regime = regimes[warning.regime];
            regime.cycles += cycles;
            if (cycles < regime.longest_cycles) continue;
            regime.longest = &warning;
            regime.longest_cycles = cycles;
        }
    }
    std::vector<ModelWarning> warnings;
    for (const auto& [name, regime] : regimes) {
        if (regime.cycles >= kShareInDoubt * total) warnings.push_back(*regime.longest);
    }
    return warnings;
}

void add_exchange(Prediction& prediction, const Stage& stage, const Machine& machine) {
    ExchangePrediction exchange = predict_exchange(stage, machine);
    const auto repeats = static_cast<double>(stage.repeats);
    prediction.ideal_ns += exchange.verdict.ideal_ns * repeats;
    prediction.peak_ideal_ns += exchange.peak_ideal_ns * repeats;
    prediction.stages.push_back(std::move(exchange.verdict));
    prediction.figures.add(std::move(exchange.figures), stage.repeats);
}

/// The stages' models count the host's turnaround as part of a launch.
void name_host_waits(const Program& program, const Machine& machine, Prediction& prediction) {
    for (std::size_t i = 0; i < program.stages.size(); ++i) {
        if (program.stages[i].awaits_host &&
            machine.dispatch.host_turnaround * 2 > prediction.figures.stages[i].cycles)
            prediction.stages[i].bottleneck = "host";
    }
}

}  // namespace

Prediction predict(const Program& program, const Machine& machine) {
    if (needs_chain_model(program, machine)) {
        Prediction prediction = predict_on_chain(program, machine);
        divide_causes_by_kind(program, machine, prediction.figures);
        prediction.warnings = warnings_of_run(program, prediction);
        return prediction;
    }
    Surveyor surveyor(machine);
    const TensorTags tags(program);
    Roofline roofline(machine);
    BracketSum bracket;
    std::optional<InOrderTiming> in_order;
    // By the first chip that runs a stage, since each has a cache of its own.
    std::map<Count, InterlockedTiming> interlocked;
    switch (machine.core_kind) {
        case CoreKind::in_order: in_order.emplace(machine); break;
        case CoreKind::interlocked: break;
    }

    Prediction prediction;
    for (const Stage& stage : program.stages) {
        if (std::holds_alternative<Exchange>(stage.work)) {
            add_exchange(prediction, stage, machine);
            continue;
        }
        const Survey survey = surveyor.survey(stage);
        Footprint footprint = footprint_of(survey);
        StageFigures figures = count_stage(survey, machine);
        figures.levels = levels_of(survey, footprint, machine);
        figures.accesses = count_accesses(survey, tags, machine);

        StageVerdict& verdict = prediction.stages.emplace_back();
        if (in_order) {
            for (const Site& site : survey.sites) {
                if (site.executions > 0)
                    count_port_traffic(figures.counters, survey, site, machine);
            }
            in_order->time_stage(survey, footprint, figures, verdict);
            bracket.add(survey);
        } else {
            const bool last = &stage == &program.stages.back();
            interlocked.try_emplace(stage.chips.first, machine)
                .first->second.time_stage(survey, last, figures, verdict);
        }
        const Floor floor = roofline.next(survey, footprint);
        verdict.ideal_ns = machine.nanoseconds(floor.active);
        verdict.distinct = std::move(footprint.by_site);
        warn_of_varying_runs(survey, verdict);
        gather_copies(stage, survey.origins, figures, verdict);

        const auto repeats = static_cast<double>(stage.repeats);
        prediction.ideal_ns += verdict.ideal_ns * repeats;
        prediction.peak_ideal_ns += machine.nanoseconds(floor.peak) * repeats;
        prediction.figures.add(std::move(figures), stage.repeats);
    }
    if (in_order) prediction.bracket = bracket.total();
    name_host_waits(program, machine, prediction);
    divide_causes_by_kind(program, machine, prediction.figures);
    prediction.warnings = warnings_of_run(program, prediction);
    return prediction;
}

}  // namespace tpusim
