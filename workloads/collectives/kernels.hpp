#pragma once

#include <optional>

#include "workloads/graph/workload.hpp"

namespace tpusim {

std::vector<Kernel> collective_kernels();
/// The options that they share, and that a model passes on to them.
std::vector<SettingDeclaration> collective_settings();

/// The workload with each group of "all the chips" counted, and the shapes that follow from that.
/// Nothing where it has no such group.
std::optional<Workload> with_groups_counted(const Workload& workload, const Machine& machine);

}  // namespace tpusim
