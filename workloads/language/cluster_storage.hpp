#pragma once

#include "workloads/language/lifetimes.hpp"

namespace tpusim::language {

/// Buffers that are taken in turn, in entries or in sub-tiles.
struct Buffers {
    /// Of one buffer.
    Extent blocks;
    Count first = 0;
    Count depth = 1;
    Count pitch = 0;
};

/// Where operands and sums lie in the cluster. Rings are as deep as the room allows.
struct ClusterStorage {
    /// Refuses what does not fit.
    ClusterStorage(const TileProgram& program, const Schedule& schedule, const Lifetimes& lifetimes,
                   const Machine& machine, NumberFormat operands);

    std::vector<Buffers> rings;
    std::map<ValueId, Buffers> sums;
};

}  // namespace tpusim::language
