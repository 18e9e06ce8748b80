#pragma once

#include <vector>

#include "analytic/kohakutpu/stall_accounting.hpp"
#include "analytic/predict.hpp"

namespace tpusim::kohakutpu {

/// The regimes of docs/model-mesh.md that a stage is in.
std::vector<ModelWarning> warnings_of(const StageStrain& strain);

}  // namespace tpusim::kohakutpu
