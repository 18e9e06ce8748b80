#pragma once

#include "sim/calibrate/calibration.hpp"

namespace tpusim::calibrate {

/// The `credits.*` keys that the simulator can measure, from the time that vector cores take over a
/// further word: of the staging store, of gmem in order, and of gmem a row or a line apart. The
/// link's is from the time that a mover takes over a further word to the next mesh.
Calibration measure_credit_rates(const Machine& machine);

}  // namespace tpusim::calibrate
