#include "analytic/mapping/count/multicast.hpp"

#include <algorithm>
#include <vector>

#include "analytic/mapping/count/tile_sequence.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping {
namespace {

constexpr Count kMostOffsets = Count{1} << 22U;

/// Two spatial loops on one rank, such as p and r, give equal tiles along the diagonals.
Groups diagonal_groups(const std::vector<Progression>& loops) {
    std::vector<Count> offsets{0};
    for (const Progression loop : loops) {
        const std::size_t known = offsets.size();
        if (loop.count > kMostOffsets / static_cast<Count>(known)) {
            refuse("spatial loops on one index of a tensor span over {} units, the limit",
                   grouped(kMostOffsets));
        }
        for (Count trip = 1; trip < loop.count; ++trip) {
            for (std::size_t i = 0; i < known; ++i) {
                offsets.push_back(offsets[i] + trip * loop.step);
            }
        }
    }
    std::sort(offsets.begin(), offsets.end());
    Groups groups{{0, 0}, 1};
    for (auto first = offsets.begin(); first != offsets.end(); ++groups.leaders.times) {
        const auto next = std::upper_bound(first, offsets.end(), *first);
        groups.largest = std::max<Count>(groups.largest, next - first);
        first = next;
    }
    return groups;
}

Groups rank_groups(const Nest& nest, const Rank& rank, LoopSet shared) {
    Selection uneven;
    Selection even;
    std::vector<Progression> even_loops;
    for (const Term& term : rank) {
        for (std::size_t position = 0; position < nest.loops.size(); ++position) {
            const NestLoop& loop = nest.loops[position];
            if (loop.dimension != term.dimension || (shared & only_loop(position)) == 0) continue;
            // Tiles of an unevenly cut dimension may start together and still differ in length.
            const bool is_even = !nest.uneven[loop.dimension];
            (is_even ? even : uneven).add(nest, position);
            if (is_even && rank.size() > 1) {
                even_loops.push_back({0, loop.tile * term.coefficient, loop.trips});
            }
        }
    }
    const Groups groups = even_loops.size() > 1 ? diagonal_groups(even_loops) : Groups{even, 1};
    return {groups.leaders.with(uneven), groups.largest};
}

}  // namespace

void Selection::add(const Nest& nest, std::size_t position) {
    const NestLoop& loop = nest.loops[position];
    if (nest.uneven[loop.dimension]) {
        spread |= only_loop(position);
    } else {
        times *= loop.trips;
    }
}

Count Selection::size(const Nest& nest) const {
    Count product = times;
    for (std::size_t dimension = 0; spread != 0 && dimension < nest.bounds.size(); ++dimension) {
        if (!nest.uneven[dimension]) continue;
        product *= instances_in(TileSequence::all(nest, dimension, nest.loops.size(), spread));
    }
    return product;
}

Selection all_instances(const Nest& nest, std::size_t depth) {
    Selection all;
    for (std::size_t position = 0; position < depth; ++position) {
        if (nest.loops[position].is_spatial()) all.add(nest, position);
    }
    return all;
}

Groups groups_below(const Study& study, const Nest& nest, std::size_t index, std::size_t level) {
    const Tensor& tensor = study.problem.tensors[index];
    Selection alike;
    Selection apart;
    LoopSet differing = 0;
    for (std::size_t position = 0; position < nest.loops.size(); ++position) {
        const NestLoop& loop = nest.loops[position];
        if (!loop.axis || loop.level != level) continue;
        const std::uint64_t unicast = study.architecture.levels[level].fanout[*loop.axis].unicast;
        if (unicast != 0 && (unicast >> index & 1U) != 0) {
            apart.add(nest, position);
        } else if (uses(tensor, loop.dimension)) {
            differing |= only_loop(position);
        } else {
            alike.add(nest, position);
        }
    }
    Groups groups{apart, alike.size(nest)};
    if (differing == 0) return groups;
    for (const Rank& rank : tensor.ranks) {
        const Groups along = rank_groups(nest, rank, differing);
        groups = {groups.leaders.with(along.leaders), groups.largest * along.largest};
    }
    return groups;
}

}  // namespace tpusim::mapping
