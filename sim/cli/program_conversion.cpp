#include "sim/cli/program_conversion.hpp"

#include <filesystem>

#include "isa/base/error.hpp"
#include "isa/formats/load.hpp"
#include "isa/io/file.hpp"
#include "sim/cli/machine_options.hpp"

namespace tpusim {

ExitStatus convert_program(const Arguments& arguments, const std::string& output,
                           std::string (*spell)(const Program&)) {
    const std::string& input = arguments.only("PROGRAM");
    if (std::error_code absent; std::filesystem::equivalent(input, output, absent)) {
        refuse("{}: is the input too; give -o another path", output);
    }
    OutputFile file(output);
    const bool has_machine = arguments.has("config") || arguments.has("set");
    file.write(spell(has_machine ? load_program(input, machine_from(arguments))
                                 : read_program(input, nullptr)));
    file.commit();
    return ExitStatus::done;
}

}  // namespace tpusim
