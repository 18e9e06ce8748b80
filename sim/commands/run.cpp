#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/load.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/report/figures_json.hpp"
#include "sim/trace/flit_trace.hpp"

namespace tpusim {
namespace {

Json report_header(const Program& program, const Machine& machine) {
    return Json::object()
        .set("schema", kReportSchema)
        .set("program", program.name)
        .set("machine", machine.name);
}

ExitStatus run_program(const Arguments& arguments) {
    const Machine machine = machine_from(arguments);
    const bool values = !arguments.has("timing-only");
    const Program program =
        load_program(arguments.only("PROGRAM"), machine, values ? HostData::keep : HostData::drop);
    ReportOutput output(arguments);
    std::optional<FlitTrace> trace;
    if (const auto path = arguments.text("flit-trace")) trace.emplace(*path);

    const Simulation simulation =
        simulate(program, machine, {.values = values, .observer = trace ? &*trace : nullptr});
    if (trace) trace->commit();
    const Prediction prediction = predict(program, machine);
    Json json = report_header(program, machine);
    json.set("simulated", simulation_json(simulation, program, machine));
    json.set("analytic", prediction_json(prediction, program, machine));
    if (simulation.check) json.set("check", check_json(*simulation.check));
    output.emit(fmt::format("simulated {} cycles, predicted {}\n",
                            grouped(simulation.figures.cycles), grouped(prediction.figures.cycles)),
                json);
    if (!simulation.check || simulation.check->mismatches == 0) return ExitStatus::done;
    fmt::print(stderr, "tpusim: {} values are wrong; the first is {}\n",
               simulation.check->mismatches, simulation.check->first);
    return ExitStatus::check_failed;
}

ExitStatus analyze_program(const Arguments& arguments) {
    const Machine machine = machine_from(arguments);
    const Program program = load_program(arguments.only("PROGRAM"), machine, HostData::drop);
    ReportOutput output(arguments);
    const Prediction prediction = predict(program, machine);
    output.emit(fmt::format("predicted {} cycles\n", grouped(prediction.figures.cycles)),
                report_header(program, machine)
                    .set("analytic", prediction_json(prediction, program, machine)));
    return ExitStatus::done;
}

}  // namespace

Command run_command() {
    return {"run",
            "--config MACHINE PROGRAM",
            "Simulate a program, predict it, and compare the two.",
            "tpusim --config h200.yaml prog.bin",
            with_machine_options(
                {{"timing-only", "", "compute no values; the cycles are the same"},
                 {"flit-trace", "PATH", "write every flit and DRAM burst of a mesh as CSV"},
                 json_option()}),
            run_program};
}

Command analyze_command() {
    return {"analyze",
            "--config MACHINE PROGRAM",
            "Predict a program in closed form, without simulating it.",
            "tpusim analyze --config h200 prog.bin",
            with_machine_options({json_option()}),
            analyze_program};
}

}  // namespace tpusim
