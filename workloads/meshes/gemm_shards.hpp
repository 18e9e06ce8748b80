#pragma once

#include <vector>

#include "workloads/gemm/search.hpp"
#include "workloads/relayout/move.hpp"

namespace tpusim {

/// A GEMM cut along one dim, with a shard for each of the chain's first so many meshes.
///
/// Every mesh runs the first shard's program. So each holds its shard of an operand where the
/// first mesh holds the first shard, with the strides of the whole.
struct GemmShards {
    ShardAxis axis = ShardAxis::none;
    Count meshes = 1;
    GemmProblem whole;
    GemmProblem shard;
    GemmTiling tiling;
    const Epilogue* epilogue = nullptr;
};

/// What one mesh computes if `meshes` share the GEMM evenly, in whole blocks.
GemmProblem shard_problem(const GemmProblem& whole, ShardAxis axis, Count meshes,
                          const Machine& machine);
/// A tiling pads a shard, which may leave the last meshes nothing.
Count meshes_with_work(const GemmShards& shards, const Machine& machine);
/// The layouts of the whole tensors, at address 0.
GemmOperands whole_operands(const GemmShards& shards, const Machine& machine);

/// What the other meshes need of one operand.
struct SharedOperand {
    Stored* stored = nullptr;
    /// Each needs all of it.
    bool replicated = false;
    /// From the first mesh to each of the others, in the chain's order.
    std::vector<Move> parts;
};
/// They point into `operands`.
std::vector<SharedOperand> shared_operands(const GemmShards& shards, GemmOperands& operands);
/// From each of the other meshes to the first. There are none along k, which sums into the first.
std::vector<Move> result_parts(const GemmShards& shards, const Stored& c);

/// Along k, the tiles are summed a cluster's worth at a time: in so many panels.
Count panel_count(const GemmShards& shards, const Machine& machine);
/// The stages that compute it, with no moves.
std::vector<Stage> shard_stages(const GemmShards& shards, const GemmOperands& operands,
                                const Machine& machine);

}  // namespace tpusim
