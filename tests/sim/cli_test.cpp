#include "tests/support/cli.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/binary.hpp"
#include "sim/commands/commands.hpp"

namespace tpusim::test {
namespace {

/// The words of a line such as "tpusim asm a.s -o prog.bin  # comment", after "tpusim".
std::vector<std::string> example_words(std::string_view line) {
    const std::vector<std::string_view> all = words(line.substr(0, line.find('#')));
    return {all.begin() + 1, all.end()};
}

}  // namespace

TEST_CASE("every command is listed, and its --help ends with an example that it accepts") {
    const std::string overview = cli({"--help"}).out;
    for (const Command& command : all_commands()) {
        INFO(command.name);
        CHECK(contains(overview, "\n  " + command.name + " "));
        const Outcome help = cli({command.name, "--help"});
        CHECK(help.status == 0);
        CHECK(help.err.empty());
        CHECK(cli({"help", command.name}).out == help.out);
        const std::size_t heading = help.out.find("\nExample:\n");
        REQUIRE(heading != std::string::npos);
        int examples = 0;
        for (const std::string_view line :
             split(std::string_view(help.out).substr(heading), '\n')) {
            if (!trim(line).starts_with("tpusim ")) continue;
            std::vector<std::string> typed = example_words(line);
            if (typed[0].starts_with('-')) typed.insert(typed.begin(), "run");
            if (typed[0] != command.name) continue;
            CHECK_NOTHROW(parse_arguments(command, {typed.begin() + 1, typed.end()}));
            ++examples;
        }
        CHECK(examples > 0);
    }
}

TEST_CASE("a mistyped command or flag gives status 2 and a suggestion") {
    for (const Command& command : all_commands()) {
        CHECK(contains(cli_error({command.name + "x"}), "did you mean " + command.name + "?"));
        if (command.options.empty()) continue;
        const std::string& option = command.options.front().name;
        const std::string flag = "--" + option.substr(0, option.find(','));
        CHECK(contains(cli_error({command.name, flag + "x"}), "did you mean " + flag + "?"));
    }
    CHECK(contains(cli_error({"--confg", "h200", "prog.bin"}), "did you mean --config?"));
    CHECK(contains(cli_error({"--verison"}), "did you mean --version?"));
    CHECK(contains(cli_error({"frobnicate"}), "the choices are run, "));
    CHECK(contains(cli_error({}), "Usage:"));
}

TEST_CASE("--version names the versions that the files carry") {
    const Outcome version = cli({"--version"});
    CHECK(version.status == 0);
    CHECK(version.out.starts_with("tpusim 0."));
    const int in_program = encode_program({}).at(8);
    CHECK(contains(version.out, fmt::format("\nprog.bin: {}\n", in_program)));
    const Count in_report = cli_json({"config", "--config", "h200"})["schema"].integer();
    CHECK(contains(version.out, fmt::format("\nJSON reports: {}\n", in_report)));
}

}  // namespace tpusim::test
