#pragma once

#include "sim/harness/findings.hpp"
#include "sim/trace/event_file.hpp"
#include "sim/trace/selection.hpp"

namespace tpusim::trace {

/// Adds the simulated stages to `group`, and below them the predicted ones and what is in them.
void write_stage_tracks(EventFile& file, int group, const Findings& findings, const Ending& ending,
                        const Selection& selection);

}  // namespace tpusim::trace
