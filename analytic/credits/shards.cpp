#include "analytic/credits/shards.hpp"

#include <algorithm>
#include <cstdlib>

#include "isa/base/error.hpp"

namespace tpusim::credits {
namespace {

constexpr Count kMostMeshes = 1024;

std::size_t outermost_result_axis(const Permutation& permutation, std::size_t otherwise) {
    const auto axis = std::find_if(permutation.order.begin(), permutation.order.end(),
                                   [&](std::size_t i) { return permutation.shape[i] > 1; });
    return axis != permutation.order.end() ? *axis : otherwise;
}

}  // namespace

Count shard_length(Count length, Count meshes, Count mesh) {
    return length / meshes + (mesh < length % meshes ? 1 : 0);
}

LinkTraffic link_traffic(const Permutation& permutation, const Sharding& sharding,
                         const Rates& rates) {
    permutation.check();
    rates.check();
    const Count meshes = sharding.meshes;
    if (meshes < 1 || meshes > kMostMeshes) {
        refuse("a tensor is sharded over {} meshes; use 1 to {}", meshes, kMostMeshes);
    }
    LinkTraffic traffic{.largest_shard = permutation.bytes()};
    if (meshes == 1) return traffic;
    const std::size_t from = sharding.axis;
    const std::size_t to = sharding.result_axis.value_or(outermost_result_axis(permutation, from));
    const std::vector<Count>& shape = permutation.shape;
    if (std::max(from, to) >= shape.size()) {
        refuse("a tensor of {} axes is sharded on axis {}; count its axes from 0", shape.size(),
               std::max(from, to));
    }
    const Count slice = permutation.bytes().count() / shape[to];
    traffic.largest_shard = Bytes(slice) * shard_length(shape[to], meshes, 0);
    traffic.result_axis = to;
    traffic.axis_survives = from == to;
    if (traffic.axis_survives) return traffic;
    for (Count sender = 0; sender < meshes; ++sender) {
        for (Count receiver = 0; receiver < meshes; ++receiver) {
            if (sender == receiver) continue;
            const Bytes sent = Bytes(slice / shape[from]) *
                               shard_length(shape[from], meshes, sender) *
                               shard_length(shape[to], meshes, receiver);
            traffic.crossing += sent;
            traffic.byte_hops =
                checked_add(traffic.byte_hops, (sent * std::abs(sender - receiver)).count());
        }
    }
    traffic.credits = static_cast<double>(traffic.byte_hops) * rates.hop();
    return traffic;
}

}  // namespace tpusim::credits
