#include "analytic/mapping/read.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/binary.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/compile/flags.hpp"
#include "sim/report/mapping_report.hpp"
#include "sim/report/mapping_run.hpp"

namespace tpusim {
namespace {

/// Those that mean something only with --config.
std::vector<Option> lowering_flags() {
    std::vector<Option> flags = {
        {"output,o", "PATH", "write the mapping's program here"},
        {"simulate", "", "run it, and set the simulator's counts beside the closed form's"}};
    for (Option& flag : compile_flags()) {
        if (flag.name == "dtype" || flag.name == "data" || flag.name == "seed") {
            flags.push_back(std::move(flag));
        }
    }
    return flags;
}

ExitStatus map_on_architecture(const mapping::Documents& documents, const Arguments& arguments,
                               ReportOutput& report) {
    for (const char* flag : {"output", "simulate", "dtype", "data", "seed", "set"}) {
        if (arguments.has(flag)) refuse("--{} needs a machine; add --config MACHINE", flag);
    }
    const mapping::Study study = documents.study();
    const mapping::Evaluation result =
        mapping::evaluate(study, {.elide_first_read = !arguments.has("no-first-read-elision")});
    const bool explained = arguments.has("explain");
    report.emit(mapping_text(study, result, explained), mapping_json(study, result, explained));
    return ExitStatus::done;
}

ExitStatus judge_mapping_run(const MappingRun& run) {
    if (run.simulation && run.simulation->check && run.simulation->check->mismatches > 0) {
        fmt::print(stderr, "tpusim: values are outside their tolerance, the first {}\n",
                   run.simulation->check->first);
        return ExitStatus::check_failed;
    }
    if (run.counts_agree()) return ExitStatus::done;
    fmt::print(stderr, "tpusim: the simulator's counts differ from the closed form's\n");
    return ExitStatus::check_failed;
}

ExitStatus map_on_machine(const mapping::Documents& documents, const Arguments& arguments,
                          ReportOutput& report) {
    if (documents.has_architecture()) {
        refuse("--config gives the architecture, and so do the files; leave one of them out");
    }
    if (documents.has_energy_table()) {
        refuse("--config gives the energies, and so does the files' ERT; leave one of them out");
    }
    if (arguments.has("no-first-read-elision")) {
        refuse("a machine never reads an output's first zeros; drop --no-first-read-elision");
    }
    if (arguments.has("arch-units")) refuse("--config gives the architecture; drop --arch-units");
    const Machine machine = machine_from(arguments);
    std::optional<OutputFile> output;
    if (const auto path = arguments.text("output")) output.emplace(*path);

    const LoweredMapping lowered =
        lower_mapping(documents, machine, compile_options_from(arguments));
    MappingRun run{lowered, machine, predict(lowered.program, machine)};
    if (arguments.has("simulate")) run.simulation = simulate(lowered.program, machine);
    if (output) {
        output->write(encode_program(lowered.program));
        output->commit();
    }
    const bool explained = arguments.has("explain");
    Json json = mapping_json(lowered.study, lowered.evaluation, explained);
    run.add_json(json);
    const std::string text =
        mapping_text(lowered.study, lowered.evaluation, explained) + run.text();
    report.emit(output && output->is_standard_output() ? "" : text, json);
    return judge_mapping_run(run);
}

/// Unlike those of --dim, these names keep their case, and a value may hold commas.
mapping::TemplateVariables template_variables_from(const Arguments& arguments) {
    mapping::TemplateVariables variables;
    for (const std::string& assignment : arguments.all("var")) {
        const std::size_t equals = assignment.find('=');
        const std::string name(trim(std::string_view(assignment).substr(0, equals)));
        if (equals == std::string::npos || name.empty())
            refuse("--var {}: expected NAME=VALUE", excerpt(assignment));
        if (!variables.emplace(name, assignment.substr(equals + 1)).second) {
            refuse("--var {} is given twice; keep one", excerpt(name));
        }
    }
    return variables;
}

std::optional<mapping::ArchUnits> arch_units_from(const Arguments& arguments) {
    const auto word = arguments.text("arch-units");
    if (!word) return std::nullopt;
    if (lowercase(*word) == "si") return mapping::ArchUnits::si;
    if (lowercase(*word) == "cycles") return mapping::ArchUnits::cycles;
    refuse("--arch-units {}: expected si or cycles", excerpt(*word));
}

ExitStatus run_map(const Arguments& arguments) {
    if (arguments.positional.empty()) refuse("FILE is missing; --help shows an example");
    ReportOutput report(arguments);
    const mapping::Documents documents = mapping::Documents::load(
        arguments.positional, template_variables_from(arguments), arch_units_from(arguments));
    return (arguments.has("config") ? map_on_machine : map_on_architecture)(documents, arguments,
                                                                            report);
}

}  // namespace

Command map_command() {
    std::vector<Option> options = lowering_flags();
    options.insert(options.end(),
                   {{"explain", "", "show the loop nest, and how each count is derived"},
                    {"no-first-read-elision", "", "read and fill an output's initial zeros too"},
                    {"var", "NAME=VALUE", "set a variable of a Jinja template; repeatable", true},
                    {"arch-units", "si|cycles",
                     "AccelForge's form is in J and actions a second, or pJ and actions a cycle"},
                    json_option()});
    return {"map",
            "[--config MACHINE] FILE... [--explain]",
            "Count the accesses, cycles and energy of a loop-nest mapping.\n"
            "The files together hold a problem, an architecture and a mapping, in Timeloop's YAML\n"
            "or in AccelForge's. With --config the architecture is that machine's (gmem, L2 or\n"
            "staging, L1, accumulator), and the mapping compiles to a program.",
            "tpusim map problem.yaml architecture.yaml mapping.yaml --explain",
            with_machine_options(options),
            run_map};
}

}  // namespace tpusim
