#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/figures/figures.hpp"

namespace tpusim {

/// The program's expected results against what memory held.
struct ValueCheck {
    Count values = 0;
    Count mismatches = 0;
    Count max_ulp = 0;
    /// The first mismatch, in words.
    std::string first;
};

struct UnitFigures {
    /// "cluster (1,1)", "vector core 17".
    std::string name;
    ByCause by_cause;
};

struct Simulation {
    Figures figures;
    std::vector<UnitFigures> units;
    std::optional<ValueCheck> check;
    /// False where it was stopped; the last stage of `figures` is then cut short.
    bool complete = true;
    std::vector<std::vector<std::uint8_t>> read_back;
    /// Each of the others does the same as one of these.
    Count chips_simulated = 1;
};

}  // namespace tpusim
