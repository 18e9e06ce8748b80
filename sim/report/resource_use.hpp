#pragma once

#include <string>

#include "sim/harness/findings.hpp"

namespace tpusim {

/// Where the cycles of each kind of unit went, in each model. Empty where no unit had work.
std::string cause_table(const Findings& findings);

/// A line for each of the units, the array, the network, the memory, the energy and the power.
std::string use_table(const Findings& findings);

}  // namespace tpusim
