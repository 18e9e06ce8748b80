#pragma once

#include <vector>

#include "sim/cli/options.hpp"
#include "sim/sweep/plan/plan.hpp"

namespace tpusim::sweep {

/// The flags that say what the points are.
std::vector<Option> point_flags();

/// The sweep that a command line asks for. Flags override a sweep file.
Plan plan_from(const Arguments& arguments);

}  // namespace tpusim::sweep
