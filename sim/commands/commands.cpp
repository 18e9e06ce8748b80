#include "sim/commands/commands.hpp"

namespace tpusim {

std::vector<Command> all_commands() {
    std::vector<Command> commands;
    commands.push_back(map_command());
    return commands;
}

}  // namespace tpusim
