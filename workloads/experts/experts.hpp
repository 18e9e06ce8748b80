#pragma once

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// The routed experts of one layer, without the router's GEMM and any shared expert.
Kernel experts_kernel();

}  // namespace tpusim
