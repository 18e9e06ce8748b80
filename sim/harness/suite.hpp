#pragma once

#include <string>
#include <vector>

#include "isa/machine/machine.hpp"

namespace tpusim {

/// One program of a suite, in both models.
struct SuiteEntry {
    std::string path;
    Cycles simulated;
    Cycles predicted;
    bool counts_agree = true;
    /// The largest term of its divergence, in words.
    std::string explanation;
    /// Why it has no figures; empty where it ran.
    std::string failure;
    bool faulted = false;

    [[nodiscard]] double percent() const;
};

/// Over the entries that ran. Errors are of the prediction, in percent of the simulation.
struct SuiteSummary {
    Count programs = 0;
    double mean_error = 0;
    double worst_error = 0;
    /// The mean with signs: positive where the prediction is high.
    double bias = 0;
    /// Spearman's; not a number for fewer than two programs, or where either side is all ties.
    double rank_correlation = 0;
};

/// Timing only, in `workers` processes; 0 is one for each core.
std::vector<SuiteEntry> run_suite(const std::vector<std::string>& paths, const Machine& machine,
                                  Count workers);
SuiteSummary summarise(const std::vector<SuiteEntry>& entries);

}  // namespace tpusim
