#pragma once

#include <vector>

#include "workloads/graph/kernel.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {

/// Functions of one element, `cast`, `quantise`, and those that combine broadcast tensors.
std::vector<Kernel> elementwise_kernels();
/// Does its call's `fused` calls in one pass. Only fuse() makes calls of it.
const Kernel& fused_elementwise_kernel();
/// The reductions of a row, `softmax` and the norms.
std::vector<Kernel> row_kernels();
std::vector<RowSweep> rmsnorm_sweeps(const Call& call);
/// `head_norm`, and `norm_sum`, which names the second result of a norm that adds.
std::vector<Kernel> transformer_norm_kernels();
/// `linear` and `gated_mlp`.
std::vector<Kernel> layer_kernels();

/// Multiplies by `gain`, and writes fp8 without overflow. `work` needs no sweeps.
void lower_quantising(Compilation& compilation, VectorWork work, double gain);

/// A kernel from x[m,n] to y[m,n] with the option `format`, and no lowering or reference yet.
Kernel vector_kernel(std::string name, std::string summary);
/// What a call of such a kernel works on, with no sweeps yet.
VectorWork work_of(const Call& call);

}  // namespace tpusim
