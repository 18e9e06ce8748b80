#pragma once

#include <string>

#include "sim/harness/findings.hpp"

namespace tpusim {

/// What --full adds: every count, every unit of a small machine, and every instruction.
std::string detail_tables(const Findings& findings);

}  // namespace tpusim
