#include "analytic/mapping/nest.hpp"

#include <algorithm>
#include <tuple>

#include "analytic/mapping/count/rate.hpp"

namespace tpusim::mapping {
namespace {

std::vector<Count> tile_shapes(const Problem& problem, const Mapping& mapping) {
    std::vector<Count> tiles(mapping.loops.size());
    std::vector<Count> inside(problem.dimensions.size(), 1);
    for (std::size_t i = tiles.size(); i-- > 0;) {
        const Loop& loop = mapping.loops[i];
        if (mapping.notation == Notation::tile_shapes) {
            tiles[i] = loop.size;
        } else {
            tiles[i] = inside[loop.dimension];
            inside[loop.dimension] = checked_mul(tiles[i], loop.size);
        }
    }
    return tiles;
}

}  // namespace

Count Nest::extent(std::size_t dimension, std::size_t depth) const {
    for (std::size_t i = depth; i-- > 0;) {
        if (loops[i].dimension == dimension) return loops[i].tile;
    }
    return bounds[dimension];
}

Nest resolve(const Problem& problem, const Mapping& mapping) {
    Nest nest;
    nest.bounds.reserve(problem.dimensions.size());
    for (const Dimension& dimension : problem.dimensions) nest.bounds.push_back(dimension.bound);
    nest.uneven.assign(nest.bounds.size(), false);
    nest.loops.reserve(mapping.loops.size());

    std::vector<Count> pieces = nest.bounds;
    const std::vector<Count> tiles = tile_shapes(problem, mapping);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
        const Loop& loop = mapping.loops[i];
        Count& piece = pieces[loop.dimension];
        if (tiles[i] >= piece) continue;
        if (piece % tiles[i] != 0) nest.uneven[loop.dimension] = true;
        nest.loops.push_back(
            {loop.dimension, tiles[i], ceil_div(piece, tiles[i]), loop.level, loop.axis, i});
        piece = tiles[i];
    }

    nest.keeps = mapping.keeps;
    for (Keep& keep : nest.keeps) {
        keep.depth = std::count_if(nest.loops.begin(), nest.loops.end(), [&](const NestLoop& loop) {
            return mapping.notation == Notation::factors ? loop.level < keep.level
                                                         : loop.source < keep.depth;
        });
    }
    std::sort(nest.keeps.begin(), nest.keeps.end(), [](const Keep& a, const Keep& b) {
        return std::tie(a.level, a.tensor, a.depth) < std::tie(b.level, b.tensor, b.depth);
    });
    return nest;
}

bool uses(const Tensor& tensor, std::size_t dimension) {
    for (const Rank& rank : tensor.ranks) {
        for (const Term& term : rank) {
            if (term.dimension == dimension) return true;
        }
    }
    return false;
}

Count reserved_size(const Tensor& tensor, const Nest& nest, std::size_t depth) {
    Count size = 1;
    for (const Rank& rank : tensor.ranks) {
        Count width = 1;
        for (const Term& term : rank) {
            const Count reach = nest.extent(term.dimension, depth) - 1;
            width = checked_add(width, checked_mul(term.coefficient, reach));
        }
        size = checked_mul(size, width);
    }
    return size;
}

Count occupied_capacity(const Study& study, const Nest& nest, std::size_t level) {
    Count units = 0;
    for (const Keep& keep : nest.keeps) {
        if (keep.level != level) continue;
        const Count elements = reserved_size(study.problem.tensors[keep.tensor], nest, keep.depth);
        const Count width = study.architecture.levels[level].width_of(study.problem, keep.tensor);
        units = checked_add(units, checked_mul(elements, width));
    }
    return units;
}

std::optional<Count> usable_capacity(const Level& level) {
    if (!level.capacity) return std::nullopt;
    return Rate(level.buffering).divide_down(*level.capacity);
}

}  // namespace tpusim::mapping
