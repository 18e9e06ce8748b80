#include "analytic/kohakutpu/timing.hpp"

#include "analytic/kohakutpu/contention.hpp"
#include "analytic/kohakutpu/stages.hpp"
#include "analytic/kohakutpu/warnings.hpp"

namespace tpusim {
namespace kohakutpu {
namespace {

constexpr double kAlwaysAtWork = 0.95;

/// Prices a stage as often as it takes to learn how its ports share the memory.
class StagePricer {
public:
    StagePricer(const Survey& survey, const Footprint& footprint, MachineState& state,
                StageFigures& figures)
        : survey_(survey),
          state_(state),
          figures_(figures),
          footprint_(footprint),
          loads_(survey, *state.rates.machine, state.routes) {}

    StageOutcome price() {
        share_memory(nullptr);
        const bool shared = state_.rates.memory_can_limit(figures_.counters);
        if (!shared && state_.rates.machine->gmem.reads_in_flight == 1) return at_mean_paces();

        vector_cores_ = state_.vector_cores;
        const double entries = loads_.all_entries;
        if (entries > 0 && entries < ReadOrder::kMostEffort) {
            ReadOrder reads(state_.rates, false);
            if (std::optional<StageOutcome> outcome = pass(&reads)) return *outcome;
            state_.vector_cores = vector_cores_;
        }
        if (entries > 0 && shared && state_.rates.machine->gmem.reads_in_flight > 1) {
            ReadOrder sample(state_.rates, true);
            pass(&sample);
            state_.vector_cores = vector_cores_;
            share_memory(&sample);
            sampled_ = true;
        }
        StageOutcome outcome = at_mean_paces();
        // That took the other ports to be always at work. Try again with how much they were.
        if (!shared || survey_.grid == nullptr || outcome.port_duty >= kAlwaysAtWork)
            return outcome;
        contention_.duty = outcome.port_duty;
        state_.vector_cores = vector_cores_;
        state_.rates.share_memory(contention_, figures_.counters);
        return at_mean_paces();
    }

    void add_contention(StageStrain& strain) const {
        strain.several_ports =
            contention_.entries.front().ports > 1 || contention_.bursts.front().ports > 1;
        strain.order_is_sampled = sampled_;
        if (contention_.entries.front().ports > 1 && strain.cycles > 0) {
            strain.order =
                state_.rates.order_spread() * std::ranges::max(loads_.entries) / strain.cycles;
        }
    }

private:
    std::optional<StageOutcome> pass(ReadOrder* reads) {
        state_.rates.follows_reads = reads != nullptr;
        if (survey_.grid != nullptr) {
            return time_grid(*survey_.grid, survey_.placement, state_, reads, figures_);
        }
        return time_round(std::get<Round>(survey_.stage->work), state_, reads, figures_);
    }

    StageOutcome at_mean_paces() { return pass(nullptr).value_or(StageOutcome{}); }

    void share_memory(const ReadOrder* sample) {
        contention_ = contention_of(loads_, footprint_, state_.routes, sample);
        if (survey_.grid != nullptr)
            contention_.stagger = stagger_of(survey_.placement, state_.rates);
        state_.rates.share_memory(contention_, figures_.counters);
    }

    const Survey& survey_;
    MachineState& state_;
    StageFigures& figures_;
    const Footprint& footprint_;
    PortLoads loads_;
    bool sampled_ = false;
    MemoryContention contention_;
    /// As they were before the stage.
    std::map<int, VectorTracker> vector_cores_;
};

}  // namespace

StageOutcome time_on_one_mesh(const Survey& survey, const Footprint& footprint, MachineState& state,
                              StageFigures& figures) {
    figures.instructions.resize(instruction_count(*survey.stage));
    StagePricer pricer(survey, footprint, state, figures);
    StageOutcome outcome = pricer.price();
    pricer.add_contention(outcome.strain);
    return outcome;
}

}  // namespace kohakutpu

struct InOrderTiming::State : kohakutpu::MachineState {
    using MachineState::MachineState;
};

InOrderTiming::InOrderTiming(const Machine& machine) : state_(std::make_unique<State>(machine)) {}
InOrderTiming::~InOrderTiming() = default;

void InOrderTiming::time_stage(const Survey& survey, const Footprint& footprint,
                               StageFigures& figures, StageVerdict& verdict) {
    kohakutpu::StageOutcome outcome = time_on_one_mesh(survey, footprint, *state_, figures);
    verdict.bottleneck = std::move(outcome.bottleneck);
    verdict.warnings = kohakutpu::warnings_of(outcome.strain);
}

}  // namespace tpusim
