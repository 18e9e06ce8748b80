#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analytic/predict.hpp"
#include "sim/report/serving.hpp"
#include "workloads/compile.hpp"

namespace tpusim {

/// One way to split a model, as the analytic model predicts it.
struct RankedSplit {
    Split split;
    /// Of the fullest chip. It has no activations where weights and cache alone do not fit.
    MemoryNeed memory;
    bool fits = true;
    /// Absent where it was not timed: it does not fit, or it has an `error`.
    std::optional<double> time_ns;
    ServingFigures serving;
    /// The share of the time that goes to collectives.
    double communication = 0;
    std::vector<ModelWarning> warnings;
    /// Why it cannot be compiled.
    std::string error;

    [[nodiscard]] std::optional<double> figure(const std::string& name) const;
};

struct SplitRanking {
    std::string model;
    std::string objective;
    /// The best first, then those that do not fit, and those that cannot be compiled last.
    std::vector<RankedSplit> splits;

    /// Null if none fits.
    [[nodiscard]] const RankedSplit* best() const;
};

/// The figures that splits can be ranked by. The first is the default.
std::vector<std::string> split_objectives();

/// Compiles and predicts each candidate split of a model over the machine's chips. Those dims of a
/// split that the workload was loaded with stay as they are. One that does not fit is timed only
/// with `options.ignore_fit`. Refuses what is no model, and an objective that it does not have.
/// `workers` of 0 is a thread for each core.
SplitRanking rank_splits(const Workload& workload, const Machine& machine, CompileOptions options,
                         const std::string& objective = "time_ns", Count workers = 0);

}  // namespace tpusim
