#include "analytic/mapping/read.hpp"
#include "isa/base/error.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/report/mapping_report.hpp"

namespace tpusim {
namespace {

ExitStatus run_map(const Arguments& arguments) {
    if (arguments.positional.empty()) refuse("FILE is missing; --help shows an example");
    ReportOutput output(arguments);
    const mapping::Study study = mapping::Documents::load(arguments.positional).study();
    const mapping::Evaluation result =
        mapping::evaluate(study, {.elide_first_read = !arguments.has("no-first-read-elision")});
    const bool explained = arguments.has("explain");
    output.emit(mapping_text(study, result, explained), mapping_json(study, result, explained));
    return ExitStatus::done;
}

}  // namespace

Command map_command() {
    return {"map",
            "FILE... [--explain]",
            "Count the accesses, cycles and energy of a loop-nest mapping.\n"
            "The files together hold a problem, an architecture and a mapping, in Timeloop's YAML\n"
            "or in AccelForge's.",
            "tpusim map problem.yaml architecture.yaml mapping.yaml --explain",
            {{"explain", "", "show the loop nest, and how each count is derived"},
             {"no-first-read-elision", "", "read and fill an output's initial zeros too"},
             json_option()},
            run_map};
}

}  // namespace tpusim
