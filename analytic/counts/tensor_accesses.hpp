#pragma once

#include "analytic/counts/survey.hpp"
#include "isa/figures/tensor_tags.hpp"

namespace tpusim {

/// A stage's reads, fills and updates, by level and tensor.
AccessCounts count_accesses(const Survey& survey, const TensorTags& tags, const Machine& machine);

}  // namespace tpusim
