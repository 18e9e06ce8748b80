#pragma once

#include "analytic/predict.hpp"

namespace tpusim {

/// Whether the machine has linked meshes, or the program has moves, scripts or loops of steps.
bool needs_chain_model(const Program& program, const Machine& machine);

/// predict(), without the run's warnings. Each mesh's part of a stage is counted as on one mesh;
/// docs/model-links.md derives the rest.
Prediction predict_on_chain(const Program& program, const Machine& machine);

}  // namespace tpusim
