#pragma once

#include <span>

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
using ByRegime = std::array<double, static_cast<std::size_t>(Regime::count)>;

/// One way to be far off: its cause over a limit, times the conditions under which that counts.
struct Doubt {
    struct Factor {
        Measure measure{};
        double power = 0;
    };
    static constexpr std::size_t kMostConditions = 8;
    /// A condition that is absent lessens a doubt, and does not rule it out.
    static constexpr double kLeastCondition = 0.004;

    Regime regime{};
    double limit = 1;
    Factor cause;
    std::array<Factor, kMostConditions> conditions;
};

/// A statistical fit to the simulator's runs, as docs/model.md says.
std::span<const Doubt> fitted_doubts();

struct Doubts {
    /// A warning is due from 1 on.
    double total = 0;
    /// The most that any doubt of each regime puts at stake: its cause, times its size up to 1.
    /// A large doubt can have a tiny cause, which then explains nothing.
    ByRegime at_stake{};
};

Doubts doubts_of(const Measures& measures);

}  // namespace tpusim
