#pragma once

#include <vector>

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// `conv` and `conv_transpose`.
std::vector<Kernel> conv_kernels();

}  // namespace tpusim
