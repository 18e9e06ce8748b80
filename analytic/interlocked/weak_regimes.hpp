#pragma once

#include <vector>

#include "analytic/interlocked/measures.hpp"
#include "analytic/predict.hpp"

namespace tpusim {

/// Where a stage's time rests on what the model knows only on average. docs/model.md lists them.
std::vector<ModelWarning> weak_regimes(const Measures& measures, const MemoryUse& use,
                                       const Machine& machine);

}  // namespace tpusim
