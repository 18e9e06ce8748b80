#include <filesystem>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/formats/binary.hpp"
#include "isa/io/yaml.hpp"
#include "isa/machine/units.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

std::string times(std::size_t count, std::string_view piece) {
    std::string text;
    while (count-- > 0) text += piece;
    return text;
}

std::string config_refusal(const std::string& text) {
    const Scratch scratch;
    return cli_error({"config", "--config", scratch.write("machine.yaml", text)});
}

std::string program_refusal(const std::string& bytes, const std::string& machine = "kohakutpu") {
    const Scratch scratch;
    return cli_error({"--config", machine, scratch.write("program", bytes)});
}

/// Nine times as large at each level.
std::string alias_bomb(const std::string& leaf) {
    std::string text = "a0: &a0 " + leaf + "\n";
    for (int i = 1; i < 12; ++i) {
        text += fmt::format("a{0}: &a{0} [{1}]\n", i, times(9, fmt::format("*a{},", i - 1)));
    }
    return text;
}

}  // namespace

TEST_CASE("limits: YAML") {
    CHECK(contains(config_refusal(alias_bomb("x")), "200,000 values"));
    CHECK(contains(config_refusal(alias_bomb("!" + times(100'000, "t") + " x")), "32 MiB"));
    CHECK(contains(config_refusal("a: &a [*a]"), "deeper than 64"));
    CHECK(contains(config_refusal(times(5000, "- ") + "a"), "deeper than 64"));
    CHECK(contains(config_refusal(times(1 << 20, "#") + "\n"), "over 1 MiB"));
    CHECK(Yaml::parse(times(1 << 20, "#"), "t").kind == Yaml::Kind::null);
}

TEST_CASE("YAML drops nothing without a word") {
    CHECK(contains(config_refusal("extends: h200\n---\nclock: 1 GHz\n"), ":3: a second YAML"));
    CHECK(contains(config_refusal("extends: h200\n<<: h100\n"), ":2: << merges maps"));
    CHECK(contains(config_refusal("extends:\u00a0h200\nname: x\n"), "line 1 has a no-break space"));
    CHECK(Yaml::parse("%YAML 1.2\n# a\n---\na: 1\n...\n---\n# b\n", "t")["a"].text == "1");
}

TEST_CASE("limits: a chain of extends") {
    const Scratch scratch;
    scratch.write("0.yaml", "extends: h200");
    for (int i = 1; i < 40; ++i) {
        scratch.write(fmt::format("{}.yaml", i), fmt::format("extends: {}.yaml", i - 1));
    }
    CHECK(cli({"config", "--config", scratch.path("31.yaml")}).status == 0);
    CHECK(contains(cli_error({"config", "--config", scratch.path("32.yaml")}), "over 32 files"));
    CHECK(contains(config_refusal("extends: machine.yaml"), "circle"));
}

TEST_CASE("limits: the size of a file") {
    const Scratch scratch;
    const std::string path = scratch.write("sparse", "");
    std::filesystem::resize_file(path, (Count{64} << 20) + 1);
    CHECK(contains(cli_error({"config", "--config", path}), "over 64 MiB"));
    std::filesystem::resize_file(path, (Count{2} << 30) + 1);
    CHECK(contains(cli_error({"disasm", path}), "over 2 GiB"));
}

TEST_CASE("limits: JSON") {
    CHECK(contains(program_refusal(times(100'000, "[")), "deeper than 64"));
    CHECK(
        contains(program_refusal(R"({"flits": [], "steps": [], "flits": []})"), "\"flits\" twice"));
}

TEST_CASE("limits: a small bundle cannot stand for a vast program") {
    const std::string kicks = times(2000, R"(["kick", 1, 1, 0, 1001], )");
    CHECK(contains(program_refusal(R"({"flits": [)" + times(1000, "0,") + R"(0], "steps": [)" +
                                   kicks + R"(["barrier"]]})"),
                   "over 2,000,000 statements"));
}

TEST_CASE("limits: the host's work") {
    const std::string copy = "copy from=0 to=0 piece_bytes=0x4000_0001\ngrid { fill }\n";
    const Scratch scratch;
    CHECK(cli({"--config", "h200", scratch.write("timing.s", copy)}).status == 0);
    CHECK(contains(program_refusal("write address=0 data=fp16(1)\n" + copy, "h200"), "over 1 GiB"));
    CHECK(contains(program_refusal("write address=0 data=fp16(1 * 999999999999)"), "256 MiB"));
    CHECK(contains(program_refusal("grid { fill }\ncopy from=0 to=0 piece_bytes=1 dimensions=[" +
                                   times(33, "(size=1)") + "]"),
                   "dimensions is 33"));
}

TEST_CASE("limits: the depth of a ring") {
    const Scratch scratch;
    CHECK(cli({"--config", "h200", scratch.write("t.s", "grid { for k < 2 { fill to=k%65536 } }")})
              .status == 0);
    CHECK(contains(program_refusal("grid { for k < 2 { fill to=k%65537 } }"), "1 to 65536"));
}

TEST_CASE("a prog.bin that text could not spell is refused") {
    const Program plain =
        assemble("write address=0 data=fp16(1)\ngrid { for k < 2 { fill } }", "t.s");
    Program program = plain;
    program.host[0].after_stages = 2;
    CHECK(contains(program_refusal(encode_program(program)), "out of order"));

    program = plain;
    std::get<Grid>(program.stages[0].work).dimensions.resize(30, {"i", 1});
    CHECK(decode_program(encode_program(program), "t") == program);
    std::get<Grid>(program.stages[0].work).dimensions.resize(31, {"i", 1});
    CHECK(contains(program_refusal(encode_program(program)), "over 31 deep"));

    program = plain;
    program.stages[0].launches = std::numeric_limits<Count>::min();
    CHECK_THROWS_AS(decode_program(encode_program(program), "t"), InputError);
    CHECK_THROWS_AS(assemble("grid launches=-9223372036854775807-1 {}", "t.s"), InputError);
}

TEST_CASE("a number is finite, and has one sign") {
    CHECK_THROWS_AS(parse_measure("1e308 TB", Measure::size, 1e9), InputError);
    CHECK(!parse_real("+-1"));
}

}  // namespace tpusim::test
