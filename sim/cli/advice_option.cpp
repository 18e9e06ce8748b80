#include "sim/cli/advice_option.hpp"

#include <filesystem>

#include "sim/compile/flags.hpp"
#include "sim/compile/source.hpp"

namespace tpusim {
namespace {

Recompiler recompiler_from(const Arguments& arguments) {
    CompileOptions choices = compile_options_from(arguments);
    choices.data_seed.reset();
    return [choices, workload = workload_from(arguments)](const Machine& on) {
        return compile(workload, on, choices).program;
    };
}

/// A pipe cannot be read again.
bool can_compile_again(const Arguments& arguments) {
    std::error_code ignored;
    return !std::filesystem::is_other(arguments.only("PROGRAM"), ignored) &&
           names_workload(arguments);
}

}  // namespace

Option advice_option() {
    return {"advice", "same|recompile|none",
            "predict each change of the machine with the same program (default), or compile anew "
            "for each, which also tries more clusters and larger memories"};
}

AdviceKind advice_kind(const Arguments& arguments) {
    return static_cast<AdviceKind>(
        arguments.choice("advice", {"same", "recompile", "none"}).value_or(0));
}

void advise_as_asked(Findings& findings, const Config& config, const Arguments& arguments) {
    const AdviceKind kind = advice_kind(arguments);
    if (kind == AdviceKind::none) return;
    AdviceOptions options;
    if (arguments.has("json") || arguments.has("html")) options.config = &config;
    if (kind == AdviceKind::recompile) {
        require_workload(arguments, "--advice recompile");
        options.compile = recompiler_from(arguments);
    }
    findings.advise(options);
    // Only the text report has this, so a script does not pay for the compile.
    if (kind == AdviceKind::same && arguments.text("json") != "-" && can_compile_again(arguments)) {
        recompile_for_first(*findings.advice, findings.machine, findings.prediction.figures.cycles,
                            [&](const Machine& on) { return recompiler_from(arguments)(on); });
    }
}

}  // namespace tpusim
