#pragma once

#include "isa/io/json.hpp"
#include "sim/harness/findings.hpp"

namespace tpusim {

/// The report of `run` or `analyze`. `full` adds every instruction of the text to the divergence.
Json run_json(const Findings& findings, bool full);

}  // namespace tpusim
