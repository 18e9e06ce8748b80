#pragma once

#include "isa/program/program.hpp"
#include "workloads/mapping/schedule.hpp"

namespace tpusim::lowering {

/// How an operand lies in memory and in a cluster, in blocks: entries, or sub-tiles of the result.
/// The loops outside its tile come first, then its windows, and last the loops within the tile in
/// the order that a sweep takes them. So a tile with no window is one run of blocks.
struct Packing {
    /// `original` is the problem before any of its windows was unrolled.
    Packing(const Schedule& schedule, Operand operand, const mapping::Problem& original);

    /// By loop: the blocks that one trip moves in memory, and within the tile.
    std::vector<Count> memory_steps;
    std::vector<Count> tile_steps;
    Count block_elements = 1;
    Count blocks = 1;
    Count tile_blocks = 1;

    /// A tile is runs of this many blocks, and these repeat them, innermost first.
    Count run = 1;
    struct Repeat {
        Count times = 1;
        Count memory_step = 0;
        Count tile_step = 0;
    };
    std::vector<Repeat> repeats;

    /// In elements, from the original tensor in row-major order to this packing.
    std::vector<HostCopy::Dimension> copy;
};

}  // namespace tpusim::lowering
