#pragma once

#include <functional>

#include "workloads/experts/routing.hpp"
#include "workloads/vector/column_view.hpp"

// The experts' own work, whichever way their rows reach them.

namespace tpusim {

/// Where the experts' rows come from and go to.
struct ExpertRows {
    /// Slot s reads row `s % period`. A run of slots may read on past the last row.
    ColumnView from;
    Count period = 1;
    NumberFormat format = NumberFormat::bf16;
    /// Gives room for the results in their format. Slot s is in row `s - origin` there.
    std::function<std::pair<ColumnView, Count>(NumberFormat)> results_and_origin;
};

/// Adds the stages that take each expert's rows through its gated MLP. `suffix` ends their names.
void run_experts(Compilation& compilation, const Call& call, const Routing& routing,
                 const ExpertRows& rows, const std::string& suffix = "");

/// Adds `weight` times one expert's result for the row `x` to the row `y`.
void add_exact_expert(const Call& call, const InputValues& inputs, Count expert, const double* x,
                      double weight, double* y);
/// Reference::error of that.
double expert_error(const Call& call, const Machine& machine);

/// The dims, settings and weights of a kernel that runs experts.
Kernel kernel_of_experts();

}  // namespace tpusim
