#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "isa/program/operand.hpp"
#include "isa/vector/instruction.hpp"

// What one RUN of a vector core does, read off the program's text.

namespace tpusim {

struct WalkDescriptor {
    /// As the program names it, so it may depend on indices. Null is a base that was never set.
    const Place* base = nullptr;
    /// Innermost first. In bytes, for a walk over memory.
    std::array<Count, vec::kDimensions> strides{};
    std::array<Count, vec::kDimensions> bounds{1, 1, 1, 1};

    [[nodiscard]] Count words() const;
    bool operator==(const WalkDescriptor&) const = default;
};

/// One `vfill` or `vdrain`.
struct Walk {
    /// The instruction, for its descriptor's number, its L1 word and the unit that it sends to.
    vec::Word word;
    WalkDescriptor descriptor;
    Count words = 0;
};

enum class SegmentEnd : std::uint8_t { fill, drain, send, barrier, halt };

/// The instructions up to and including the next one that deals with memory or another unit.
struct RunSegment {
    /// Until the closing instruction has been fetched, and a `vhalt` has seen the lanes empty.
    Cycles compute;
    SegmentEnd end = SegmentEnd::halt;
    /// What the closing instruction then takes of the vector core's own time, once nothing holds it
    /// up.
    Cycles closing;
    /// Of no words for a barrier or a halt.
    Walk walk;
    /// The part of `compute` in which a serial vector core waits for its lanes.
    Cycles stalled;
};

/// Segments that run `times` over. Only a `vloop` around a fill or a drain makes that more than 1.
struct RunPart {
    Count times = 1;
    std::vector<RunSegment> segments;
};

/// What a run reads that is not the same each time that it executes.
enum class Varying : std::uint8_t {
    nothing,
    /// The base of a walk, which leaves its work as it is.
    addresses,
    /// Its code, a walk's shape, a count, the length or the mode.
    work
};

struct RunProfile {
    std::vector<RunPart> parts;
    /// Elements through arithmetic steps and reductions.
    Count operations = 0;
    /// Words of L1 that loads read and stores write.
    Count loaded_words = 0;
    Count stored_words = 0;
    /// The rest describes one of its executions.
    Varying varying = Varying::nothing;
    /// It reads a count, the length or the mode that an earlier run left.
    bool inherits = false;
};

}  // namespace tpusim
