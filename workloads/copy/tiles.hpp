#pragma once

#include <functional>

#include "workloads/copy/box.hpp"
#include "workloads/vector/row_job.hpp"

// A vector core moves whole words. So a box is cut into tiles: a word of each operand, or a square
// of 16 chunks that is transposed.

namespace tpusim {

struct TileOperand {
    Count address = 0;
    NumberFormat format = NumberFormat::fp16;
};

struct TileBox {
    /// In bytes, with a trip for each tile.
    CopyBox box;
    /// Of each operand.
    std::vector<NumberFormat> formats;
    /// The elements of a word in the narrowest format, and at least a chunk.
    Count width = vec::kChunk;
    /// How many of those the target takes. The rest of its word is padding.
    Count lanes = 1;
    /// For a transposition: the source's chunks of a tile, and the target's. Each has a step in
    /// that operand alone.
    std::optional<std::array<BoxLoop, 2>> chunks;
    /// The sources whose first lane stands for every lane.
    std::array<bool, kMostBoxSources + 1> spread{};
    /// Computes the target from the sources. Absent is a copy, which writes zeros as padding.
    std::function<void(const Slice&)> work;

    /// That an operand takes for a tile that is not transposed.
    [[nodiscard]] Count words(std::size_t operand) const {
        return vec::words_of(width, formats[operand]);
    }
    [[nodiscard]] Count tile_words() const { return words(kTarget) * (chunks ? vec::kChunk : 1); }
};

/// Whether elements come back from a register as they went in.
bool passes_through_registers(NumberFormat format, const Machine& machine);

/// Adds the tiles of boxes of offsets. Gives false where some tile would start within a word. Since
/// each starts one, and no element is written twice, no two tiles share a word of the target.
bool add_tiles(std::vector<TileBox>& tiles, const CopyBoxes& boxes,
               const std::vector<TileOperand>& operands, const Machine& machine,
               const std::function<void(const Slice&)>& work = {});

}  // namespace tpusim
