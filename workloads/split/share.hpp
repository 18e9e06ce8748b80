#pragma once

#include <optional>

#include "workloads/split/plan.hpp"

namespace tpusim {

bool has_collective(const Workload& workload);

/// Linked meshes answer to `chips.count` too, but have no collectives.
void refuse_split_over_meshes(const Machine& machine);

/// What each of the machine's chips runs. Nothing where that is the workload itself.
std::optional<Workload> share_of(const Workload& workload, const Machine& machine, bool with_data);

/// The workload on one chip whose values a share must have.
Workload whole_of(const Workload& share);

/// The same workload, to be split in just this way.
Workload with_split(Workload workload, const Split& split);

/// For a workload that is no model: each chip takes a part of the batch, which is the dim that
/// `load` is given, or else runs all of it.
std::shared_ptr<const Splitter> batch_splitter(const Dims& dims,
                                               const std::function<Workload(const Dims&)>& load);

}  // namespace tpusim
