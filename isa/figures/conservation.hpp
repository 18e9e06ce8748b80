#pragma once

#include <string>
#include <vector>

#include "isa/figures/figures.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

/// Each way in which a stage's counts fail to balance, in words; empty where they are conserved.
/// Set `cut_short` for a run that was stopped, whose last stage has data in flight.
std::vector<std::string> conservation_faults(const Figures& figures, const Machine& machine,
                                             bool cut_short = false);

}  // namespace tpusim
