#pragma once

#include "workloads/copy/box.hpp"

namespace tpusim {

/// The tensor of `elements` that a gather would make, as it lies in the source's own memory.
/// Nothing where it has zeros or repeats, or where no layout describes it.
std::optional<Stored> view_of(const Stored& source, const Gather& gather, Count elements);
/// Whether a gather keeps every element of a tensor, in its order.
bool keeps_order(const Gather& gather, Count from_elements, Count to_elements);

}  // namespace tpusim
