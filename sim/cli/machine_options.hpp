#pragma once

#include <vector>

#include "isa/machine/config.hpp"
#include "sim/cli/options.hpp"

namespace tpusim {

/// --config and --set, followed by `others`.
std::vector<Option> with_machine_options(const std::vector<Option>& others);

Config config_from(const Arguments& arguments);
inline Machine machine_from(const Arguments& arguments) { return config_from(arguments).resolve(); }

}  // namespace tpusim
