#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analytic/mapping/study.hpp"

namespace tpusim::mapping {

/// Elements moved over the whole run.
struct Traffic {
    /// That enter a tile, whether a parent sends them or they start at zero.
    Count arrivals = 0;
    /// Towards the child, once for each multicast group.
    Count reads = 0;
    /// Writes from the parent.
    Count fills = 0;
    /// Writes from the child, once for each reduced group.
    Count updates = 0;
    bool operator==(const Traffic&) const = default;
};

/// One tensor at one level that keeps it.
struct Access {
    std::size_t level = 0;
    std::size_t tensor = 0;
    /// The next level inward that keeps the tensor; absent where the multipliers come next.
    std::optional<std::size_t> child;
    /// No level further out keeps the tensor.
    bool is_outermost = false;
    /// In use.
    Count instances = 0;
    Count tile_size = 0;
    Count partition_size = 0;
    /// Of one instance: the first, which never gets a shorter tile than another.
    Traffic each;
    Traffic total;
    /// The largest group in the fanout directly below.
    Count multicast = 1;
    /// Groups under one instance, over every fanout down to the child.
    Count groups = 1;
    /// The child's arrivals for each element that this level serves.
    double mean_multicast = 1;
    /// Additions, over all instances: in this level, and in the network below it.
    Count temporal_reductions = 0;
    Count spatial_reductions = 0;
    /// Over all instances.
    double energy_pj = 0;
};

enum class Resource : std::uint8_t { compute, reads, writes, shared };

/// The cycles that one resource needs by itself.
struct Demand {
    Resource resource = Resource::compute;
    /// Unless the resource is compute.
    std::size_t level = 0;
    /// Computes of one multiplier, or units through one instance's port, and how many go a cycle.
    Count amount = 0;
    double rate = 1;
    Cycles cycles;
};

struct Evaluation {
    /// Sorted by level, then tensor.
    std::vector<Access> accesses;
    Count computes = 0;
    Count additions = 0;
    Count multipliers_used = 0;
    Count multipliers_installed = 0;
    /// Compute first, then each port that has a bandwidth.
    std::vector<Demand> demands;
    /// The first of the longest demands; the run takes its cycles.
    Demand limit;
    double utilization = 0;
    double compute_energy_pj = 0;
    double energy_pj = 0;

    [[nodiscard]] Cycles cycles() const { return limit.cycles; }
    /// Null where the tensor bypasses the level.
    [[nodiscard]] const Access* find(std::size_t level, std::size_t tensor) const;
};

struct Accounting {
    /// An output's first touch is a plain write: no zero is read or sent down.
    bool elide_first_read = true;
};

/// Refuses an invalid mapping, with fixes.
Evaluation evaluate(const Study& study, Accounting accounting = {});

/// "compute", "DRAM writes".
std::string describe(const Demand& demand, const Architecture& architecture);

}  // namespace tpusim::mapping
