#pragma once

#include "workloads/build/compilation.hpp"
#include "workloads/relayout/move.hpp"

namespace tpusim {

/// A relayout of a tensor that is cut over the chain's first meshes. Each mesh holds its shard of
/// the source, and of the result, at the addresses that it has in the whole.
struct ShardedRelayout {
    std::string tensor;
    credits::Relayout relayout;
    /// Of the whole tensor. Its loops are the result's axes, the innermost first.
    Move move;
    /// The host writes the source to each mesh.
    bool supplied = false;
};

/// Adds the stages by which each mesh's mover writes its words to the meshes that they belong to,
/// and those that bring the source from the first mesh and the result back, where kernels do.
void lower_sharded_relayout(Compilation& compilation, const ShardedRelayout& sharded);

}  // namespace tpusim
