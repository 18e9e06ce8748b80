#pragma once

#include <string>

#include "analytic/mapping/nest.hpp"

namespace tpusim::mapping {

/// "file:line: ", or nothing for what was built in code.
std::string at(const std::string& place);

/// Refuses a study that has no meaning, or is beyond the model's limits.
void check_structure(const Study& study);

/// Refuses a nest whose tiles stand on the wrong side of each other or of a fanout.
void check_placement(const Study& study, const Nest& nest);

}  // namespace tpusim::mapping
