#pragma once

#include "analytic/counts/survey.hpp"
#include "isa/figures/figures.hpp"

namespace tpusim {

/// Every figure of a stage that neither time nor a cache decides.
StageFigures count_stage(const Survey& survey, const Machine& machine);

}  // namespace tpusim
