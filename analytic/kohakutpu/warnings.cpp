#include "analytic/kohakutpu/warnings.hpp"

#include "analytic/kohakutpu/doubts.hpp"

namespace tpusim::kohakutpu {
namespace {

// Shares of a stage's time, above which errors of 15% were seen; see docs/model-mesh.md.
constexpr double kDispatcherWithHandovers = 0.35;
constexpr double kOrderMatters = 0.4;
constexpr double kMuchRowOpening = 0.5;
constexpr double kCoresMeet = 0.55;
constexpr double kCoresQueue = 0.75;
constexpr double kSomeBacklog = 0.2;
/// Measure::overlapped_reads is over this from three reads in flight on.
constexpr double kHardlyOverlapped = 0.25;

/// Only a port with a little time to spare lets its cores either take turns or collide.
bool hangs_on_phase(const Measures& measures) {
    const double busy = measures[Measure::shared_port];
    return busy > kCoresMeet && busy < kCoresQueue && measures[Measure::backed_up] > kSomeBacklog &&
           measures[Measure::overlapped_reads] > kHardlyOverlapped;
}

/// The fitted doubts cannot cover these. Their runs have few rounds, few very long stages and one
/// clock, and a doubt cannot fall again as its cause grows, as port_phase does.
bool holds_by_rule(Regime regime, const Measures& measures) {
    switch (regime) {
        case Regime::blocked_signals: return measures[Measure::left_in_routers] > 0;
        case Regime::busy_dispatcher:
            return measures[Measure::hands_over] > 0 && measures[Measure::mean_kicks] > 0 &&
                   measures[Measure::dispatcher] > kDispatcherWithHandovers;
        case Regime::read_order:
            return measures[Measure::sampled] > 0 && measures[Measure::order] > kOrderMatters;
        case Regime::port_phase: return hangs_on_phase(measures);
        case Regime::row_misses: return measures[Measure::row_opening] > kMuchRowOpening;
        default: return false;
    }
}

ModelWarning warning_of(Regime regime) {
    switch (regime) {
        case Regime::blocked_requests:
            return {"blocked_requests",
                    "writes back up into the routers, and other units' requests and instructions "
                    "wait behind them for a time that is an estimate; the prediction may be too "
                    "short or too long"};
        case Regime::blocked_handover:
            return {"blocked_handover",
                    "writes back up into the routers while cores pass work between their two "
                    "units; only the last signal before a handover is priced behind other units' "
                    "writes, so the prediction is more often too short"};
        case Regime::blocked_signals:
            return {"blocked_signals",
                    "the round ends while writes still stand in the routers, and its time depends "
                    "on whose last signal is behind them; the prediction may be too short or too "
                    "long"};
        case Regime::busy_dispatcher:
            return {"busy_dispatcher",
                    "cores pass work between their two units through a dispatcher that is often "
                    "busy, in a stage too long to follow its kicks; their wait for its turn is not "
                    "priced, so the prediction is too short"};
        case Regime::read_order:
            return {"read_order",
                    "the time depends on the order in which the ports' reads reach the DRAM, which "
                    "a few cycles can change; the prediction is more often too short"};
        case Regime::mixed_words:
            return {"mixed_words",
                    "vector cores' reads alternate with writes in one memory port, in batches "
                    "whose size is an estimate; the prediction is more often too long than too "
                    "short"};
        case Regime::port_phase:
            return {"port_phase",
                    "vector cores whose writes overflow the port that they share can settle into "
                    "taking turns or into colliding, and a few cycles decide which; the prediction "
                    "may be too short or too long"};
        case Regime::shared_words:
            return {"shared_words",
                    "vector cores read single words while other reads use the DRAM, and how often "
                    "they meet there is an average; the prediction may be too short or too long"};
        case Regime::busy_bus:
            return {"busy_bus",
                    "reads and writes share a banked DRAM's one bus, and the rows that they close "
                    "for each other are only a chance; the prediction is more often too short"};
        case Regime::row_misses:
        case Regime::count: break;
    }
    return {"row_misses",
            "which reads open a DRAM row is only a chance, and one late answer can change the "
            "order of the ports' reads for good; the prediction is more often too short"};
}

}  // namespace

std::vector<ModelWarning> warnings_of(const Measures& measures) {
    const std::vector<Regime> doubted =
        regimes_in_doubt(fitted_doubts(), measures.all(), kLeastCondition);
    std::vector<ModelWarning> warnings;
    for (std::size_t i = 0; i < static_cast<std::size_t>(Regime::count); ++i) {
        const auto regime = static_cast<Regime>(i);
        if (holds_by_rule(regime, measures) || std::ranges::count(doubted, regime) > 0)
            warnings.push_back(warning_of(regime));
    }
    return warnings;
}

}  // namespace tpusim::kohakutpu
