#pragma once

#include <optional>
#include <vector>

#include "workloads/attention/flash.hpp"

namespace tpusim {

/// Tiles of queries that one grid can serve. A tile takes its steps from its last keys back to its
/// first, and only those at either end need masks.
struct TileRun {
    Count first_tile = 0;
    Count tiles = 1;
    /// The first tile's first step, and how much later each next tile starts.
    Count last_step = 0;
    Count advance = 0;
    /// The first tile's steps with no mask, and how many more each next tile has.
    Count unmasked = 0;
    Count growth = 0;
    /// Masks, by their number.
    std::vector<Count> leading;
    std::vector<Count> trailing;
    /// The run comes again in so many chunks, each `chunk_tiles` further on in queries and keys.
    Count chunks = 1;
    Count chunk_tiles = 0;

    [[nodiscard]] Count steps() const {
        return std::ssize(leading) + unmasked + std::ssize(trailing);
    }
};

/// Which keys each tile of a prefill meets.
struct TileRuns {
    std::vector<TileRun> runs;
    FlashTile::Masks kind = FlashTile::Masks::none;
    std::vector<FlashTile::Mask> masks;
    /// All their words, for mask_table().
    std::vector<Count> table;
    /// The steps that the keys must be padded to.
    Count key_steps = 0;
};

/// For tiles of so many queries and keys. Nothing where too few of them are alike.
std::optional<TileRuns> tile_runs(const Attention& attention, Extent tile);

}  // namespace tpusim
