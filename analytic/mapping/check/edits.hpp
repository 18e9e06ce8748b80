#pragma once

#include <string>
#include <vector>

#include "analytic/mapping/study.hpp"

namespace tpusim::mapping {

/// What to type in the files of `written` to get `fixed`: one line for each place.
std::vector<std::string> edits_between(const Study& written, const Study& fixed);

}  // namespace tpusim::mapping
