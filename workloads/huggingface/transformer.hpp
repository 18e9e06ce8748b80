#pragma once

#include "workloads/graph/workload.hpp"
#include "workloads/huggingface/model_config.hpp"

namespace tpusim::hf {

/// A prefill, decode steps or both, with the model's facts. docs/models.md has the dims and the
/// options. It is the whole model on one chip, and its Splitter writes a share.
Workload transformer(const ModelConfig& model, const Dims& dims, const Settings& settings);

}  // namespace tpusim::hf
