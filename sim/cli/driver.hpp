#pragma once

#include <string>
#include <vector>

#include "sim/cli/options.hpp"

namespace tpusim {

/// Runs the command that `words` name, and turns every error into a message and a status.
ExitStatus run_command_line(std::vector<std::string> words) noexcept;

}  // namespace tpusim
