#pragma once

#include <string>
#include <vector>

#include "workloads/build/compilation.hpp"
#include "workloads/graph/kernel.hpp"
#include "workloads/relayout/move.hpp"

namespace tpusim {

credits::Rates credit_rates(const Machine& machine);

/// Prices a relayout on the compilation's machine, under `--route`. One that `overwrites` its
/// source can take a single pass only where a vector core holds each block that changes.
credits::RelayoutPlan plan_route(const Compilation& compilation, const credits::Relayout& relayout,
                                 bool overwrites);

/// Adds the stages of a routed plan, notes every route's credits, and records them for the summary.
void take_route(Compilation& compilation, const std::string& tensor,
                const credits::RelayoutPlan& plan, const std::vector<Move>& moves);

/// The address of the buffer in gmem, which is set aside only if the chosen route needs it.
Count buffer_of_route(Compilation& compilation, const std::string& tensor,
                      const credits::RouteOffer& chosen, Bytes size);
/// Notes every route's credits, and records them for the summary.
void record_routes(Compilation& compilation, RelayoutChoice choice);

void add_relayout_stages(Compilation& compilation, const std::string& tensor,
                         const std::vector<Grid>& stages);

/// `relayout`: one change of order, to study.
Kernel relayout_kernel();

}  // namespace tpusim
