#pragma once

#include <vector>

#include "analytic/interlocked/causes.hpp"
#include "analytic/predict.hpp"

namespace tpusim {

/// Where a stage's time rests on what the model knows only on average. docs/model.md lists them.
std::vector<ModelWarning> weak_regimes(const TimedStage& timed, const MemoryUse& use,
                                       const Machine& machine);

}  // namespace tpusim
