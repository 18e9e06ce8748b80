#pragma once

#include <span>
#include <vector>

#include "isa/program/program.hpp"

namespace tpusim {

/// A stage that does the same as another, in more text.
struct PeeledStage {
    Stage stage;
    /// By Instruction::id: the id of the instruction that it is a copy of.
    std::vector<int> origins;
};

/// Splits each of `loops`, which must be in `stage` and have constant trips, into a loop of its
/// first trip and a loop of the rest.
PeeledStage peel_first_trips(const Stage& stage, std::span<const Loop* const> loops);

}  // namespace tpusim
