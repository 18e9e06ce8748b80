#pragma once

#include <vector>

#include "analytic/counts/footprint.hpp"
#include "isa/figures/figures.hpp"

namespace tpusim {

/// The levels of storage that a stage uses. A unit holds whatever it has touched in the stage.
std::vector<LevelFigures> levels_of(const Survey& survey, const Footprint& footprint,
                                    const Machine& machine);

}  // namespace tpusim
