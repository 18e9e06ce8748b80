#pragma once

#include <string>
#include <vector>

#include "sim/harness/findings.hpp"

namespace tpusim {

/// The stages of each layer, in order. A stage that is in none is a layer of its own name.
std::vector<std::vector<std::size_t>> layers_of(const Program& program);

/// A line for each layer, and their total. The shortest of many share one line. With `full` each
/// stage has its own.
std::string stage_table(const Findings& findings, bool full);

}  // namespace tpusim
