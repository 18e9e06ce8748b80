#pragma once

#include <string>
#include <variant>
#include <vector>

#include "analytic/credits/permutation.hpp"
#include "analytic/credits/routes.hpp"
#include "isa/program/program.hpp"
#include "workloads/build/tensor_layout.hpp"

namespace tpusim {

/// A copy of whole words along an affine walk. Its strides are in bytes.
struct Move {
    using Loop = HostCopy::Dimension;

    Count from = 0;
    Count to = 0;
    std::vector<Loop> loops;

    [[nodiscard]] Bytes bytes() const;
    /// The same change of order, in a buffer with no gaps.
    [[nodiscard]] credits::Permutation permutation() const;
    /// With its loops innermost first and joined, so that only `side` is out of order.
    [[nodiscard]] Move in_walking_order(credits::Side side) const;
    /// In two passes: permuted into a buffer with no gaps at `address`, and copied on from there.
    [[nodiscard]] std::vector<Move> by_way_of(Count address) const;
};

/// The moves that take a tensor from one layout to another, the largest first. A ragged edge takes
/// moves of its own. Where no moves can, the reason.
std::variant<std::vector<Move>, std::string> moves_between(const Stored& from, const Stored& to);

/// The vector cores fill a piece each and drain it again. `side` is the one that is out of order.
/// A piece holds whole blocks of `together` bytes, so that they can be rewritten in place.
Grid moving_stage(const Move& move, credits::Side side, Bytes together, const Machine& machine);
/// The most that a piece holds.
Bytes largest_piece(const Machine& machine);

}  // namespace tpusim
