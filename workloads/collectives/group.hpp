#pragma once

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// The chips that take part in one collective. All such groups of a machine run at once.
struct ChipGroup {
    Count size = 1;
    /// From one chip's number to the next's.
    Count stride = 1;

    [[nodiscard]] Count rank_of(Count chip) const { return chip / stride % size; }
    /// The chip of this rank in the group of `chip`.
    [[nodiscard]] Count member(Count chip, Count rank) const {
        return chip + (rank - rank_of(chip)) * stride;
    }
};

/// Of a collective's call, on a machine of this many chips.
inline ChipGroup group_of(const Call& call, Count chips) {
    const Count stride = call.dim("stride");
    return {call.dim("group") > 0 ? call.dim("group") : ceil_div(chips, stride), stride};
}

}  // namespace tpusim
