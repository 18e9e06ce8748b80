#pragma once

#include <string>
#include <utility>
#include <vector>

#include "isa/io/json.hpp"
#include "sim/calibrate/calibration.hpp"

namespace tpusim::calibrate {

/// `against` is "simulator" or "measurements".
Json calibration_json(const Calibration& calibration, std::string_view against);
std::string calibration_text(const Calibration& calibration, std::string_view against,
                             bool with_flat_table);
std::string flat_table_csv(const Calibration& calibration);

/// A config that extends `parent` with `settings`, each a key and its text, and the fitted
/// constants.
std::string calibration_yaml(const Calibration& calibration, std::string_view against,
                             const std::string& parent,
                             const std::vector<std::pair<std::string, std::string>>& settings);

}  // namespace tpusim::calibrate
