#pragma once

#include <vector>

#include "isa/program/operand.hpp"

namespace tpusim {

/// The index values at which an instruction runs: index i goes from 0 to below `trips[i]`, which
/// may depend on the indices before it. Counting them costs the same at any trip count.
struct IndexNest {
    std::vector<Affine> trips;

    [[nodiscard]] bool is_rectangular() const;
    [[nodiscard]] Count points() const;
    /// The points at which `value` is zero.
    [[nodiscard]] Count zeros(const Affine& value) const;

    struct Residue {
        Count remainder = 0;
        Count points = 0;
    };
    /// How many points leave each remainder of `value` by `modulus`; none is listed with no point.
    [[nodiscard]] std::vector<Residue> residues(const Affine& value, Count modulus) const;

    /// No point gives `value` more than this.
    [[nodiscard]] Count greatest(const Affine& value) const;
};

}  // namespace tpusim
