#pragma once

#include <string>

#include "isa/program/program.hpp"
#include "sim/cli/options.hpp"

namespace tpusim {

/// What `asm` and `disasm` share: reads the program on the command line, checks it if --config
/// names a machine, and writes it to `output` as `spell` has it.
ExitStatus convert_program(const Arguments& arguments, const std::string& output,
                           std::string (*spell)(const Program&));

}  // namespace tpusim
