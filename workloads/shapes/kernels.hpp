#pragma once

#include <vector>

#include "workloads/graph/kernel.hpp"

// Kernels that move elements, and change none.

namespace tpusim {

/// `concat` has the operands x0, x1 and so on, up to this many.
constexpr std::size_t kMostConcatenated = 128;

/// `reshape`, `transpose`, `slice`, `expand`, `pad` and `concat`.
std::vector<Kernel> shape_kernels();
Kernel embedding_kernel();

}  // namespace tpusim
