#pragma once

#include "sim/split/ranking.hpp"

namespace tpusim {

/// The `most` best that fit, and as many of the others.
std::string splits_text(const SplitRanking& ranking, const Machine& machine, Count most);
/// All of them.
Json splits_json(const SplitRanking& ranking, const Machine& machine);

}  // namespace tpusim
