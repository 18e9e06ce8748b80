#include "analytic/kohakutpu/timing.hpp"

#include <utility>

#include "analytic/kohakutpu/contention.hpp"
#include "analytic/kohakutpu/stages.hpp"
#include "analytic/kohakutpu/warnings.hpp"

namespace tpusim {
namespace kohakutpu {
namespace {

constexpr double kAlwaysAtWork = 0.95;
/// Single words that keep the DRAM less busy seldom meet there.
constexpr double kWordsMeet = 0.1;

// Shares of a stage's time, below which following the kicks was seen to change little.
constexpr double kBusyDispatcher = 0.6;
constexpr double kBusyWithHandovers = 0.2;
constexpr double kBacklogWithHandovers = 0.1;

bool kicks_matter(const Measures& measures) {
    const double dispatcher = measures[Measure::dispatcher];
    if (measures[Measure::hands_over] == 0) return dispatcher > kBusyDispatcher;
    return dispatcher > kBusyWithHandovers || measures[Measure::backed_up] > kBacklogWithHandovers;
}

/// Prices a stage as often as it takes to learn how its ports share the memory.
class StagePricer {
public:
    StagePricer(const Survey& survey, const Footprint& footprint, MachineState& state,
                StageFigures& figures)
        : survey_(survey),
          state_(state),
          figures_(figures),
          footprint_(footprint),
          loads_(survey, *state.rates.machine, state.routes),
          vector_cores_(state.vector_cores) {}

    StageOutcome price() {
        share_memory(nullptr);
        const bool shared = state_.rates.memory_can_limit(figures_.counters);
        const bool overlapped = state_.rates.machine->gmem.reads_in_flight > 1;
        const double entries = loads_.all_entries;
        if ((shared || overlapped) && entries > 0 && entries < ReadOrder::kMostEffort) {
            ReadOrder reads(state_.rates, false);
            if (std::optional<StageOutcome> outcome = pass(&reads, can_follow_kicks()))
                return *outcome;
        }
        if (entries > 0 && shared && overlapped) {
            ReadOrder sample(state_.rates, true);
            pass(&sample, false);
            share_memory(&sample);
            sampled_ = true;
        }
        StageOutcome outcome = at_mean_paces();
        // That took the other ports to be always at work. Try again with how much they were.
        const bool again = shared && survey_.grid != nullptr && learn_duties(outcome);
        if (can_follow_kicks() && kicks_matter(outcome.measures)) {
            if (std::optional<StageOutcome> followed = pass(nullptr, true)) return *followed;
            return at_mean_paces();
        }
        return again ? at_mean_paces() : outcome;
    }

    void measure_order(StageOutcome& outcome) const {
        outcome.measures.set(Measure::sampled, sampled_ ? 1 : 0);
        if (contention_.entries.front().ports <= 1 || outcome.cycles <= 0) return;
        const OrderPaces paces = state_.rates.order_paces();
        const double entries = std::ranges::max(loads_.entries);
        outcome.measures.set(Measure::order, (paces.worst - paces.best) * entries / outcome.cycles);
        outcome.measures.set(Measure::worst_order, paces.worst * entries / outcome.cycles / 2);
    }

private:
    [[nodiscard]] bool can_follow_kicks() const {
        return survey_.grid != nullptr && survey_.placement.cores > 1 &&
               figures_.counters.instructions <= KickOrder::kMostInstructions;
    }

    /// Returns false if the ports were always in each other's way.
    bool learn_duties(const StageOutcome& outcome) {
        const bool only_words = loads_.all_entries == 0;
        if (outcome.port_duty >= kAlwaysAtWork &&
            outcome.measures[Measure::words_on_dram] < kWordsMeet)
            return false;
        contention_.duty = contention_.word_duty = outcome.port_duty;
        if (only_words && outcome.cycles > 0) {
            // A port that writes leaves the path of the reads free.
            contention_.word_duty *= outcome.read_share;
            contention_.bus_writing =
                state_.rates.on_dram_bus(real(figures_.counters.gmem_write_bytes) /
                                         kWordBytes.real()) /
                outcome.cycles;
        }
        state_.rates.share_memory(contention_, figures_.counters);
        return true;
    }

    std::optional<StageOutcome> pass(ReadOrder* reads, bool follows_kicks) {
        if (std::exchange(priced_, true)) state_.vector_cores = vector_cores_;
        state_.rates.follows_reads = reads != nullptr;
        state_.rates.follows_kicks = follows_kicks;
        if (survey_.grid != nullptr) {
            return time_grid(*survey_.grid, survey_.placement, state_, reads, figures_);
        }
        return time_round(std::get<Round>(survey_.stage->work), state_, reads, figures_);
    }

    StageOutcome at_mean_paces() { return pass(nullptr, false).value_or(StageOutcome{}); }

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
    bool priced_ = false;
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
    pricer.measure_order(outcome);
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
    verdict.warnings = kohakutpu::warnings_of(outcome.measures);
    verdict.measures.assign(outcome.measures.all().begin(), outcome.measures.all().end());
}

}  // namespace tpusim
