#include "sim/cli/advice_option.hpp"

#include "sim/compile/flags.hpp"
#include "sim/compile/source.hpp"

namespace tpusim {

Option advice_option() {
    return {"advice", "same|recompile|none",
            "predict each change of the machine with the same program (default), or compile anew "
            "for each, which also tries more clusters and larger memories"};
}

void advise_as_asked(Findings& findings, const Config& config, const Arguments& arguments) {
    const std::vector<std::string> kinds = {"same", "recompile", "none"};
    const std::string& kind = kinds[arguments.choice("advice", kinds).value_or(0)];
    if (kind == "none") return;
    AdviceOptions options;
    if (arguments.has("json") || arguments.has("html")) options.config = &config;
    if (kind == "same") return findings.advise(options);
    require_workload(arguments, "--advice recompile");
    const Workload workload = workload_from(arguments);
    CompileOptions choices = compile_options_from(arguments);
    choices.data_seed.reset();
    options.compile = [&](const Machine& on) { return compile(workload, on, choices).program; };
    findings.advise(options);
}

}  // namespace tpusim
