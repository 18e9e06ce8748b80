#pragma once

#include <vector>

#include "analytic/kohakutpu/measures.hpp"
#include "analytic/predict.hpp"

namespace tpusim::kohakutpu {

/// The regimes of docs/model-mesh.md that a stage is in.
std::vector<ModelWarning> warnings_of(const Measures& measures);

}  // namespace tpusim::kohakutpu
