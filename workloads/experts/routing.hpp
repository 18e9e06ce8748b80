#pragma once

#include <vector>

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// Which tokens go to which experts. Timing cannot depend on data, so a seed decides.
///
/// Slot `j * tokens + t` is token t's choice of rank j. Each expert takes a run of slots, and no
/// run is longer than `tokens`, so no token meets an expert twice.
struct Routing {
    explicit Routing(const Call& call);

    /// Experts that one batched GEMM serves. They share their slots as evenly as they can.
    struct Group {
        /// Their numbers on this chip, in the order of their slots.
        std::vector<Count> experts;
        Count first_slot = 0;
        Count slots = 0;

        [[nodiscard]] Count size() const { return std::ssize(experts); }
        /// The slots of the busiest, and those that the experts before this one take.
        [[nodiscard]] Count most_rows() const { return ceil_div(slots, size()); }
        [[nodiscard]] Count slots_before(Count member) const;
    };

    /// The experts that are hit, the busiest first.
    std::vector<Group> groups;
    /// Those of this chip's experts, which are the first ones.
    Count slots = 0;

    [[nodiscard]] Count experts_hit() const;
};

}  // namespace tpusim
