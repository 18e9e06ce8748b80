#pragma once

#include <vector>

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// `max_pool`, `average_pool` and `global_average_pool`.
std::vector<Kernel> pool_kernels();
Kernel batch_norm_kernel();
Kernel lrn_kernel();
Kernel resize_kernel();

}  // namespace tpusim
