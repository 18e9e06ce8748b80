#include "analytic/mapping/check/rewrite.hpp"

#include <algorithm>
#include <limits>

namespace tpusim::mapping {
namespace {

constexpr std::size_t kNoLevel = std::numeric_limits<std::size_t>::max();

/// The least divisor above 1; a number with no small one counts as prime.
Count least_divisor(Count number) {
    constexpr Count kLargestTried = 1000;
    for (Count divisor = 2; divisor <= std::min(number / 2, kLargestTried); ++divisor) {
        if (number % divisor == 0) return divisor;
    }
    return number;
}

void move_factor(Study& study, std::size_t from, Count left, std::size_t level) {
    Loop& source = study.mapping.loops[from];
    const std::size_t dimension = source.dimension;
    const Count moved = ceil_div(source.size, left);
    source.size = left;
    Loop& target = temporal_loop(study.mapping, level, dimension);
    target.size = checked_mul(target.size, moved);
    trim_to_bound(study, dimension);
}

bool shorten_factors(Study& study, std::size_t level, std::size_t dimension) {
    const std::vector<Loop>& loops = study.mapping.loops;
    // Temporal loops go first, to keep the units busy.
    for (const bool spatial : {false, true}) {
        for (std::size_t i = 0; i < loops.size(); ++i) {
            const Loop& loop = loops[i];
            if (loop.level < level || loop.dimension != dimension || loop.size == 1) continue;
            if (loop.axis.has_value() != spatial) continue;
            move_factor(study, i, loop.size / least_divisor(loop.size), level - 1);
            return true;
        }
    }
    return false;
}

bool shorten_shapes(Study& study, std::size_t level, std::size_t dimension) {
    Mapping& mapping = study.mapping;
    std::size_t index = mapping.loops.size();
    for (const Keep& keep : mapping.keeps) {
        if (keep.level == level) index = std::min(index, keep.depth);
    }
    Count piece = study.problem.dimensions[dimension].bound;
    Loop* added = nullptr;
    for (std::size_t i = 0; i < index; ++i) {
        Loop& loop = mapping.loops[i];
        if (loop.dimension != dimension) continue;
        piece = std::min(piece, loop.size);
        added = loop.place.empty() && !loop.axis ? &loop : nullptr;
    }
    if (piece == 1) return false;
    if (added != nullptr) {
        added->size = ceil_div(piece, 2);
    } else {
        insert_tile_loop(mapping, index, dimension, ceil_div(piece, 2), level);
    }
    return true;
}

}  // namespace

void insert_tile_loop(Mapping& mapping, std::size_t index, std::size_t dimension, Count tile,
                      std::size_t first_level_inside) {
    mapping.loops.insert(mapping.loops.begin() + index, Loop{dimension, tile});
    // Keeps are in the order of their nodes, so those after one that moves move too.
    bool inside = false;
    for (Keep& keep : mapping.keeps) {
        inside = keep.depth == index && (inside || keep.level >= first_level_inside);
        if (inside || keep.depth > index) ++keep.depth;
    }
}

Loop& temporal_loop(Mapping& mapping, std::size_t level, std::size_t dimension) {
    for (Loop& loop : mapping.loops) {
        if (loop.level == level && loop.dimension == dimension && !loop.axis) return loop;
    }
    const auto first = std::find_if(mapping.loops.begin(), mapping.loops.end(),
                                    [&](const Loop& loop) { return loop.level >= level; });
    return *mapping.loops.insert(first, Loop{dimension, 1, level});
}

void trim_to_bound(Study& study, std::size_t dimension) {
    // The last trips are the digits of the last coordinate, with the factors as radices.
    Count rest = study.problem.dimensions[dimension].bound - 1;
    for (auto loop = study.mapping.loops.rbegin(); loop != study.mapping.loops.rend(); ++loop) {
        if (loop->dimension != dimension) continue;
        const Count last = rest % loop->size + 1;
        rest /= loop->size;
        if (rest == 0) loop->size = last;
        loop->last = last == loop->size ? std::nullopt : std::optional(last);
    }
}

void narrow_into_rounds(Study& study, const NestLoop& loop, Count trips) {
    if (study.mapping.notation == Notation::factors) {
        move_factor(study, loop.source, trips, loop.level);
    } else {
        insert_tile_loop(study.mapping, loop.source, loop.dimension, loop.tile * trips, kNoLevel);
    }
}

void narrow_into_tiles(Study& study, const NestLoop& loop, Count trips) {
    if (study.mapping.notation == Notation::factors) {
        move_factor(study, loop.source, trips, loop.level + 1);
    } else {
        study.mapping.loops[loop.source].size = checked_mul(loop.tile, ceil_div(loop.trips, trips));
        insert_tile_loop(study.mapping, loop.source + 1, loop.dimension, loop.tile, 0);
    }
}

bool shorten_tiles(Study& study, std::size_t level, std::size_t dimension) {
    if (level == 0) return false;
    return study.mapping.notation == Notation::factors ? shorten_factors(study, level, dimension)
                                                       : shorten_shapes(study, level, dimension);
}

}  // namespace tpusim::mapping
