#pragma once

#include <array>
#include <optional>
#include <vector>

#include "workloads/build/tensor_layout.hpp"
#include "workloads/graph/gather.hpp"

// A box is a nest of loops over which each operand's position is affine. A layout's blocks and
// padding cut a box of element numbers into boxes of memory offsets.

namespace tpusim {

/// Operand 0 is the target, and the sources follow it.
constexpr std::size_t kTarget = 0;
constexpr std::size_t kMostBoxSources = 4;
/// After the operands, a row and a column of the matrix that one of them is being placed in.
constexpr std::size_t kMatrixRow = kMostBoxSources + 1;
constexpr std::size_t kMatrixColumn = kMatrixRow + 1;
using BoxPosition = std::array<Count, kMatrixColumn + 1>;

struct BoxLoop {
    Count size = 1;
    BoxPosition steps{};

    /// `count` trips, each `apart` of this one's.
    [[nodiscard]] BoxLoop every(Count apart, Count count) const;
};

struct CopyBox {
    BoxPosition start{};
    std::vector<BoxLoop> loops;

    static CopyBox of(const HostCopy& copy);
    [[nodiscard]] Count trips() const;
    /// With one loop cut down to `count` trips from `first` on.
    [[nodiscard]] CopyBox part(std::size_t loop, Count first, Count count) const;
    /// The whole groups of `group` trips of a loop, which the last loop then counts, and the rest.
    [[nodiscard]] std::vector<CopyBox> grouped_by(std::size_t loop, Count group) const;
    /// Leaves the fewest loops, with the target's innermost first.
    void simplify();
};

using CopyBoxes = std::vector<CopyBox>;

/// The digits of an element's number, innermost first, with those joined that lie end to end.
std::vector<Axis> number_digits(const TensorLayout& layout);
/// The rows and the columns after which the layout's offsets repeat. 1 where they are linear.
Extent offset_period(const TensorLayout& layout);

/// These give false where they would make more than `most` boxes.
/// Turns an operand's element numbers into kMatrixRow and kMatrixColumn.
bool place_in_matrix(CopyBoxes& boxes, std::size_t operand, const TensorLayout& layout,
                     std::size_t most);
/// Turns them into offsets in memory, where each element takes `spacing` elements' room.
bool place_in_memory(CopyBoxes& boxes, std::size_t operand, const TensorLayout& layout,
                     Count spacing, std::size_t most);

}  // namespace tpusim
