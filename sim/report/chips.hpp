#pragma once

#include <string>

#include "isa/io/json.hpp"
#include "sim/harness/findings.hpp"

namespace tpusim {

/// A line on the chips and their share of communication; empty for one chip.
std::string linked_chips_text(const Findings& findings);
Json linked_chips_json(const Findings& findings);

}  // namespace tpusim
