#pragma once

#include <string>

#include "sim/harness/findings.hpp"

namespace tpusim {

/// The report of `run` or `analyze`: one screen, or with `full` every stage, count and instruction.
std::string run_text(const Findings& findings, bool full);

}  // namespace tpusim
