#pragma once

#include <string>
#include <vector>

#include "sim/sweep/table/table.hpp"

namespace tpusim::sweep {

/// Two points that differ in one resource alone, of which the one with more is clearly slower.
struct Reversal {
    std::string key;
    Count with_less = 0;
    Count with_more = 0;
    double slower_pct = 0;
    /// The simulator's times are compared where both have one.
    Model model = Model::analytic;
};

/// The worst along each axis that has any.
std::vector<Reversal> find_reversals(const Table& table);

std::string reversal_text(const Reversal& reversal);
Json reversal_json(const Reversal& reversal);

}  // namespace tpusim::sweep
