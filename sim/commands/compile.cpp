#include "workloads/compile.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/binary.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/compile/flags.hpp"
#include "sim/compile/source.hpp"
#include "sim/compile/summary.hpp"

namespace tpusim {
namespace {

CompileOptions options_from(const Arguments& arguments, const Machine& machine) {
    constexpr Count kUsuallySimulated = 20;
    CompileOptions options = compile_options_from(arguments);
    if (arguments.choice("pick", {"predicted", "simulated"}).value_or(0) == 0) return options;
    if (!arguments.has("candidates")) options.candidates = kUsuallySimulated;
    options.rank = [&machine](std::vector<GemmCandidate>& candidates) {
        rank_by_simulation(candidates, machine);
    };
    return options;
}

ExitStatus run_compile(const Arguments& arguments) {
    const Workload workload = workload_from(arguments);
    const Machine machine = machine_from(arguments);
    const CompileOptions options = options_from(arguments, machine);
    const bool listing = arguments.has("candidates") || arguments.has("simulate");
    if (!arguments.has("output") && !listing && !arguments.has("json")) {
        refuse("-o is missing; add -o prog.bin, or --candidates N to list tilings only");
    }
    std::optional<OutputFile> output;
    if (const auto path = arguments.text("output")) output.emplace(*path);
    ReportOutput report(arguments);

    const Compiled compiled = compile_showing_progress(workload, machine, options);
    CompileSummary summary(workload, compiled, machine);
    if (arguments.has("simulate")) summary.simulate_candidates();
    const std::string bytes = encode_program(compiled.program);
    if (output) {
        output->write(bytes);
        output->commit();
    }
    fmt::print(stderr, "{}", summary.overview(Bytes(std::ssize(bytes))));
    const bool to_terminal = listing && !(output && output->is_standard_output());
    report.emit(to_terminal ? summary.candidate_tables() : "",
                summary.json(Bytes(std::ssize(bytes))));
    return ExitStatus::done;
}

}  // namespace

Command compile_command() {
    std::vector<Option> options = {{"output,o", "PATH", "write the program here"}};
    for (Option& option : compile_flags()) options.push_back(std::move(option));
    options.push_back({"simulate", "", "simulate each listed tiling and route too"});
    options.push_back({"pick", "predicted|simulated",
                       "the time that chooses among each GEMM's candidates (default predicted)"});
    options.push_back(json_option());
    return {"compile",
            "--config MACHINE KERNEL|FILE --dim NAME=N... -o prog.bin",
            "Compile a kernel or a model into a program.\n\n" + kernel_help(),
            "tpusim compile --config h200 gemm --dim m=4096 --dim n=4096 --dim k=4096 -o prog.bin",
            with_machine_options(options),
            run_compile};
}

}  // namespace tpusim
