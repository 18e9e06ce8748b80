#include "isa/formats/binary.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/program_conversion.hpp"
#include "sim/commands/commands.hpp"

namespace tpusim {

Command asm_command() {
    return {"asm",
            "PROGRAM -o FILE [--config MACHINE]",
            "Turn assembly text or a bundle into a prog.bin; with --config, check it too.",
            "tpusim asm gemm.s -o prog.bin",
            with_machine_options({{"output,o", "FILE", "where to write the prog.bin"}}),
            [](const Arguments& arguments) {
                return convert_program(arguments, arguments.required("output"), encode_program);
            }};
}

}  // namespace tpusim
