#pragma once

#include <vector>

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// What lowering one call added to the program.
struct LoweredCall {
    Count stages = 0;
    Bytes allocated;
};

/// The gmem that a workload needs if each tensor's memory is freed after its last use. `lowered`
/// may stop short, and the later calls then count their tensors alone.
/// Without ModelFacts, each repeat of a call has weights of its own only if `each_repeat`.
MemoryNeed memory_need(const Workload& workload, const Compilation& compilation,
                       const std::vector<LoweredCall>& lowered, bool each_repeat);

struct ChipLoad;
/// Of the model that is being compiled, in its formats.
MemoryNeed fullest_chip(const std::vector<ChipLoad>& loads, Bytes activations,
                        const Compilation& compilation);

/// Refuses a need that does not fit, with a split that would for a model.
void require_room(const MemoryNeed& need, const Compilation& compilation);

}  // namespace tpusim
