#pragma once

#include <span>
#include <string>
#include <string_view>

#include "workloads/vector/code.hpp"

namespace tpusim {

/// A function of an element of each of two or three tensors. The first is x.
struct Combination {
    std::string_view name;
    std::string_view formula;
    /// Replaces x in v0 with the result, and may use v1 to v3. The others are in these registers.
    void (*write)(Code&, vec::Operand z, vec::Operand third);
    double (*exact)(double x, double z, double third);
    /// It has a pole where z is zero.
    bool singular = false;
    /// The operands after x.
    std::vector<std::string> others = {"z"};
};

std::span<const Combination> combinations();
/// Null where there is none.
const Combination* find_combination(std::string_view name);

}  // namespace tpusim
