#include "analytic/interlocked/weak_regimes.hpp"

#include <fmt/format.h>

#include "analytic/interlocked/doubts.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

ModelWarning warning_of(Regime regime, const MemoryUse& use, const Measures& measures,
                        bool has_cache) {
    const auto percent = [&](Measure part) { return fmt::format("{:.0f}%", 100 * measures[part]); };
    const auto size = [](double bytes) { return binary_size(Bytes(checked_round(bytes))); };
    switch (regime) {
        case Regime::unfair_network:
            return {"unfair_network",
                    fmt::format("the busiest link is in use for {} of the time, and routers then "
                                "favour the cores near the memories; how far the others fall "
                                "behind is an estimate, and the time is more often too short",
                                percent(Measure::network))};
        case Regime::backpressure:
            return {
                "backpressure",
                fmt::format("the DRAM is busy for {} of the time, and its full controllers hold "
                            "requests in the routers, in the way of those for idle ones; what "
                            "that costs is an estimate, and the time is more often too short",
                            percent(Measure::dram))};
        case Regime::staggered_start:
            return {"staggered_start",
                    fmt::format("the last core waits for {} of the time behind the others' first "
                                "requests; the order in which they then meet is not followed, and "
                                "the time may be off either way",
                                percent(Measure::parting))};
        case Regime::core_overlap:
            return {
                "core_overlap",
                fmt::format("memory is busy for {} of the time, and the cores are taken to use it "
                            "together; how far they take turns instead is an estimate, so the "
                            "time may be off either way",
                            percent(Measure::memory))};
        case Regime::short_ring:
            return {"short_ring",
                    "each step waits for its busiest channel, with too few buffers for the others "
                    "to run ahead; that depends on the addresses, and the time is more often too "
                    "short"};
        case Regime::hot_blocks:
            return {"hot_blocks",
                    fmt::format("a few blocks take much of the time; which of those share a {} "
                                "depends on their addresses, so the time may be off either way",
                                has_cache ? "slice or a channel" : "channel")};
        case Regime::partial_misses:
            return {"partial_misses",
                    "only some of a loop's reads miss the L2, and its buffers are too few to hide "
                    "those; which cores meet them is not followed, so the time may be off either "
                    "way"};
        case Regime::near_capacity:
            return {"near_capacity",
                    fmt::format("lines are used again after about as much as the L2 holds; a "
                                "little unevenness moves the misses by {}, so the time may be off "
                                "either way",
                                size(use.marginal))};
        case Regime::l2_drift:
            return {"l2_drift",
                    fmt::format(
                        "a few steps of all the cores fill the L2, so those that share "
                        "lines can drift apart and fetch up to {} more; the time may be too short",
                        size(use.drifting_far))};
        case Regime::dram_pauses:
        case Regime::count: break;
    }
    return {"dram_pauses",
            fmt::format("the DRAM is busy for {} of the time, and the buffers do not cover a "
                        "refresh or a batch of writes; only their mean delay is priced, so the "
                        "time is more often too short",
                        percent(Measure::dram))};
}

}  // namespace

std::vector<ModelWarning> weak_regimes(const Measures& measures, const MemoryUse& use,
                                       const Machine& machine) {
    std::vector<ModelWarning> warnings;
    for (const Regime regime : regimes_in_doubt(fitted_doubts(), measures.all(), kLeastCondition))
        warnings.push_back(warning_of(regime, use, measures, machine.has_cache()));
    return warnings;
}

}  // namespace tpusim
