#include "sim/cli/driver.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <new>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/binary.hpp"
#include "isa/formats/versions.hpp"
#include "isa/io/input_guard.hpp"
#include "sim/cli/distinct_paths.hpp"
#include "sim/commands/commands.hpp"
#include "sim/sweep/plan/plan.hpp"

namespace tpusim {
namespace {

std::string overview(const std::vector<Command>& commands) {
    std::string text =
        "tpusim simulates a tile accelerator cycle by cycle, predicts the same figures with an\n"
        "analytic model, and says where the two differ.\n\n"
        "Usage: tpusim [run] --config MACHINE PROGRAM\n"
        "       tpusim COMMAND ...   (each has --help)\n\nCommands:\n";
    for (const Command& command : commands) {
        text += fmt::format("  {:<11}{}\n", command.name, split(command.summary, '\n').front());
    }
    return text +
           "\nExample:\n"
           "  tpusim compile --config h200 gemm --dim m=4096 --dim n=4096 --dim k=4096 -o "
           "prog.bin\n"
           "  tpusim --config h200.yaml prog.bin\n";
}

std::string version_text() {
    return fmt::format(
        "tpusim {}\n\nFormat versions\nprog.bin: {}\nJSON reports: {}\nworkload files: {}\n"
        "sweep files: {}\ncalibration files: {}\n",
        TPUSIM_VERSION, kProgramFormatVersion, kReportSchema, kWorkloadFormatVersion,
        sweep::kSweepFormatVersion, kCalibrationFormatVersion);
}

ExitStatus dispatch(std::vector<std::string> words) {
    const std::vector<Command> commands = all_commands();
    if (words.empty()) {
        fmt::print(stderr, "{}", overview(commands));
        return ExitStatus::bad_input;
    }
    if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
    if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
        fmt::print("{}", overview(commands));
        return ExitStatus::done;
    }
    if (words[0] == "--version") {
        fmt::print("{}", version_text());
        return ExitStatus::done;
    }
    if (const std::string advice = suggest(words[0], {"--version"});
        words.size() == 1 && advice.starts_with("did you mean")) {
        refuse("{}: unknown flag; {}", excerpt(words[0]), advice);
    }
    std::vector<std::string> names;
    names.reserve(commands.size());
    for (const Command& command : commands) names.push_back(command.name);
    std::error_code ignored;
    if (words[0].starts_with('-') || (std::count(names.begin(), names.end(), words[0]) == 0 &&
                                      std::filesystem::exists(words[0], ignored))) {
        words.insert(words.begin(), "run");
    }
    const auto name = std::find(names.begin(), names.end(), words[0]);
    if (name == names.end()) {
        refuse("{}: no such command or file; {}", excerpt(words[0]), suggest(words[0], names));
    }
    const Command& command = commands[name - names.begin()];
    const Arguments arguments = parse_arguments(command, {words.begin() + 1, words.end()});
    if (arguments.has("help")) {
        fmt::print("{}", help_text(command));
        return ExitStatus::done;
    }
    require_distinct_paths(arguments);
    const InputGuard guard;
    return command.run(arguments);
}

}  // namespace

ExitStatus run_command_line(std::vector<std::string> words) noexcept {
    try {
        return dispatch(std::move(words));
    } catch (const MachineFault& fault) {
        std::fprintf(stderr, "tpusim: %s\n", fault.what());
        return ExitStatus::machine_fault;
    } catch (const std::bad_alloc&) {
        std::fputs("tpusim: out of memory; try --timing-only or a smaller problem\n", stderr);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "tpusim: %s\n", error.what());
    }
    return ExitStatus::bad_input;
}

}  // namespace tpusim
