#pragma once

#include "workloads/graph/workload.hpp"
#include "workloads/models/model_config.hpp"

namespace tpusim {

/// One forward pass of a model. `dims` are `batch` and `length`; `settings` are `phase` and
/// `layers` (docs/workloads.md).
Workload transformer(const ModelConfig& model, const Dims& dims, const Settings& settings);

}  // namespace tpusim
