#include "isa/formats/assembly.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/program_conversion.hpp"
#include "sim/commands/commands.hpp"

namespace tpusim {

Command disasm_command() {
    return {"disasm",
            "PROGRAM [-o FILE] [--config MACHINE]",
            "Print a program as assembly text; a KohakuTPU bundle needs --config.",
            "tpusim disasm prog.bin",
            with_machine_options({{"output,o", "FILE", "write the text here instead"}}),
            [](const Arguments& arguments) {
                return convert_program(arguments, arguments.text("output").value_or("-"),
                                       disassemble);
            }};
}

}  // namespace tpusim
