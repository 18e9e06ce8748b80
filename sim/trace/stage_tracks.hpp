#pragma once

#include "sim/harness/findings.hpp"
#include "sim/trace/event_file.hpp"
#include "sim/trace/selection.hpp"

namespace tpusim::trace {

/// Adds the predicted stages to `group`, and what is in them to `shares`, a part of that group.
void write_predicted_stages(EventFile& file, TrackId group, TrackId shares,
                            const Findings& findings, const Selection& selection);
/// Adds the simulated stages above those. `left_out` is marked unless it is empty.
void write_simulated_stages(EventFile& file, TrackId group, const Findings& findings,
                            const Ending& ending, const Selection& selection,
                            const std::string& left_out);

}  // namespace tpusim::trace
