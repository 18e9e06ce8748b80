#pragma once

#include <string>

#include "sim/harness/findings.hpp"

namespace tpusim {

/// A line for each layer, or for each stage that is in none, and their total. Unless `full`, the
/// shortest of many stages share one line.
std::string stage_table(const Findings& findings, bool full);

/// "40/132 clusters, 2/2 vector cores".
std::string units_text(Count clusters, Count vector_cores, const Machine& machine);

}  // namespace tpusim
