#include "analytic/kohakutpu/timing.hpp"

#include "analytic/kohakutpu/stages.hpp"

namespace tpusim {
namespace kohakutpu {
namespace {

constexpr double kAlwaysAtWork = 0.95;

/// The entries that a stage's fills ask of memory.
double entries_asked(const Survey& survey) {
    double entries = 0;
    for (const Site& site : survey.sites) {
        if (const auto* fill = site.as<Fill>()) {
            entries += real(site.asking(site.executions)) * real(fill->entries);
        }
    }
    return entries;
}

double span_of(const Touched& gmem) {
    Count begin = std::numeric_limits<Count>::max();
    Count end = 0;
    for (const Region& region : gmem.read.empty() ? gmem.written : gmem.read) {
        begin = std::min(begin, region.begin());
        end = std::max(end, region.end());
    }
    return end > begin ? real(end - begin) : 1;
}

/// Prices a stage as often as it takes to learn how its ports share the memory.
class StagePricer {
public:
    StagePricer(const Survey& survey, const Footprint& footprint, MachineState& state,
                StageFigures& figures)
        : survey_(survey),
          state_(state),
          figures_(figures),
          contention_(survey.grid != nullptr
                          ? contention_in(survey.placement, state)
                          : contention_in(std::get<Round>(survey.stage->work), state)) {
        contention_.span = span_of(footprint.gmem);
    }

    StageOutcome price() {
        state_.rates.share_memory(contention_, figures_.counters);
        const bool shared = state_.rates.memory_can_limit(figures_.counters);
        if (!shared && state_.rates.machine->gmem.reads_in_flight == 1) return at_mean_paces();

        vector_cores_ = state_.vector_cores;
        const double entries = entries_asked(survey_);
        if (entries > 0 && (shared || entries < ReadOrder::kMostEffort)) {
            ReadOrder reads(state_.rates);
            if (entries >= ReadOrder::kMostEffort) reads.sample_only();
            if (std::optional<StageOutcome> outcome = pass(&reads)) return *outcome;
            contention_.blocking = reads.blocking();
            start_again();
        }
        StageOutcome outcome = at_mean_paces();
        // That took the other ports to be always at work. Try again with how much they were.
        if (!shared || survey_.grid == nullptr || outcome.port_duty >= kAlwaysAtWork)
            return outcome;
        contention_.duty = outcome.port_duty;
        start_again();
        return at_mean_paces();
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

    void start_again() {
        state_.vector_cores = vector_cores_;
        state_.rates.share_memory(contention_, figures_.counters);
    }

    const Survey& survey_;
    MachineState& state_;
    StageFigures& figures_;
    MemoryContention contention_;
    /// As they were before the stage.
    std::map<int, VectorTracker> vector_cores_;
};

}  // namespace
}  // namespace kohakutpu

struct InOrderTiming::State : kohakutpu::MachineState {
    using MachineState::MachineState;
};

InOrderTiming::InOrderTiming(const Machine& machine) : state_(std::make_unique<State>(machine)) {}
InOrderTiming::~InOrderTiming() = default;

void InOrderTiming::time_stage(const Survey& survey, const Footprint& footprint,
                               StageFigures& figures, StageVerdict& verdict) {
    figures.instructions.resize(instruction_count(*survey.stage));
    verdict.bottleneck =
        kohakutpu::StagePricer(survey, footprint, *state_, figures).price().bottleneck;
}

}  // namespace tpusim
