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
};

struct Calibration {
    std::string machine;
    double clock_hz = 0;
    std::uint64_t seed = 0;
    std::vector<FittedConstant> constants;
    std::vector<CalibratedRow> rows;
    std::vector<FlatCost> flat_table;
};

/// Fits the keys so that the machine takes as long over each sample as the sample says.
Calibration calibrate(const Config& config, std::vector<Sample> samples,
                      const CalibrationOptions& options);

}  // namespace tpusim::calibrate
