#pragma once

#include <cstddef>
#include <optional>

#include "analytic/credits/permutation.hpp"
#include "analytic/credits/rates.hpp"

namespace tpusim::credits {

/// A tensor cut along one axis into contiguous blocks, one for each mesh of an open chain.
struct Sharding {
    Count meshes = 1;
    /// Both count the source's axes.
    std::size_t axis = 0;
    /// By default the result's outermost axis, so that each mesh holds one stretch of it.
    std::optional<std::size_t> result_axis;
};

struct LinkTraffic {
    /// The result is cut along the same axis, so every mesh works on its own shard.
    bool axis_survives = true;
    /// Bytes that change mesh, and the same with each counted once a hop.
    Bytes crossing;
    Count byte_hops = 0;
    double credits = 0;
    /// The most of the result that one mesh holds.
    Bytes largest_shard;
    /// Among the source's axes.
    std::size_t result_axis = 0;
};

/// The first meshes take one more where the length does not divide.
Count shard_length(Count length, Count meshes, Count mesh);

LinkTraffic link_traffic(const Permutation& permutation, const Sharding& sharding,
                         const Rates& rates = {});

}  // namespace tpusim::credits
