#pragma once

#include <functional>
#include <optional>
#include <span>

#include "hw/program/memory_contents.hpp"
#include "hw/stats/observer.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

struct ExchangeOptions {
    /// By chip. With them values move, and every chip is followed.
    std::span<MemoryContents* const> memories;
    /// Follows every chip, even where some stand for the rest.
    bool all_chips = false;
    Observer* observer = nullptr;
    std::optional<Cycles> cycle_limit;
    /// Asked now and then, with the stage's cycles so far.
    std::function<bool(Cycles)> carry_on;
};

struct ExchangeResult {
    StageFigures figures;
    bool complete = true;
};

/// Simulates a stage that holds an Exchange, which must have passed the checker.
ExchangeResult simulate_exchange(const Stage& stage, const Machine& machine,
                                 const ExchangeOptions& options);

}  // namespace tpusim
