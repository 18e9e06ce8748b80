#pragma once

#include <optional>
#include <string>

#include "sim/harness/findings.hpp"

namespace tpusim {

/// The first check that a run fails, in words: it was cut short, a value is wrong, the prediction
/// is over `max_divergence` percent off, or counts are not conserved.
std::optional<std::string> failed_check(const Findings& findings,
                                        std::optional<double> max_divergence = {});

}  // namespace tpusim
