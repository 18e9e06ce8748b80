#pragma once

#include <functional>
#include <string>
#include <vector>

#include "isa/program/program.hpp"
#include "workloads/graph/kernel.hpp"

// Which elements of a whole model's tensors each chip holds.

namespace tpusim {

/// Chips are numbered with the rank fastest, so a tensor group are neighbours.
struct ChipPlace {
    ChipPlace(Count chip, const Split& split)
        : rank(chip % split.tensor), replica(chip / split.tensor % split.data) {}

    Count rank;
    Count replica;
};

/// In place of an index, where a chip holds a zero that pads its share.
constexpr Count kPaddingIndex = -1;

struct HeldAxis {
    Count whole = 1;
    Count held = 1;
    /// Where a chip's i-th index is in the whole.
    std::function<Count(const ChipPlace&, Count i)> index;
};

HeldAxis whole_axis(Count size);
/// Each chip holds `held` indices in a row, from `first` on. Those past the end are padding.
HeldAxis runs_of(Count whole, Count held, const std::function<Count(const ChipPlace&)>& first);
/// The same, with a run for each rank in turn.
HeldAxis by_rank(Count whole, Count held);
/// Each index of the axis stands for `size` elements.
HeldAxis widened(const HeldAxis& axis, Count size);
HeldAxis joined(const std::vector<HeldAxis>& axes);
/// For what must be added to a sum only once: of each `ranks` chips, the first holds it.
HeldAxis held_once(Count size, Count ranks);

/// The size of one of `parts` parts. One that does not come out even is padded to whole words.
Count part_size(Count size, Count parts);

struct Shard {
    /// Its name in the workload on one chip.
    std::string whole;
    std::vector<HeldAxis> axes;
    /// Optional: what a chip holds in place of a value.
    std::function<double(double value, const ChipPlace&)> adjust;

    /// Sets the elements that are no padding.
    void cut(const Values& from, const ChipPlace& place, Values& to) const;
};

}  // namespace tpusim
