#pragma once

#include "workloads/graph/kernel.hpp"

namespace tpusim {

Kernel gemm_kernel();

/// Reference::error for sums of `terms` products on this machine's array.
double product_error(const Machine& machine, Count terms);

}  // namespace tpusim
