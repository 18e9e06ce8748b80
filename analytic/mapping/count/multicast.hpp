#pragma once

#include <cstddef>

#include "analytic/mapping/nest.hpp"

namespace tpusim::mapping {

/// Some of the instances of a level: those that the loops in `spread` select, `times` over.
/// Instances along an evenly cut dimension count alike, so they go into `times`.
struct Selection {
    LoopSet spread = 0;
    Count times = 1;

    void add(const Nest& nest, std::size_t position);
    [[nodiscard]] Selection with(Selection other) const {
        return {spread | other.spread, times * other.times};
    }
    /// How many instances that is.
    [[nodiscard]] Count size(const Nest& nest) const;
};

/// Every instance under the first `depth` loops.
Selection all_instances(const Nest& nest, std::size_t depth);

/// The children under one instance of a level, in groups that always want the same tile.
struct Groups {
    /// One child from each group.
    Selection leaders;
    Count largest = 1;
};

/// For the tensor at `index`.
Groups groups_below(const Study& study, const Nest& nest, std::size_t index, std::size_t level);

}  // namespace tpusim::mapping
