#pragma once

#include <string>
#include <vector>

#include "analytic/mapping/evaluate.hpp"

namespace tpusim::mapping {

/// What the readers passed over or assumed, and then each place where the tool that the files were
/// written for would count this mapping differently. Sentences, without their full stops.
std::vector<std::string> notes_on(const Study& study, const Evaluation& result);

}  // namespace tpusim::mapping
