#pragma once

#include <vector>

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// The experts of one layer, of which each chip holds `held`, and the tokens that choose them.
struct RoutingProblem {
    Count tokens = 1;
    Count top_k = 1;
    Count experts = 1;
    Count held = 1;
    bool balanced = true;
    Count seed = 1;

    [[nodiscard]] static RoutingProblem of(const Call& call);
    [[nodiscard]] Count pairs() const { return checked_mul(tokens, top_k); }
    /// The share of the experts, which is the first `held` or a later as many, with the most rows.
    [[nodiscard]] Count busiest() const;
};

/// Which tokens go to which experts. Timing cannot depend on data, so a seed decides.
///
/// Slot `j * tokens + t` is token t's choice of rank j. Each expert takes a run of slots, and no
/// run is longer than `tokens`, so no token meets an expert twice.
struct Routing {
    /// Of the busiest share, for which a layer waits.
    explicit Routing(const Call& call);
    Routing(const RoutingProblem& problem, Count share);
    /// The busiest share's, with more rows for the experts that are hit until there are `rows`.
    [[nodiscard]] static Routing padded(const RoutingProblem& problem, Count rows);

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
    /// Those of this chip's experts. The busiest share's come first.
    Count first_slot = 0;
    Count slots = 0;

    [[nodiscard]] Count experts_hit() const;
    /// For each of its slots in turn, the expert's number on this chip.
    [[nodiscard]] std::vector<Count> expert_by_slot() const;

private:
    Routing() = default;
    void assign(const std::vector<Count>& loads, bool in_one_group);
};

}  // namespace tpusim
