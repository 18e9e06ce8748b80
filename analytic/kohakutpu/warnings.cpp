#include "analytic/kohakutpu/warnings.hpp"

#include <array>
#include <string_view>

namespace tpusim::kohakutpu {
namespace {

// Shares of a stage's time, above which errors of 15% were seen; see docs/model-mesh.md.
constexpr double kSomeBacklog = 0.2;
constexpr double kLongBacklog = 0.45;
constexpr double kDispatcherWithHandovers = 0.35;
constexpr double kOrderCounts = 0.3;
constexpr double kOrderMatters = 0.4;
constexpr double kOrderDecides = 0.5;
constexpr double kFarOutlasts = 1.3;
constexpr double kSomeAlternation = 0.05;
constexpr double kLittleAlternation = 0.15;
constexpr double kMuchAlternation = 0.4;
constexpr double kCostlyBatches = 0.04;
constexpr double kCoresMeet = 0.55;
constexpr double kCoresQueue = 0.75;
constexpr double kBusyDram = 0.5;
constexpr double kBusyBus = 0.65;
constexpr double kFullBus = 0.85;
constexpr double kSomeRowOpening = 0.2;
constexpr double kMuchRowOpening = 0.5;

/// In a window of up to so many reads, one that changes places changes the pace.
constexpr Count kShortWindow = 4;
/// With no more reads in flight, a batch of them takes little longer than it would anyway.
constexpr Count kHardlyOverlapped = 2;

bool blocks_handovers(const StageStrain& strain) {
    return strain.hands_over && strain.several_ports && strain.backed_up > kLongBacklog;
}

bool blocks_last_signals(const StageStrain& strain) { return strain.backed_up > 1; }

bool has_busy_dispatcher(const StageStrain& strain) {
    return strain.hands_over && !strain.follows_kicks &&
           strain.dispatcher > kDispatcherWithHandovers;
}

bool hangs_on_order(const StageStrain& strain) {
    if (strain.order_is_sampled) return strain.order > kOrderMatters;
    if (strain.hands_over && strain.order > kOrderDecides) return true;
    if (strain.order <= kOrderCounts) return false;
    return strain.order_has_mean_times &&
           strain.worst_order > (strain.reads_in_flight <= kShortWindow ? 1 : kFarOutlasts);
}

bool mixes_words(const StageStrain& strain) {
    return strain.mixed_words > kMuchAlternation && strain.batching > kCostlyBatches;
}

// A port with time to spare lets its cores take turns or collide. In a full one, reads that seldom
// meet writes can come to do so all the time.
bool hangs_on_phase(const StageStrain& strain) {
    if (strain.reads_in_flight <= kHardlyOverlapped || strain.shared_port <= kCoresMeet)
        return false;
    if (strain.shared_port < kCoresQueue) return strain.backed_up > kSomeBacklog;
    return strain.backed_up > kLongBacklog && strain.mixed_words > kSomeAlternation &&
           strain.mixed_words < kLittleAlternation;
}

bool shares_words(const StageStrain& strain) {
    return strain.several_ports && strain.words_on_dram > kBusyDram;
}

// A full bus sets the time whatever the order on it.
bool has_busy_bus(const StageStrain& strain) {
    return strain.banked_bus > kBusyBus && strain.banked_bus < kFullBus &&
           strain.row_opening > kSomeRowOpening;
}

bool misses_rows(const StageStrain& strain) { return strain.row_opening > kMuchRowOpening; }

struct Regime {
    bool (*holds)(const StageStrain&);
    std::string_view name;
    std::string_view text;
};

constexpr std::array kRegimes = {
    Regime{blocks_handovers, "blocked_handover",
           "writes back up into the routers while cores pass work between their two units; only "
           "the last signal before a handover is priced behind other units' writes, so the "
           "prediction is too short"},
    Regime{blocks_last_signals, "blocked_signals",
           "the round ends while writes still stand in the routers, and its time depends on "
           "whose last signal is behind them; the prediction may be too short or too long"},
    Regime{has_busy_dispatcher, "busy_dispatcher",
           "cores pass work between their two units through a dispatcher that is often busy, in "
           "a stage too long to follow its kicks; their wait for its turn is not priced, so the "
           "prediction is too short"},
    Regime{hangs_on_order, "read_order",
           "the time depends on the order in which the ports' reads reach the DRAM, which is "
           "only estimated here; the prediction may be too short or too long"},
    Regime{mixes_words, "mixed_words",
           "vector cores' reads alternate with a backlog of writes in one memory port, in "
           "batches whose size is an estimate; the prediction is more often too long than too "
           "short"},
    Regime{hangs_on_phase, "port_phase",
           "vector cores whose writes overflow the port that they share can settle into taking "
           "turns or into colliding, and a few cycles decide which; the prediction may be too "
           "short or too long"},
    Regime{shares_words, "shared_words",
           "vector cores on several ports keep the DRAM nearly full with single words, and how "
           "often they meet there is an average; the prediction may be too short or too long"},
    Regime{has_busy_bus, "busy_bus",
           "a banked DRAM's bus is nearly full, and the rows that reads and writes close for "
           "each other are only a chance; the prediction may be too short or too long"},
    Regime{misses_rows, "row_misses",
           "opening a DRAM row takes much of a read's time, and which reads miss is only a "
           "chance; the prediction is too short where windows keep meeting in a bank"}};

}  // namespace

std::vector<ModelWarning> warnings_of(const StageStrain& strain) {
    std::vector<ModelWarning> warnings;
    for (const Regime& regime : kRegimes) {
        if (regime.holds(strain))
            warnings.push_back({std::string(regime.name), std::string(regime.text)});
    }
    return warnings;
}

}  // namespace tpusim::kohakutpu
