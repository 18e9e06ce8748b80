#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/sweep/score/scores.hpp"
#include "sim/sweep/table/reversals.hpp"

namespace tpusim::sweep {

/// What the simulated designs say of the predicted ranking.
struct RankingCheck {
    /// "point", or "design" where a design has several.
    std::string noun;
    /// Those that were simulated and meet the constraints, best first by each model.
    std::vector<Count> predicted_order;
    std::vector<Count> simulated_order;
    /// The simulator finds one of them clearly better than another that was ranked ahead of it.
    bool changed = false;
    /// The largest error of the score, in percent of the simulated one.
    double worst_error_pct = 0;
    /// Those not simulated that are predicted clearly better than the best that was.
    Count rivals = 0;
    /// Of those that were to be simulated within `seconds`, the ones that were not.
    Count dropped = 0;
    std::optional<double> seconds;
    /// Those that meet the constraints as predicted, and break one as simulated.
    std::vector<Count> refuted;
    std::vector<Reversal> reversals;
};

RankingCheck check_ranking(Scores& scores);

/// A sentence for each thing that it found.
std::vector<std::string> ranking_findings(const RankingCheck& check);
Json ranking_json(const RankingCheck& check);

}  // namespace tpusim::sweep
