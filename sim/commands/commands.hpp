#pragma once

#include <vector>

#include "sim/cli/options.hpp"

namespace tpusim {

/// In the order that help lists them. Each is defined in the file of its name.
std::vector<Command> all_commands();

Command run_command();
Command analyze_command();
Command compare_command();
Command diff_command();
Command compile_command();
Command calibrate_command();
Command sweep_command();
Command split_command();
Command map_command();
Command noc_command();
Command dram_command();
Command asm_command();
Command disasm_command();
Command config_command();
Command figures_command();

}  // namespace tpusim
