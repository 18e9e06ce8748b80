#pragma once

#include <vector>

#include "isa/machine/parameters.hpp"

namespace tpusim {

/// One `cost.*` key, as the analytic model will use it on one machine.
struct CostConstant {
    /// Its key, measure, bounds and meaning.
    const Parameter* declared = nullptr;
    /// In the measure's base unit.
    double value = 0;
};

/// The constants that this kind of machine reads, in the order of their declaration.
std::vector<CostConstant> cost_constants(const Machine& machine);

}  // namespace tpusim
