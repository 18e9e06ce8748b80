#pragma once

#include <functional>
#include <vector>

#include "workloads/attention/flash.hpp"

// How flash attention's operands lie in memory.

namespace tpusim {

/// A mask for FlashTile: word i lets a query see the columns up to `last_visible[i]`, of `keys`.
Stored mask_table(Compilation& compilation, const std::vector<Count>& last_visible, Count keys,
                  NumberFormat format);

/// Multiplies the scores in v0 by `gain`, and caps them where `softcap` is not 0.
void scale_and_cap(Code& code, double gain, double softcap);

/// `batch` matrices of `rows` tokens, in which each head starts a block.
struct Heads {
    Count batch;
    Count rows;
    Count count;
    Count size;
    /// The columns from one head to the next.
    Count pitch;

    [[nodiscard]] bool is_padded() const { return pitch != size; }
    [[nodiscard]] Extent matrix() const { return {rows, checked_mul(count, pitch)}; }
    /// `plain`, which is a layout of matrix(), with the padding left out of the tensor.
    [[nodiscard]] TensorLayout within(TensorLayout plain) const;
};

/// Heads in square blocks, each matrix padded with zeros to `blocks` rows of them, a multiple of
/// `tile.rows`. The host packs each tile together, unless it has no columns. A computed tensor with
/// room after it is read where it lies.
struct BlockedBatch {
    BlockedBatch(Compilation& compilation, TensorId id, const Heads& heads, Extent tile,
                 Count blocks, NumberFormat format);

    /// A tile's rows, of which `row` counts, by so many blocks from block `column` on.
    [[nodiscard]] Window window(const Affine& matrix, const Affine& row, const Affine& column,
                                Count blocks) const;

    Stored stored;
    /// In blocks: a tile's rows, and from one matrix to the next.
    Count tile_rows;
    Count pitch = 0;
};

/// Which step of the sequence's keys a tile takes as its own step.
using StepPosition = std::function<Affine(const Affine& step)>;

/// What a FlashTile attends to, padded to so many steps.
class KeysAndValues {
public:
    KeysAndValues(Compilation& compilation, const Attention& attention, const FlashTile& tile,
                  Count steps);
    /// Whether kernels wrote both so that they can be read where they lie.
    static bool lie_ready(const Compilation& compilation, const Attention& attention,
                          const FlashTile& tile, Count steps);

    /// `kv_tile` counts the tile's KV heads as one.
    void serve(FlashTile::Steps& steps, const Affine& sequence, const Affine& kv_tile,
               const Affine& value_part, const StepPosition& position) const;

private:
    /// In blocks, of all the tile's KV heads.
    Count key_columns_;
    Count value_columns_;
    Count value_parts_;
    BlockedBatch k_;
    BlockedBatch v_;
};

/// What is added to the scores, in rows that are padded to whole tiles and steps.
class ScoreBias {
public:
    ScoreBias(Compilation& compilation, const Attention& attention, Count queries, Count step_keys,
              Count steps, NumberFormat format);

    /// A tile's rows are the queries from `query` on, or with no query, the heads from `head` on.
    void serve(FlashTile::Steps& steps, const Affine& sequence, const Affine& head,
               const std::optional<Affine>& query, const StepPosition& position) const;

private:
    Count address_;
    /// In bytes, and 0 along an axis whose one entry serves all.
    Count step_stride_;
    Count query_stride_;
    Count head_stride_;
    Count sequence_stride_;
};

/// The most blocks of queries or of keys that a tile may have.
Count most_tile_blocks(const Machine& machine);
/// The FlashTile::Shape::segments that let two buffers of latent keys keep the array busy.
Count latent_segments(const Attention& attention, const FlashTile::Shape& shape,
                      const Machine& machine);
/// Calls `fits` with ever more parts of the values' columns, until it gives true.
void with_fewest_value_parts(Compilation& compilation, const Attention& attention,
                             const std::function<bool(Count parts)>& fits);

/// Of `ways` ways to lower a call, takes the one with the fewest predicted cycles. Each is tried on
/// a copy of the compilation, so the relayouts of its operands count too. False where there is
/// none.
bool lower_cheapest(Compilation& compilation, std::size_t ways,
                    const std::function<void(Compilation&, std::size_t way)>& lower);

}  // namespace tpusim
