#pragma once

#include "workloads/graph/workload.hpp"
#include "workloads/onnx/import.hpp"

namespace tpusim::onnx {

/// The calls of a model that lower_to_kernels() has been over.
Workload emit_calls(Imported& imported, bool with_values);

}  // namespace tpusim::onnx
