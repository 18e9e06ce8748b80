#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "isa/machine/machine.hpp"
#include "isa/vector/instruction.hpp"

// What the lanes compute, in either lane format, apart from any timing.

namespace tpusim::vec {

using Chunk = std::array<float, kChunk>;

/// One operand of an operation: a register's chunks, or one chunk that repeats.
struct LaneInput {
    const Chunk* chunks = nullptr;
    bool repeats = false;

    const Chunk& operator[](std::size_t index) const { return chunks[repeats ? 0 : index]; }
};

/// An arithmetic opcode over slots a, b and c. A comparison gives 1 or 0. `out` may be an input.
void compute(LaneFormat lanes, Opcode op, const std::array<LaneInput, 3>& slots,
             std::span<Chunk> out);

/// A reduction in the hardware's order: a tree over each beat, 16 rotating partial results, then
/// a tree over those. `y` is the second factor of `sumsq` and `dot`. For `expsum`, `x` already
/// holds the exponentials.
float reduce_chunks(LaneFormat lanes, Reduction kind, std::span<const Chunk> x,
                    std::span<const Chunk> y);

/// The number in a `vseti` immediate, and the count that such a number stands for.
float immediate_value(LaneFormat lanes, std::uint32_t immediate);
Count count_in(float scalar);

void widen(LaneFormat lanes, NumberFormat format, const std::uint8_t* bytes, std::span<Chunk> out);
/// E8M15 lanes hold a finite number that is too large for fp16 at its largest value.
void narrow(LaneFormat lanes, NumberFormat format, std::span<const Chunk> in, std::uint8_t* bytes);

}  // namespace tpusim::vec
