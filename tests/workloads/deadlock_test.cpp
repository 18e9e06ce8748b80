#include <fmt/format.h>

#include <array>

#include "isa/base/random.hpp"
#include "isa/formats/load.hpp"
#include "isa/machine/config.hpp"
#include "sim/compile/candidate_run.hpp"
#include "tests/support/simulated.hpp"

namespace tpusim::test {
namespace {

constexpr std::string_view kEightPorts = R"(extends: kohakutpu
mesh.layout:
  - xxx vec vec vec vec xxx
  - mag mat mat mat mat mag
  - mag mat mat mat mat mag
  - mag mat mat mat mat mag
  - mag mat mat mat mat mag
  - xxx vec vec vec vec xxx
)";

/// Compiles `kernel` with its runners-up, and runs them all. Returns what the compiler said.
std::string compile_and_run_on(const Bench& bench, const std::vector<std::string>& kernel) {
    const Scratch scratch;
    std::vector<std::string> words = {
        "compile", "-c",           bench.config, "-o",        scratch.path("p.bin"),
        "--data",  "--candidates", "3",          "--simulate"};
    for (const std::string& setting : bench.settings) words.insert(words.end(), {"--set", setting});
    words.insert(words.end(), kernel.begin(), kernel.end());
    const Outcome compiled = cli(words);
    REQUIRE_MESSAGE(compiled.status == 0, compiled.err);
    CHECK_MESSAGE(compiled.out.find("deadlock at") == std::string::npos, compiled.out);
    const Outcome ran = cli(bench.words(scratch.path("p.bin")));
    CHECK_MESSAGE(ran.status == 0, ran.err);
    return compiled.err;
}

std::string config_with_small_queues(Random& random) {
    const auto one_of = [&](std::initializer_list<std::string_view> choices) {
        return *(choices.begin() + random.between(0, std::ssize(choices) - 1));
    };
    const Count columns = random.between(1, 5);
    const auto row = [&](std::string_view start, std::initializer_list<std::string_view> inside,
                         std::string_view end) {
        std::string text = fmt::format("  - {}", start);
        for (Count x = 0; x < columns; ++x) text += fmt::format(" {}", one_of(inside));
        return text + fmt::format(" {}\n", end);
    };
    std::string text = "extends: kohakutpu\nmesh.layout:\n";
    text += row("xxx vec", {"vec", "mat", "xxx"}, "xxx");
    text += row("mag mat", {"mat", "mat", "vec"}, one_of({"mag", "vec", "xxx"}));
    for (Count y = random.between(0, 3); y > 0; --y) {
        text += row(one_of({"mag mat", "xxx mat"}), {"mat", "mat", "vec"}, "xxx");
    }
    text += row("xxx xxx", {"vec", "xxx"}, "xxx");
    const auto set = [&](std::string_view key, std::initializer_list<std::string_view> choices) {
        text += fmt::format("{}: {}\n", key, one_of(choices));
    };
    set("gmem.reads_in_flight", {"1", "4", "16"});
    set("port.write_slots", {"1", "2", "4", "16"});
    set("port.queue_flits", {"1", "4", "60"});
    set("port.path_width", {"32 B", "128 B"});
    set("noc.buffer_flits", {"2", "4", "512"});
    set("dispatch.instruction_queue", {"4", "16", "512"});
    set("dispatch.receive_queue", {"4", "512"});
    return text;
}

}  // namespace

TEST_CASE("deadlock: a word that waited behind another port's read still arrives") {
    const Scratch scratch;
    compile_and_run_on(
        {scratch.write("m.yaml", kEightPorts), {"gmem.reads_in_flight=4"}},
        {"linear", "--dim", "m=8,n=1024,k=96", "--option", "bias=yes,activation=gelu"});
}

TEST_CASE("deadlock: a split sum has a credit for each of its kicks") {
    compile_and_run_on({"kohakutpu", {"dispatch.instruction_queue=4"}},
                       {"gemm", "--dim", "m=8,n=8,k=768", "--split-k", "6"});
}

