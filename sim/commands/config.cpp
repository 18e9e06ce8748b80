#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/describe.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"

namespace tpusim {
namespace {

ExitStatus print_config(const Arguments& arguments) {
    if (!arguments.positional.empty()) {
        refuse("config takes no file by itself; write --config {}",
               excerpt(arguments.positional.front()));
    }
    if (arguments.has("keys")) {
        if (arguments.flags.size() > 1) refuse("--keys is about every machine; give it alone");
        write_file("-", key_reference());
        return ExitStatus::done;
    }
    const Config config = config_from(arguments);
    ReportOutput(arguments).emit(resolved_yaml(config), resolved_json(config));
    return ExitStatus::done;
}

}  // namespace

Command config_command() {
    return {"config",
            "--config MACHINE | --keys",
            "Print a machine's resolved config, or the reference of all keys.",
            "tpusim config --config h200 --set gmem.latency=300ns",
            with_machine_options(
                {{"keys", "", "print every key's unit, default, range and meaning, as Markdown"},
                 json_option()}),
            print_config};
}

}  // namespace tpusim
