#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/machine/config.hpp"
#include "sim/calibrate/flat_table.hpp"
#include "sim/calibrate/robust_fit.hpp"
#include "sim/calibrate/sample.hpp"

namespace tpusim::calibrate {

struct CalibrationOptions {
    /// Each is "KEY" or "KEY=LOW..HIGH".
    std::vector<std::string> keys;
    /// The share of the samples that the fit does not see.
    double hold_out = 0;
    std::uint64_t seed = 0;
    /// Samples of up to so many cycles are held against the simulator, the others against the
    /// analytic model.
    double simulate_up_to = 0;
    Count workers = 0;
    /// The samples' times are the simulator's, so terms of divergence can explain a gap.
    bool against_simulator = false;
};

/// Its numbers are in `unit`.
struct FittedConstant {
    std::string key;
    std::string unit;
    Finding finding = Finding::fitted;
    double before = 0;
    double after = 0;
    /// One standard deviation.
    std::optional<double> uncertainty;
    /// The key that it is confounded with.
    std::string rival;
    /// `after`, as a config says it.
    std::string setting;
};

/// In cycles.
struct CalibratedRow {
    std::string name;
    std::string place;
    bool held_out = false;
    /// Whether `before` and `after` are the simulator's.
    bool simulated = false;
    double measured = 0;
    double before = 0;
    double after = 0;
    /// The analytic model's, after the fit.
    double predicted = 0;
    double flat = 0;
    /// What `before` is held against. It differs from `measured` where the fit changed the program.
    double measured_before = 0;
};

/// Rows that stay far off after the fit, for one reason.
struct Gap {
    /// A warning's regime, or else the cause and the resource of the largest term of divergence.
    std::string regime;
    /// Whether the prediction warns of it.
    bool warned = false;
    Count rows = 0;
    /// The row that is furthest off, by how much, and what the warning or the term says of it.
    std::string worst_row;
    double worst_pct = 0;
    std::string reason;
};

struct Calibration {
    std::string machine;
    double clock_hz = 0;
    std::uint64_t seed = 0;
    std::vector<FittedConstant> constants;
    std::vector<CalibratedRow> rows;
    std::vector<FlatCost> flat_table;
    /// Where the old constants were kept: the fit's mean error on the held-out rows, in percent.
    std::optional<double> rejected_fit_pct;
    std::vector<Gap> gaps;
};

/// Fits the keys so that the machine takes as long over each sample as the sample says. Keeps
/// the old values where the fit is worse on the held-out samples.
Calibration calibrate(const Config& config, std::vector<Sample> samples,
                      const CalibrationOptions& options);

}  // namespace tpusim::calibrate
