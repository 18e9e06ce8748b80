#pragma once

#include <vector>

#include "sim/cli/options.hpp"
#include "sim/sweep/plan/plan.hpp"

namespace tpusim {
struct Yaml;
}

namespace tpusim::sweep {

/// The flags that say how points are scored, and which of them are simulated.
std::vector<Option> selection_flags();
/// Sets what they give, over what the plan holds.
void apply_selection(const Arguments& arguments, Plan& plan);
/// The same from a sweep file.
void read_selection(const Yaml& file, Plan& plan);

}  // namespace tpusim::sweep
