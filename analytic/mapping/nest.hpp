#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analytic/mapping/study.hpp"

namespace tpusim::mapping {

/// A loop cuts the piece of its dimension that it is handed into tiles; the last may be shorter.
struct NestLoop {
    std::size_t dimension = 0;
    Count tile = 1;
    /// Over the first piece, which is the longest.
    Count trips = 1;
    std::size_t level = 0;
    std::optional<std::size_t> axis;
    /// Its index in Mapping::loops.
    std::size_t source = 0;

    [[nodiscard]] bool is_spatial() const { return axis.has_value(); }
};

/// One bit for each loop of a Nest.
using LoopSet = std::uint64_t;
constexpr std::size_t kMostLoops = 64;
constexpr LoopSet only_loop(std::size_t position) { return LoopSet{1} << position; }

/// A mapping in one form for both notations, without the loops that run once.
struct Nest {
    /// Outermost first.
    std::vector<NestLoop> loops;
    /// As in the mapping, with `depth` counting these loops; sorted by level, then tensor.
    std::vector<Keep> keeps;
    std::vector<Count> bounds;
    /// For each dimension: whether some tile of it is shorter than the others.
    std::vector<bool> uneven;

    /// The longest piece of `dimension` under the first `depth` loops.
    [[nodiscard]] Count extent(std::size_t dimension, std::size_t depth) const;
};

Nest resolve(const Problem& problem, const Mapping& mapping);

/// Whether an index of `tensor` depends on `dimension`.
bool uses(const Tensor& tensor, std::size_t dimension);

/// Elements in the box around a tile, gaps included: the room that a level sets aside for it.
Count reserved_size(const Tensor& tensor, const Nest& nest, std::size_t depth);

/// Units of one instance of `level` that its tiles take, and that they may take.
Count occupied_capacity(const Study& study, const Nest& nest, std::size_t level);
std::optional<Count> usable_capacity(const Level& level);

}  // namespace tpusim::mapping
