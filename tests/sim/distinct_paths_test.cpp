#include <filesystem>

#include "isa/base/utf8.hpp"
#include "isa/io/file.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {

TEST_CASE("no command lets an output replace an input or another output") {
    const Scratch scratch;
    const std::string workload = "stages: [{name: y, kernel: relu, dims: {m: 1, n: 16}}]\n";
    const std::string net = scratch.write("net.yaml", workload);
    const std::string text = scratch.write("p.s", "grid g { fill }\n");
    const std::string program = scratch.path("prog.bin");
    cli_json({"compile", "-c", "h200", net, "-o", program});
    using Words = std::vector<std::string>;
    for (const Words& command :
         {Words{"compile", "-c", "h200", net, "-o", scratch.path("./net.yaml")},
          Words{"asm", text, "-o", text}, Words{"disasm", program, "-o", program},
          Words{"run", "-c", "h200", program, "--json", program}}) {
        CHECK(contains(cli_error(command), "that is an input"));
    }
    CHECK(read_text(net) == workload);
    CHECK(contains(cli_error({"compile", "-c", "h200", net, "-o", program, "--json",
                              scratch.path("./prog.bin")}),
                   "where --output writes"));
}

TEST_CASE("no output replaces a file that another file names") {
    const Scratch scratch;
    const std::string config = "extends: h200\nname: base\n";
    const std::string base = scratch.write("base.yaml", config);
    const std::string machine = scratch.write("m.yaml", "extends: base.yaml\n");
    const std::string program = scratch.path("prog.bin");
    cli_json({"compile", "-c", "h200", "relu", "--dim", "m=1,n=16", "-o", program});
    const std::string compiled = read_file(program);
    const std::string table = scratch.write("t.csv", "program,cycles\nprog.bin,5000\n");
    std::filesystem::create_symlink(base, scratch.path("link"));
    using Words = std::vector<std::string>;
    const Words sweep = {"sweep",          "-c", machine,           program, "--vary",
                         "l2.size=4,8MiB", "-o", scratch.path("s"), "--json"};
    const auto with = [](Words words, const std::string& last) {
        words.push_back(last);
        return words;
    };
    REQUIRE(cli(with(sweep, scratch.path("first.json"))).status == 0);
    for (const Words& command :
         {Words{"calibrate", "-c", machine, "-o", base},
          Words{"analyze", "-c", machine, program, "--html", scratch.path("link")},
          Words{"calibrate", "-c", "h200", "--measurements", table, "--fit", "dispatch.launch",
                "-o", program},
          with(sweep, scratch.path("s/sweep.json")), with(sweep, scratch.path("s/journal/a.jsonl")),
          with(sweep, base)}) {
        INFO(command.front(), " ", command.back());
        CHECK(contains(cli_error(command), "that is an input"));
    }
    CHECK(read_text(base) == config);
    CHECK(read_file(program) == compiled);
    CHECK(cli({"sweep", "--resume", scratch.path("s")}).status == 0);
}

TEST_CASE("JSON is UTF-8 whatever a name holds, and a stored path opens again") {
    const Scratch scratch;
    const std::string topology =
        scratch.write("caf\xe9.csv", "Layer,M,N,K\nna\xefve \xc3\xa9,8,8,8\n");
    const std::string report = cli({"analyze", "-c", "h200", topology, "--json", "-"}).out;
    CHECK(contains(report, "na\xef\x9f\xafve \xc3\xa9"));
    CHECK(with_stray_bytes_escaped(report) == report);
    for (const std::string bytes : {"\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "a\xe2\x82"}) {
        CHECK(Json(bytes).compact().find(bytes) == std::string::npos);
        CHECK(Json::parse(Json(bytes).compact(), "text").text() == bytes);
    }
    const std::string folder = scratch.path("s");
    REQUIRE(
        cli({"sweep", "-c", "h200", topology, "--vary", "l2.size=4,8MiB", "-o", folder}).status ==
        0);
    CHECK(cli({"sweep", "--resume", folder}).status == 0);
}

TEST_CASE("a binary file of an unknown kind is called that") {
    const Scratch scratch;
    const std::string file = scratch.write("x.dat", "\x1f\x8b\x08\x08\x12\x03\x7f\x01zzz");
    using Words = std::vector<std::string>;
    for (const Words& command :
         {Words{"run", "-c", "h200", file}, Words{"config", "-c", file}, Words{"map", file},
          Words{"disasm", file}, Words{"compile", "-c", "h200", file, "-o", scratch.path("p")},
          Words{"sweep", "-c", "h200", "--vary", "l2.size=4,8MiB", file},
          Words{"calibrate", "-c", "h200", "--measurements", file}}) {
        INFO(command.front());
        CHECK(contains(cli_error(command), "binary file of an unknown kind"));
    }
}

}  // namespace tpusim::test
