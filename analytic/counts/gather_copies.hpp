#pragma once

#include "analytic/counts/survey.hpp"
#include "analytic/predict.hpp"

namespace tpusim {

/// Warns of the runs that no peeling of loops has made the same on each execution.
void warn_of_varying_runs(const Survey& survey, StageVerdict& verdict);

/// Gives each instruction of the stage what its copies were given. `origins` has the instruction
/// of each copy, and is empty where there are none.
void gather_copies(const Stage& stage, const std::vector<int>& origins, StageFigures& figures,
                   StageVerdict& verdict);

}  // namespace tpusim
