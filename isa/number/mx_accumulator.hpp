#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "isa/base/count.hpp"
#include "isa/number/mxfp7.hpp"

namespace tpusim {

constexpr int mx_emit_bytes = 32;
constexpr int mx_peer_bytes = 64;
/// The anchor that cancels both scales' biases. Each step above it halves a sweep's products.
constexpr int mx_unit_anchor = 2 * mx7_scale_bias;

/// 4 x 4 accumulators, row by row. Each float holds exactly the value of a 22-bit accumulator.
struct alignas(32) MxSubTile {
    std::array<float, 16> values{};
    bool operator==(const MxSubTile&) const = default;
};

/// One side of a sweep. Block `kb` of group `g` is entry first + g * nk + kb, which wraps around
/// within the bank (256 entries on the RTL).
struct MxOperand {
    std::span<const Mx7Entry> bank;
    Count first = 0;
};

/// Counts are at least 1: the RTL reads a field of 0 as 1.
struct MxSweep {
    Count gm = 1;
    Count gn = 1;
    Count nk = 1;
    int anchor = mx_unit_anchor;
    /// Otherwise the first block replaces what the accumulators hold.
    bool accumulate = false;
};

/// Adds A group g times B group h into sub-tile g * gn + h, block by block, with a rounding for
/// each product and each sum. Refuses a sweep with an empty bank or too few sub-tiles.
void mx_sweep(const MxSweep& sweep, const MxOperand& a, const MxOperand& b,
              std::span<MxSubTile> tiles);

/// Writes `mx_emit_bytes`: 16 fp16, row by row. They saturate at 65504, and have no subnormals.
void mx_emit(const MxSubTile& tile, std::uint8_t* word);

/// Writes `mx_peer_bytes`: the two words that carry a sub-tile to a peer at full precision.
void mx_pack_peer(const MxSubTile& tile, std::uint8_t* words);
/// Adds the sub-tile in such a pair of words to `tile`.
void mx_add_peer(const std::uint8_t* words, MxSubTile& tile);

}  // namespace tpusim
