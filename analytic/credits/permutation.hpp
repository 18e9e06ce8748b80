#pragma once

#include <cstddef>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim::credits {

/// A dense row-major buffer, and the order that its axes are wanted in.
struct Permutation {
    std::vector<Count> shape;
    /// Axis i of the result is axis order[i] of the source.
    std::vector<std::size_t> order;
    Bytes element{1};

    /// Refuses an empty axis, and an order that does not name each axis once.
    void check() const;
    [[nodiscard]] Bytes bytes() const;
};

/// What a mover has to do for a permutation, whichever way its axes were written.
struct Walk {
    /// Loops of an affine walk over runs, after joining the axes that stay neighbours. With none,
    /// every byte is already in its place.
    std::size_t loops = 0;
    /// Bytes that stay together.
    Bytes run;
    /// The buffer falls into equal blocks that no byte leaves; this is the least such size.
    Bytes closed_block;
};

Walk walk_of(const Permutation& permutation);

}  // namespace tpusim::credits
