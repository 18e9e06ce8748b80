#pragma once

#include "analytic/interlocked/flow.hpp"

namespace tpusim {

/// How far apart in time a flow leaves the cores, in cycles.
struct Stagger {
    /// When an unfair network brings the last core its first data.
    double opening = 0;
    /// How long before that core the others ask for the like.
    double lead = 0;
    /// How long before it the first cores write, whose relays were served first.
    double early_writes = 0;
    /// How far behind the rest the cores end that were unlucky with their slices, their channels
    /// or a refresh.
    double straggle = 0;
    /// The same for those that an unfair network serves last.
    double starved = 0;
};

/// The flow's routes have their slack, and a trip takes `pace`.
Stagger stagger_of(const Flow& flow, const FlowTotals& totals, double pace, const Machine& machine);

Unfairness unfairness_of(const Route& route, const Flow& flow);

/// On a fair network.
Parting parting_of(const Route& route, const Flow& flow, const Machine& machine);

}  // namespace tpusim
