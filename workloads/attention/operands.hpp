#pragma once

#include <functional>
#include <vector>

#include "workloads/attention/attention.hpp"
#include "workloads/vector/code.hpp"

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
/// `tile.rows`. A computed tensor with room after it is read where it lies.
struct BlockedBatch {
    BlockedBatch(Compilation& compilation, TensorId id, const Heads& heads, Extent blocks_of_tile,
                 Count blocks, NumberFormat format);

    /// One tile. `row` and `column` count tiles.
    [[nodiscard]] Window window(const Affine& matrix, const Affine& row,
                                const Affine& column) const;

    Stored stored;
    Extent tile;
    /// In blocks, from one matrix to the next.
    Count pitch = 0;
};

/// Of `ways` ways to lower a call, takes the one with the fewest predicted cycles. Each is tried on
/// a copy of the compilation, so the relayouts of its operands count too. False where there is
/// none.
bool lower_cheapest(Compilation& compilation, std::size_t ways,
                    const std::function<void(Compilation&, std::size_t way)>& lower);

}  // namespace tpusim
