#pragma once

#include "workloads/attention/flash.hpp"

namespace tpusim {

/// The stage that ends a decode step whose context was split. It takes the mean of the splits'
/// outputs, weighted by their totals. An instance has some heads and columns of one tile.
class SplitMerge {
public:
    enum Descriptor : std::uint8_t { kMerged };

    SplitMerge(const FlashTile& tile, Count splits, const Machine& machine);

    /// The words of one split's result, as a partial FlashTile writes it.
    static Count split_words(const FlashTile& tile);

    [[nodiscard]] bool fits() const;
    /// Of an instance.
    [[nodiscard]] Count heads() const { return heads_; }
    [[nodiscard]] Count blocks() const { return blocks_; }

    void setup(Nest& nest) const;
    /// The tile's first split lies at `from`. Writes along kMerged, chunk by chunk.
    void merge(Nest& nest, const Affine& from, const Affine& first_head, const Affine& first_block,
               const Affine& to) const;

private:
    enum OwnDescriptor : std::uint8_t { kOutputs = kMerged + 1, kTotals, kWords };

    [[nodiscard]] Count chunks() const { return blocks_ * tile_.block_chunks(); }
    /// One chunk of the instance's heads in L1, and one of all the tile's in memory.
    [[nodiscard]] Count chunk_words() const;
    [[nodiscard]] Count chunk_bytes() const;
    [[nodiscard]] Code code() const;

    const FlashTile& tile_;
    const Machine& machine_;
    Count splits_;
    Count heads_;
    Count blocks_ = 0;
};

}  // namespace tpusim
