#pragma once

#include <string>

#include "sim/sweep/score/scores.hpp"

namespace tpusim::sweep {

/// The counts, the best points and the first failures, for a terminal.
std::string summary_text(Scores& scores);

}  // namespace tpusim::sweep
