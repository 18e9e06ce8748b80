#pragma once

#include "analytic/doubt.hpp"
#include "analytic/kohakutpu/measures.hpp"

namespace tpusim::kohakutpu {

enum class Regime : std::uint8_t {
    blocked_requests,
    blocked_handover,
    blocked_signals,
    busy_dispatcher,
    read_order,
    mixed_words,
    port_phase,
    shared_words,
    busy_bus,
    row_misses,
    count
};

/// A statistical fit to the simulator's runs, as docs/model.md says.
std::span<const Doubt<Regime, Measure>> fitted_doubts();
/// As scripts/fit_doubts.py has it for these cores.
constexpr double kLeastCondition = 0.004;

}  // namespace tpusim::kohakutpu
