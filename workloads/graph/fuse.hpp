#pragma once

#include "workloads/graph/workload.hpp"

namespace tpusim {

/// Puts a bias, an activation and a residual into the GEMM or convolution before them, and joins
/// chains of elementwise calls into one pass over memory. Tensors keep their numbers and names;
/// those between fused calls are no longer written.
Workload fuse(Workload workload);

}  // namespace tpusim
