#pragma once

#include <vector>

#include "isa/base/count.hpp"

namespace tpusim::mapping {

/// 0, stride, 2 * stride, and so on: `count` values.
struct Progression {
    Count stride = 1;
    Count count = 1;
    bool operator==(const Progression&) const = default;
};

/// Every value that is `offset` plus one term of each progression.
struct Lattice {
    Count offset = 0;
    std::vector<Progression> progressions;
};

/// The different values in any of the lattices.
Count union_size(std::vector<Lattice> lattices);
/// The values that two lattices have in common.
Count common_size(Lattice a, Lattice b);

}  // namespace tpusim::mapping
