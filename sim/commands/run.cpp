#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/cli/advice_option.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/progress.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/compile/saved_outputs.hpp"
#include "sim/compile/source.hpp"
#include "sim/harness/checks.hpp"
#include "sim/html/overview.hpp"
#include "sim/html/run_extras.hpp"
#include "sim/report/run_json.hpp"
#include "sim/report/run_text.hpp"
#include "sim/report/table.hpp"
#include "sim/trace/recording.hpp"

namespace tpusim {
namespace {

void simulate_with_progress(Findings& findings, SimulationOptions options) {
    const InterruptGuard guard;
    ProgressLine progress;
    options.carry_on = [&](Count stage, Cycles cycles) {
        progress.update([&] {
            const double expected = std::max(findings.prediction.figures.cycles, cycles).real();
            return fmt::format("stage {} of {}, cycle {}, about {} done", stage + 1,
                               findings.program.stages.size(), grouped(cycles),
                               share_text(cycles.real(), expected));
        });
        return !InterruptGuard::interrupted();
    };
    findings.simulate(options);
}

ExitStatus judge(const Findings& findings, std::optional<double> max_divergence = {}) {
    if (findings.simulation && !findings.simulation->complete && InterruptGuard::interrupted()) {
        fmt::print(stderr, "tpusim: interrupted at cycle {}; the report is partial\n",
                   grouped(findings.simulation->figures.cycles));
        return ExitStatus::interrupted;
    }
    const std::optional<std::string> failure = failed_check(findings, max_divergence);
    if (!failure) return ExitStatus::done;
    fmt::print(stderr, "tpusim: {}\n", *failure);
    return ExitStatus::check_failed;
}

void emit_findings(ReportOutput& output, const Findings& findings, const Arguments& arguments,
                   const html::Overview* overview = nullptr) {
    const bool full = arguments.has("full");
    output.emit(arguments.text("json") == "-" ? "" : run_text(findings, full),
                output.needs_json() ? run_json(findings, full) : Json(),
                arguments.has("html") ? html::run_extras(findings, overview) : Json());
}

/// A fault still leaves the traces and the page, as far as the run came.
void simulate_and_report(Findings& findings, SimulationOptions options, ReportOutput& output,
                         const Arguments& arguments) {
    trace::Recording recording(arguments, findings);
    html::Overview overview(recording.links(), findings);
    if (arguments.has("html")) recording.attach(overview);
    options.observer = recording.observer();
    try {
        simulate_with_progress(findings, options);
    } catch (const MachineFault& fault) {
        recording.finish(fault.what());
        output.emit_page(run_json(findings, false), html::run_extras(findings, &overview));
        throw;
    }
    recording.finish(findings.divergence ? "" : "the run was stopped before its end");
    emit_findings(output, findings, arguments, &overview);
}

ExitStatus run_program(const Arguments& arguments) {
    const Config config = config_from(arguments);
    const Machine machine = config.resolve();
    const std::optional<double> max_divergence = arguments.real("max-divergence", 0, 1e9);
    SimulationOptions options{.values = !arguments.has("timing-only"),
                              .all_chips = arguments.has("all-chips")};
    if (const auto limit = arguments.integer("max-cycles", 1, Count{1} << 60))
        options.cycle_limit = Cycles(*limit);
    const Compiled source =
        program_from(arguments, machine, options.values ? HostData::keep : HostData::drop);
    ReportOutput output(arguments);
    SavedOutputs saved(arguments, source);
    Findings findings(source.program, machine);
    advise_as_asked(findings, config, arguments);
    simulate_and_report(findings, options, output, arguments);
    if (findings.simulation->complete) saved.write(machine);
    return judge(findings, max_divergence);
}

ExitStatus analyze_program(const Arguments& arguments) {
    const Config config = config_from(arguments);
    const Machine machine = config.resolve();
    const Program program = program_from(arguments, machine, HostData::drop).program;
    ReportOutput output(arguments);
    Findings findings(program, machine);
    advise_as_asked(findings, config, arguments);
    emit_findings(output, findings, arguments);
    return judge(findings);
}

Option full_option() { return {"full", "", "report every stage, count and instruction"}; }

std::vector<Option> with_source_flags(std::vector<Option> options) {
    for (Option& flag : source_flags()) options.push_back(std::move(flag));
    return with_machine_options(options);
}

std::vector<Option> run_options() {
    std::vector<Option> options = {
        {"timing-only", "", "compute no values; the cycles are the same"},
        {"all-chips", "", "simulate every chip, even where one can stand for others"},
        {"max-divergence", "PCT", "exit with status 1 if the prediction is further off"},
        {"max-cycles", "N", "stop after N cycles, with a partial report and status 1"},
        save_option(),
        advice_option(),
        full_option(),
        json_option(),
        html_option()};
    for (Option& option : trace::trace_options()) options.push_back(std::move(option));
    return with_source_flags(options);
}

}  // namespace

Command run_command() {
    return {
        "run",
        "--config MACHINE PROGRAM",
        "Simulate a program, predict it, and say where the two differ.\n\n"
        "PROGRAM is a prog.bin, assembly text, or a KohakuTPU bundle or artifact. It may also be\n"
        "a kernel or a model, which is compiled first, as by 'tpusim compile'.",
        "tpusim --config h200.yaml prog.bin",
        run_options(),
        run_program};
}

Command analyze_command() {
    return {"analyze",
            "--config MACHINE PROGRAM",
            "Predict a program with the cost model, without simulating it.\n\n"
            "PROGRAM is what 'tpusim run' takes: a program, a kernel or a model.",
            "tpusim analyze --config h200 prog.bin",
            with_source_flags({advice_option(), full_option(), json_option(), html_option()}),
            analyze_program};
}

}  // namespace tpusim
