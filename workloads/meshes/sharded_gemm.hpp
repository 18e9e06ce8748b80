#pragma once

#include <string_view>

#include "workloads/gemm/lower.hpp"
#include "workloads/meshes/gemm_shards.hpp"

namespace tpusim {

/// As `--shard` takes it.
std::string_view name(ShardAxis axis);

/// As Compilation::choose_tiling(), and how the meshes share the GEMM: by price, or by `--shard`.
/// The result has one mesh where they do not. `problem` has its formats.
GemmShards choose_shards(Compilation& compilation, const GemmJob& job, const GemmProblem& problem);

/// Adds the stages that bring the operands from the first mesh, compute, and bring the result back,
/// and the host's part in that. `operands` are whole_operands(), in memory.
void lower_shards(Compilation& compilation, const GemmJob& job, const GemmShards& shards,
                  GemmOperands operands);

}  // namespace tpusim
