#pragma once

#include <string>

#include "analytic/mapping/evaluate.hpp"
#include "isa/io/json.hpp"

namespace tpusim {

// With `explained`, both also say how each count is derived.
std::string mapping_text(const mapping::Study& study, const mapping::Evaluation& result,
                         bool explained);
Json mapping_json(const mapping::Study& study, const mapping::Evaluation& result, bool explained);

}  // namespace tpusim
