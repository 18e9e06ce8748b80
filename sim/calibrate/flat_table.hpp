#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

// A cost function with no overlap and no contention: each stage and each instruction of a stage's
// busiest unit costs a fixed time and a time for each element, and they all add up.

namespace tpusim::calibrate {

struct FlatCost {
    std::string_view kind;
    /// What `per_element` counts.
    std::string_view element;
    /// In cycles; absent where no program had any.
    std::optional<double> fixed;
    std::optional<double> per_element;
};

/// For each kind in turn, how many a program has and how many elements.
using FlatCounts = std::vector<double>;

FlatCounts flat_counts(const Program& program, const Machine& machine);
/// The costs, none negative, with the least robust relative error.
std::vector<FlatCost> fit_flat_table(const std::vector<FlatCounts>& programs,
                                     const std::vector<double>& cycles);
double flat_cycles(const std::vector<FlatCost>& table, const FlatCounts& counts);

}  // namespace tpusim::calibrate
