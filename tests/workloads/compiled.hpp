#pragma once

#include <string>
#include <vector>

#include "isa/base/text.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {

/// `tpusim compile --config MACHINE`, and then `flags` cut at its spaces.
inline std::vector<std::string> compile_words(const std::string& machine, const std::string& what,
                                              const std::string& flags) {
    std::vector<std::string> command = {"compile", "--config", machine, what};
    for (const std::string_view word : words(flags)) command.emplace_back(word);
    return command;
}

inline Json compile_summary(const std::string& machine, const std::string& what,
                            const std::string& flags = "") {
    return cli_json(compile_words(machine, what, flags));
}

inline std::string compile_error(const std::string& machine, const std::string& what,
                                 const std::string& flags = "") {
    return cli_error(compile_words(machine, what, flags + " --json -"));
}

/// The report of `tpusim run` on what was compiled. It fails the test where a value is wrong.
/// `overrides` are `--set` flags, for both commands.
inline Json compile_and_run(const std::string& machine, const std::string& what,
                            const std::string& flags, const std::string& overrides = "") {
    const Scratch scratch;
    const std::string program = scratch.path("prog.bin");
    std::vector<std::string> command = compile_words(machine, what, flags + " " + overrides);
    command.insert(command.end(), {"-o", program});
    cli_json(command);
    command = compile_words(machine, program, overrides);
    command.front() = "run";
    return cli_json(command);
}

/// How many results matched the kernels' references.
inline Count values_checked(const std::string& machine, const std::string& what,
                            const std::string& flags, const std::string& overrides = "") {
    const Json report = compile_and_run(machine, what, flags + " --data", overrides);
    return report["check"]["values"].integer() - report["check"]["mismatches"].integer();
}

inline std::string notes_of(const Json& summary) { return summary["notes"].compact(); }

}  // namespace tpusim::test
