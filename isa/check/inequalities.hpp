#pragma once

#include <map>
#include <optional>
#include <vector>

#include "isa/program/operand.hpp"

namespace tpusim {

/// Linear inequalities over whole numbers, solved by Fourier-Motzkin elimination.
class Inequalities {
public:
    /// Adds `value >= 0`.
    void require(const Affine& value);
    /// Replaces the inequalities on this unknown by what they imply for the others.
    void eliminate(std::size_t position);
    /// For the one unknown that is left. Absent if the inequalities contradict each other.
    [[nodiscard]] std::optional<Count> upper_bound(std::size_t position) const;

private:
    /// By coefficients, the tightest of each.
    std::map<std::vector<Count>, Affine> rows_;
    bool contradictory_ = false;
};

}  // namespace tpusim
