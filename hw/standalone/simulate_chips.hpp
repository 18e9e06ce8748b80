#pragma once

#include "hw/build/options.hpp"
#include "hw/stats/simulation.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

/// simulate(), for a machine of many chips or a program with an exchange.
Simulation simulate_chips(const Program& program, const Machine& machine,
                          const SimulationOptions& options);

}  // namespace tpusim
