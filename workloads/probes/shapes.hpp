#pragma once

#include "workloads/probes/builder.hpp"

// Each shape is a wish: sizes that the machine cannot hold are halved until it can.

namespace tpusim::probes {

/// The size of one sweep.
struct SweepSize {
    Count gm = 1;
    Count gn = 1;
    Count nk = 1;
};

/// Loads, arithmetic and a store on each register's worth of the vector L1.
struct VectorWork {
    Count arithmetic = 0;
    Count transcendentals = 0;
};

struct GemmShape {
    Count rows = 1;
    Count columns = 1;
    SweepSize sweep;
    Count steps = 1;
    /// Buffers of each side. A mesh always has two.
    Count depth = 2;
    /// Instances that share the fills of A; it must divide `columns`. On a mesh A is then filled
    /// once, and the grid must fit in one wave.
    Count share = 1;
    /// The operands lie as mxfp7 on a mesh, and row by row on a crossbar.
    bool other_layout = false;
    /// On a mesh, the last sweep emits its results.
    bool emit = false;
    /// The results go to memory through the vector core.
    std::optional<VectorWork> epilogue;
};

struct ReadShape {
    Count instances = 1;
    Count entries = 1;
    Count trips = 1;
    /// Times that each instance reads its bytes.
    Count passes = 1;
    Count depth = 1;
    /// One step of a sweep reads each fill, so on a crossbar at most `depth` are under way.
    bool swept = false;
    bool from_staging = false;
};

/// Sweeps on whatever L1 holds, each followed by a drain if `drain` is set.
struct SweepShape {
    Count instances = 1;
    SweepSize sweep;
    Count trips = 1;
    bool drain = false;
};

struct StreamShape {
    Count instances = 1;
    Count words = 8;
    Count trips = 1;
    VectorWork work;
};

StagePlan plan_stage(GemmShape shape, ProbeBuilder& builder);
StagePlan plan_stage(ReadShape shape, ProbeBuilder& builder);
StagePlan plan_stage(SweepShape shape, ProbeBuilder& builder);
StagePlan plan_stage(StreamShape shape, ProbeBuilder& builder);

/// Whether the machine has a vector core that loads and stores the builder's element format.
bool can_run_vectors(const ProbeBuilder& builder);

}  // namespace tpusim::probes
