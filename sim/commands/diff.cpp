#include <algorithm>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check.hpp"
#include "isa/machine/parameters.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/compile/source.hpp"
#include "sim/report/side_by_side.hpp"

namespace tpusim {
namespace {

/// --set applies to both machines, and --second-set to the second alone.
Config second_config(const Arguments& arguments) {
    Config config =
        Config::load(arguments.text("second-config").value_or(arguments.required("config")));
    for (const char* flag : {"set", "second-set"}) {
        for (const std::string& assignment : arguments.all(flag)) config.assign(assignment);
    }
    return config;
}

std::string shown_setting(const Parameter& declared, const Config& config, const Machine& machine) {
    if (!declared.applies_to(machine)) return "-";
    std::string text(trim(config.setting(declared).text));
    std::replace(text.begin(), text.end(), '\n', '/');
    return text;
}

ExitStatus run_diff(const Arguments& arguments) {
    const std::vector<std::string>& paths = arguments.positional;
    if (paths.empty() || paths.size() > 2)
        refuse("expected one PROGRAM or two, found {}", paths.size());
    if (paths.size() == 1 && !arguments.has("second-config") && !arguments.has("second-set")) {
        refuse("nothing differs; name a second PROGRAM, or add --second-config or --second-set");
    }
    const Config first_config = config_from(arguments).completed();
    const Config other_config = second_config(arguments).completed();
    const Machine first_machine = first_config.resolve();
    const Machine second_machine = other_config.resolve();
    const bool recompiles = arguments.has("recompile") || arguments.has("second-config");
    Arguments source = arguments;
    source.positional = {paths.front()};
    if (arguments.has("recompile")) require_workload(source, "--recompile");
    const Compiled first_compiled = program_from(source, first_machine, HostData::drop);
    const Program& first_program = first_compiled.program;
    const bool is_compiled_once = paths.size() == 1 && !recompiles && names_workload(source);
    source.positional = {paths.back()};
    const Compiled second_compiled =
        is_compiled_once ? first_compiled : program_from(source, second_machine, HostData::drop);
    const Program& second_program = second_compiled.program;
    if (is_compiled_once) {
        refusing_at([] { return "on the second machine, without --recompile"; },
                    [&] { check_program(second_program, second_machine); });
    }
    ReportOutput output(arguments);

    std::vector<Change> changes;
    if (paths.size() == 2) changes.push_back({"program", paths.front(), paths.back()});
    if (paths.size() == 1 && names_workload(source)) {
        changes.push_back(
            {"compiled for", "the first", is_compiled_once ? "the first" : "the second"});
    }
    bool same_hardware = true;
    for (const Parameter& declared : parameters()) {
        Change change{std::string(declared.key),
                      shown_setting(declared, first_config, first_machine),
                      shown_setting(declared, other_config, second_machine)};
        if (change.first == change.second) continue;
        changes.push_back(std::move(change));
        if (declared.key != "name" && !declared.key.starts_with("cost.")) same_hardware = false;
    }
    Findings first(first_program, first_machine);
    Findings second(second_program, second_machine);
    first.advise();
    second.advise();
    if (!arguments.has("predict-only")) {
        first.simulate({.values = false});
        second.simulate({.values = false});
    }
    std::optional<Slowdown> slowdown;
    if (paths.size() == 1 && recompiles && names_workload(source))
        slowdown =
            explain_slowdown({first_compiled, first}, {second_compiled, second}, same_hardware);
    output.emit(side_by_side_text(first, second, changes, slowdown),
                side_by_side_json(first, second, changes, slowdown));
    return ExitStatus::done;
}

}  // namespace

Command diff_command() {
    std::vector<Option> options = {
        {"second-config", "MACHINE", "the second run's machine (default: the first's)"},
        {"second-set", "KEY=VALUE", "override a key for the second run alone; repeatable", true},
        {"recompile", "", "compile a kernel or a model anew after --second-set"},
        {"predict-only", "", "use the analytic model alone"},
        json_option()};
    for (Option& flag : source_flags()) options.push_back(std::move(flag));
    return {
        "diff",
        "--config MACHINE PROGRAM [PROGRAM] [--second-config MACHINE] [--second-set KEY=VALUE]",
        "Set two programs, or two configs, side by side, and say what changed.\n\n"
        "PROGRAM is what 'tpusim run' takes. A kernel or a model is compiled once, for the first\n"
        "machine, unless --recompile or --second-config is given.",
        "tpusim diff --config kohakutpu prog.bin --second-set gmem.reads_in_flight=4",
        with_machine_options(options),
        run_diff};
}

}  // namespace tpusim
