#pragma once

#include "workloads/graph/kernel.hpp"

// Products of tensors of any rank, whose leading axes broadcast, as batches of plain GEMMs.

namespace tpusim {

/// `gemm`: the plain kernel, with such leading axes and the option `transpose_a`.
Kernel with_batch_broadcast(Kernel gemm);
Kernel matmul_kernel();

}  // namespace tpusim
