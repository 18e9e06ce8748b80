#pragma once

#include <string>

#include "isa/io/json.hpp"
#include "sim/harness/findings.hpp"

namespace tpusim {

/// "What would help": the best few changes, or with `full` all that were tried. Empty where the
/// findings have no advice.
std::string advice_text(const Findings& findings, bool full);

/// Sets `advice`, `advice_recompiled` and `advice_together`.
void add_advice_json(Json& json, const Findings& findings);

/// The cycles that each resource would save one run of a stage, the small ones left out.
Json savings_json(const Findings& findings, std::size_t stage);

}  // namespace tpusim
