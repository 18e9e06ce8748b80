#pragma once

#include <vector>

#include "analytic/counts/nest.hpp"
#include "analytic/counts/region.hpp"
#include "analytic/vector/run_profile.hpp"
#include "isa/program/placement.hpp"
#include "isa/program/sweep.hpp"

namespace tpusim {

/// What one execution of an instruction reads from memory or writes there: runs of contiguous
/// bytes at `address` plus each sum of strides. A stride of 0 moves the same bytes again.
struct Access {
    bool writes = false;
    Affine address;
    Bytes run;
    std::vector<Region::Axis> axes;
    /// How many trips of a `vloop` it is spread over.
    Count passes = 1;

    [[nodiscard]] Count runs() const;
    [[nodiscard]] Bytes bytes() const { return run * runs(); }
    [[nodiscard]] bool on_chip() const { return address.constant() >= kOnChipBase; }
};

/// What one execution sends to another unit.
struct Send {
    Count words = 0;
    Count bursts = 0;
    Transfer to;
};

/// An instruction of the text, with all its executions.
struct Site {
    const Instruction* instruction = nullptr;
    /// In the setup of a grid, the grid's indices have one trip.
    IndexNest nest;
    bool in_setup = false;
    /// In a round, the unit that it is kicked to.
    Coord unit;
    /// How many units run each point of the nest.
    Count copies = 1;
    /// On all units.
    Count executions = 0;
    /// Of this many executions, one asks memory for what all receive. 0 where a peer asks.
    Count share = 1;
    /// Those of a VectorRun follow the order of its fills and drains.
    std::vector<Access> accesses;
    std::vector<Send> sends;
    RunProfile run;

    template <typename Kind>
    [[nodiscard]] const Kind* as() const {
        return std::get_if<Kind>(&instruction->operation);
    }
    /// Of a count over all executions, the part that falls to those which ask memory.
    [[nodiscard]] Count asking(Count all) const { return share == 0 ? 0 : all / share; }
    /// The flits that carry it to its unit.
    [[nodiscard]] Count envelopes() const;
};

/// A stage flattened for counting. It points into the stage.
struct Survey {
    const Stage* stage = nullptr;
    /// Null for a round.
    const Grid* grid = nullptr;
    Placement placement;
    /// By Instruction::id.
    std::vector<Site> sites;
    /// Empty unless `stage` is a copy with loops peeled; see PeeledStage.
    std::vector<int> origins;
    /// In a round: the signals that units send for other meshes' bursts.
    std::vector<Await> far_receipts;

    /// Whether no loop's trips depend on an index.
    [[nodiscard]] bool is_rectangular() const;
    /// In a grid: the points of a nest of its body that fall to each core.
    [[nodiscard]] std::vector<Count> by_core(const IndexNest& nest) const;
    [[nodiscard]] std::vector<Count> by_core(const Site& site) const;

    struct OnUnit {
        Coord unit;
        Count core = 0;
        Count executions = 0;
    };
    /// On a mesh: a site's executions on each unit that runs it.
    [[nodiscard]] std::vector<OnUnit> by_unit(const Site& site) const;
    /// In a round: each unit that is given an instruction, once.
    [[nodiscard]] std::vector<Coord> kicked_units() const;
};

/// How many aligned blocks of `block` bytes the runs of an access touch, over all its executions.
Count blocks_touched(const Site& site, const Access& access, Bytes block);

}  // namespace tpusim
