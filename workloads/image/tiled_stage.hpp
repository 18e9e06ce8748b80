#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "workloads/vector/code.hpp"

namespace tpusim {

/// `count` tiles of one `size`, `step` apart, that cover an axis exactly. Where the step does not
/// divide the axis, neighbours overlap and write the same values twice, so no tile is ragged and
/// none writes past the end.
struct Cut {
    Count count = 1;
    Count step = 1;
    Count size = 1;
    bool operator==(const Cut&) const = default;
};
/// The cut with the least work whose tiles are no larger than `most`, which is 1 or more.
Cut cut_evenly(Count total, Count most);

/// Tiles that vector cores fill, work on and drain, each on its own.
struct TiledWork {
    struct Pointer {
        int descriptor = 0;
        Count address = 0;
    };
    struct Loop {
        Count count = 1;
        /// In bytes, for each pointer.
        std::vector<Count> steps;
    };
    /// A tile's `first_word` of L1 is that of its buffer.
    using Writer = std::function<void(Code& code, Count first_word)>;

    /// The last is the result's.
    std::vector<Pointer> pointers;
    /// The outermost first.
    std::vector<Loop> loops;
    /// L1 has `shared_words` that every tile uses, and then the buffers.
    Count shared_words = 0;
    Count buffer_words = 0;
    std::function<void(Nest&)> describe;
    Writer fill;
    /// It ends with the drain.
    Writer work;
};

/// Where L1 has room, a core fills its next tile while it works on one. Nothing where a tile or its
/// code does not fit.
std::optional<Grid> tiled_stage(const TiledWork& work, const Machine& machine);

/// The one with the fewest predicted cycles. There must be one.
Grid quickest_stage(std::vector<Grid> stages, const Machine& machine);

}  // namespace tpusim
