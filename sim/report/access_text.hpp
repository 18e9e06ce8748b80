#pragma once

#include <string>

#include "hw/standalone/simulate.hpp"

namespace tpusim {

/// "0.00123", "45.6", "7,890".
std::string three_digits(double value);
/// "1.52 mJ".
std::string energy_text(double picojoules);
/// "512 W", "0.35 W".
std::string power_text(double watts);
/// "554 mm2".
std::string area_text(double mm2);

/// One line with no newline: "1.52 mJ, 0.98 pJ a useful MAC: gmem 41%, MACs 30%, L1 12%".
std::string energy_summary(const Figures& figures, const Program& program, const Machine& machine);
/// Likewise: "512 W on average, 61 W of it leakage; 554 mm2 at 4 nm".
std::string power_summary(const Figures& figures, const Program& program, const Machine& machine);

/// Reads, fills, updates and energy for each level and tensor, and whether they are conserved.
/// A cell also shows the analytic figure where that differs. `simulation` may be null.
std::string access_table(const Simulation* simulation, const Figures& analytic,
                         const Program& program, const Machine& machine);

}  // namespace tpusim
