#include "sim/commands/commands.hpp"

namespace tpusim {

std::vector<Command> all_commands() {
    std::vector<Command> commands;
    return commands;
}

}  // namespace tpusim
