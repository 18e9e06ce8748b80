#pragma once

#include "analytic/doubt.hpp"
#include "analytic/interlocked/measures.hpp"

namespace tpusim {

enum class Regime : std::uint8_t {
    unfair_network,
    backpressure,
    staggered_start,
    core_overlap,
    hot_blocks,
    short_ring,
    partial_misses,
    near_capacity,
    l2_drift,
    dram_pauses,
    count
};

/// A statistical fit to the simulator's runs, as docs/model.md says.
std::span<const Doubt<Regime, Measure>> fitted_doubts();
/// As scripts/fit_doubts.py has it for these cores.
constexpr double kLeastCondition = 0.04;

}  // namespace tpusim
