#pragma once

#include <span>

#include "analytic/kohakutpu/stages.hpp"

namespace tpusim::kohakutpu {

/// What one mesh does in a stage.
struct MeshPart {
    Count mesh = 0;
    MachineState* state = nullptr;
    /// Of a grid, or of a round with no loops of steps.
    Survey survey;
    Footprint footprint;
    StageFigures figures;
    StageOutcome outcome;
    /// From the start of each move to its end.
    double mover_busy = 0;
};

/// Prices a round whose meshes depend on one another, or that has moves. It takes a part for every
/// mesh, in the chain's order, and writes their figures as time_on_one_mesh() does.
void time_chain_round(std::span<MeshPart> parts, bool scripted);

}  // namespace tpusim::kohakutpu
