#include "analytic/kohakutpu/warnings.hpp"

namespace tpusim::kohakutpu {
namespace {

// Shares of a stage's time, above which errors of 15% were seen; see docs/model-mesh.md.
constexpr double kLongBacklog = 0.5;
constexpr double kDispatcherWithHandovers = 0.35;
constexpr double kSaturatedDispatcher = 0.8;
constexpr double kOrderMatters = 0.4;
constexpr double kOrderDecides = 0.6;
constexpr double kMuchAlternation = 0.4;
constexpr double kBusyDram = 0.6;
constexpr double kMuchRowOpening = 0.5;

}  // namespace

std::vector<ModelWarning> warnings_of(const StageStrain& strain) {
    std::vector<ModelWarning> warnings;
    if (strain.hands_over && strain.several_ports && strain.backed_up > kLongBacklog) {
        warnings.push_back(
            {"blocked_handover",
             "writes back up into the routers while cores pass work between their two units; the "
             "signals and transfers that wait behind other units' writes are not priced, so the "
             "prediction is too short"});
    }
    if (strain.hands_over && strain.dispatcher > kDispatcherWithHandovers) {
        warnings.push_back(
            {"busy_dispatcher",
             "cores pass work between their two units through a dispatcher that is often busy; "
             "their wait for its turn is not priced, so the prediction is too short"});
    }
    // The order of reads follows from when each port starts, which a busy dispatcher blurs.
    if (strain.order > (strain.dispatcher > kSaturatedDispatcher ? kOrderMatters : kOrderDecides) &&
        (strain.order_is_sampled || strain.dispatcher > kSaturatedDispatcher)) {
        warnings.push_back(
            {"read_order",
             "the time depends on the order in which the ports' reads reach the DRAM, which is "
             "only estimated here; the prediction may be too short or too long"});
    }
    if (strain.mixed_words > kMuchAlternation) {
        warnings.push_back(
            {"mixed_words",
             "vector cores' reads alternate with a backlog of writes in one memory port, in "
             "batches whose size is an estimate; the prediction is more often too long than too "
             "short"});
    }
    if (strain.several_ports && strain.words_on_dram > kBusyDram) {
        warnings.push_back(
            {"shared_words",
             "vector cores on several ports keep the DRAM nearly full with single words, and how "
             "often they meet there is an average; the prediction tends to be too long"});
    }
    if (strain.row_opening > kMuchRowOpening) {
        warnings.push_back(
            {"row_misses",
             "opening a DRAM row takes much of a read's time, and which reads miss is only a "
             "chance; the prediction is too short where windows keep meeting in a bank"});
    }
    return warnings;
}

}  // namespace tpusim::kohakutpu
