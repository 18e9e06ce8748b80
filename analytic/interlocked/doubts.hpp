#pragma once

#include "analytic/interlocked/measures.hpp"

namespace tpusim {

enum class Regime : std::uint8_t {
    unfair_network,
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
using ByRegime = std::array<double, static_cast<std::size_t>(Regime::count)>;

/// How far each regime goes towards a warning, which is due once they add up to 1.
ByRegime doubts_of(const Measures& measures);

}  // namespace tpusim
