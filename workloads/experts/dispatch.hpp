#pragma once

#include <vector>

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// A mixture of experts in three calls, between which an all-to-all can take the rows to the chips
/// that hold their experts, and back: `dispatch`, `expert_mlps` and `combine`.
std::vector<Kernel> dispatch_kernels();

/// The slots that one of `shares` chips sends out, where all have the same tokens.
struct SlotRange {
    SlotRange(Count pairs, Count shares, Count share);

    Count first;
    Count count;
};

}  // namespace tpusim
