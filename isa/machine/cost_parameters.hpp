#pragma once

#include <optional>
#include <vector>

#include "isa/machine/machine.hpp"

namespace tpusim {

struct Parameter;
using CostField = std::optional<double> Machine::Cost::*;

/// The `cost.*` keys. Each defaults to `auto`, and the simulator reads none of them.
std::vector<Parameter> cost_parameters();

/// What the config gives for a constant, or else what the machine's description implies.
double cost_constant(const Machine& machine, CostField field);

}  // namespace tpusim
