#pragma once

#include <vector>

#include "sim/calibrate/calibration.hpp"
#include "sim/calibrate/runs.hpp"

namespace tpusim::calibrate {

/// Why the rows that are furthest off stay so, the largest error first. `runs` are the samples' on
/// the machine of `config`.
std::vector<Gap> find_gaps(const std::vector<Sample>& samples, const std::vector<Run>& runs,
                           const Config& config, const CalibrationOptions& options);

}  // namespace tpusim::calibrate
