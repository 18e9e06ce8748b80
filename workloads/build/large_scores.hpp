#pragma once

#include <map>
#include <string>

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// Changes some of a call's seeded inputs, so that a softmax in it would overflow unless it takes
/// each row's maximum off. `seeded` are those of `inputs` that may change. Leaves other calls
/// alone.
void seed_large_scores(const Call& call, const InputValues& inputs,
                       const std::map<std::string, Values*>& seeded, const Machine& machine);

}  // namespace tpusim
