#include "sim/commands/commands.hpp"

namespace tpusim {

std::vector<Command> all_commands() {
    std::vector<Command> commands;
    commands.push_back(run_command());
    commands.push_back(analyze_command());
    commands.push_back(compile_command());
    commands.push_back(calibrate_command());
    commands.push_back(compare_command());
    commands.push_back(diff_command());
    commands.push_back(sweep_command());
    commands.push_back(split_command());
    commands.push_back(map_command());
    commands.push_back(noc_command());
    commands.push_back(dram_command());
    commands.push_back(asm_command());
    commands.push_back(disasm_command());
    commands.push_back(config_command());
    commands.push_back(figures_command());
    return commands;
}

}  // namespace tpusim
