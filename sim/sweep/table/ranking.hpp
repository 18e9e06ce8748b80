#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/sweep/table/table.hpp"

namespace tpusim::sweep {

/// What the simulated points say of the predicted ranking.
struct RankingCheck {
    /// The simulated points, best first by each model.
    std::vector<Count> predicted_order;
    std::vector<Count> simulated_order;
    /// The simulator finds one of them clearly better than another that was ranked ahead of it.
    bool changed = false;
    /// The largest error of the ranked figure, in percent of the simulated one.
    double worst_error_pct = 0;
    /// The points not simulated that are predicted clearly better than the best that was.
    Count rivals = 0;
    /// Of the points that were to be simulated within `seconds`, those that were not.
    Count dropped = 0;
    std::optional<double> seconds;
};

RankingCheck check_ranking(const Table& table);

/// A sentence for each thing that it found.
std::vector<std::string> ranking_findings(const RankingCheck& check);
Json ranking_json(const RankingCheck& check);

}  // namespace tpusim::sweep