TEST_CASE("deadlock: the compiler leaves out writers that a port has no slots for") {
    const Bench bench{"kohakutpu", {"port.write_slots=1"}};
    const std::string said = compile_and_run_on(bench, {"gemm", "--dim", "m=64,n=96,k=32"});
    CHECK(contains(said, "only 2 of the 6 clusters"));
    CHECK(contains(said, "raise port.write_slots to 3"));
}

TEST_CASE("deadlock: the advice on write slots cures it, and a candidate keeps its fault") {
    constexpr std::string_view kAllWrite =
        "grid g (i=6) { gemm gm=16 gn=16; drain subtiles=256 to=8192*i }";
    const Bench bench{"kohakutpu", {"port.write_slots=1"}};
    CHECK(contains(bench.fault(kAllWrite), "raise port.write_slots to 4"));
    CHECK(Bench{"kohakutpu", {"port.write_slots=4"}}.cycles(kAllWrite) > 0);

    const Scratch scratch;
    const Machine machine = load_machine(bench.config, bench.settings);
    const CandidateRun run(load_program(scratch.write("p.s", kAllWrite), machine), machine);
    CHECK(!run.cycles());
    CHECK(contains(run.footnote("rank 2"), "rank 2: deadlock at cycle"));
}

TEST_CASE("deadlock: a candidate that faults leaves the others running, and its advice cures it") {
    const Scratch scratch;
    const std::string crossing_routes = scratch.write("m.yaml", R"(extends: kohakutpu
mesh.layout:
  - xxx vec vec xxx mat xxx
  - mag mat mat vec mat mag
  - xxx mat mat mat mat vec
  - xxx mat mat mat mat mag
  - xxx mat mat mat mat xxx
  - mag mat mat mat mat xxx
  - mag mat mat mat vec xxx
  - xxx vec vec xxx vec xxx
gmem.reads_in_flight: 16
port.write_slots: 8
port.queue_flits: 4
noc.buffer_flits: 2
dispatch.instruction_queue: 16
dispatch.receive_queue: 4
port.path_width: 256B
vector.issue: overlapped
gmem.latency: 106cycles
dispatch.slots: 16
)");
    std::vector<std::string> words = {"compile",
                                      "--config=" + crossing_routes,
                                      "linear",
                                      "--dim=m=64,n=512,k=256",
                                      "--option=bias=yes,activation=gelu",
                                      "--tile=32x32x64",
                                      "--resident=2",
                                      "--candidates=6",
                                      "--simulate"};
    const Json report = cli_json(words);
    Count advised = 0;
    Count runs = 0;
    for (const Json& candidate : report["gemms"].at(0)["candidates"].items()) {
        const Json* fault = candidate.find("fault");
        if (fault == nullptr) {
            runs += candidate["simulated_cycles"].integer() > 0 ? 1 : 0;
            continue;
        }
        if (fault->text().find("raise noc.buffer_flits and port.queue_flits") != std::string::npos)
            ++advised;
    }
    CHECK(advised > 0);
    CHECK(runs > 0);

    words.insert(words.end(), {"--set", "noc.buffer_flits=16", "--set", "port.queue_flits=16"});
    const Json cured = cli_json(words);
    for (const Json& candidate : cured["gemms"].at(0)["candidates"].items()) {
        CHECK(candidate.find("fault") == nullptr);
    }
}

TEST_CASE("deadlock: compiled kernels end, with right values, on meshes with small queues") {
    const std::array<std::vector<std::string>, 5> kernels = {
        {{"gemm", "--dim", "m=33,n=100,k=256"},
         {"linear", "--dim", "m=8,n=256,k=96", "--option", "bias=yes,activation=gelu"},
         {"softmax", "--dim", "m=33,n=100"},
         {"copy", "--dim", "m=64,n=100"},
         {"relayout", "--dim", "a=8,b=16,n=32"}}};
    const Scratch scratch;
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Random random(seed);
        const std::string config = config_with_small_queues(random);
        INFO(config);
        compile_and_run_on({scratch.write("m.yaml", config), {}}, kernels[seed % kernels.size()]);
    }
}

}  // namespace tpusim::test
