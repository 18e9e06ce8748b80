#pragma once

#include "workloads/build/compilation.hpp"
#include "workloads/collectives/collective.hpp"

namespace tpusim {

void lower_collective(Compilation& compilation, const Call& call, CollectiveKind kind);

}  // namespace tpusim
