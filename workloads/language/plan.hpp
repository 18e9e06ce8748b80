#pragma once

#include "workloads/language/arrangement.hpp"
#include "workloads/language/cluster_storage.hpp"
#include "workloads/language/vector_storage.hpp"

namespace tpusim::language {

/// The table of the numbers that an `Op::index` can be, a chunk for each.
struct IndexTable {
    Count address = 0;
    Count least = 0;
    Count step = 1;
};

/// All that is decided about a kernel before its instructions are written.
struct Plan {
    Plan(const TileProgram& tiles, Schedule steps, const Compilation& compilation,
         bool keeps_blocks);

    const TileProgram& program;
    const Machine& machine;
    Schedule schedule;
    Lifetimes lifetimes;
    TensorViews views;
    ClusterStorage cluster;
    /// Fewer leave more values in registers from one run to the next.
    int spare_registers = 4;
    VectorStorage vector;
    Count ramps_address = 0;
    std::map<ValueId, IndexTable> index_tables;
};

/// A grid for each arrangement. Absent where a run needs more spare registers.
std::optional<std::vector<Grid>> write_grids(const Plan& plan,
                                             const std::vector<Arrangement>& arrangements);

/// Adds the stage of a call of this kernel.
void lower_kernel(Compilation& compilation, const KernelText& text, const Call& call);

}  // namespace tpusim::language
