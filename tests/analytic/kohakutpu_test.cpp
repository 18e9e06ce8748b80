#include <fmt/format.h>

#include "analytic/vector/tracker.hpp"
#include "tests/support/predicted.hpp"

// The mechanisms of docs/model-mesh.md.

namespace tpusim::test {
namespace {

const std::string kOneCluster = "mesh.layout=xxx vec xxx/mag mat nul/xxx nul xxx";

Count mesh_cycles(std::string_view text, std::vector<std::string> settings = {}) {
    settings.insert(settings.begin(), kOneCluster);
    return predicted(text, settings, "kohakutpu").figures.cycles.count();
}

std::string one_kick(std::string_view body) {
    return fmt::format("round r {{ kick (1,1) {{ {} }}; barrier }}", body);
}

void check_against_simulator(std::string_view text, const std::string& setting, double within) {
    const Scratch scratch;
    const Json report = cli_json(
        {"run", "--config", "kohakutpu", "--set", setting, scratch.write("program.s", text)});
    const auto simulated = static_cast<double>(report["simulated"]["cycles"].integer());
    const auto analytic = static_cast<double>(report["analytic"]["cycles"].integer());
    INFO(text);
    CHECK(analytic / simulated == doctest::Approx(1).epsilon(within).scale(0));
}

std::string sweeping_loop(std::string_view trips) {
    return fmt::format("for k < {} {{ fill entries=8 to=256*(k%2); gemm gm=8 gn=8 a=256*(k%2) }};",
                       trips);
}

TEST_CASE("mesh model: the GEMM of the docs takes the RTL's cycles at each latency") {
    const std::string gemm = one_kick(
        "fill side=a entries=32; fill side=b entries=32; gemm gm=8 gn=8 nk=4; drain subtiles=64");
    CHECK(mesh_cycles(gemm, {"gmem.latency=1cycles"}) == 2293);
    CHECK(mesh_cycles(gemm) == 4277);
    CHECK(mesh_cycles(gemm, {"gmem.latency=106cycles"}) == 9013);
    CHECK(mesh_cycles(gemm, {"cost.read_latency=61cycles"}) == 4277 + 64 * 10);
}

TEST_CASE("mesh model: a port absorbs 22 bursts, and each further one delays the signal") {
    const auto drain = [](Count bursts) {
        return mesh_cycles(one_kick(fmt::format("drain subtiles={}", 8 * bursts)));
    };
    CHECK(drain(22) - drain(21) == 10);
    CHECK(drain(64) - drain(63) == 64);
    CHECK(drain(64) == 2756);
}

TEST_CASE("mesh model: a grid waits for the writes that a round leaves queued") {
    const Count round = mesh_cycles(one_kick("drain subtiles=512"));
    const Count grid = mesh_cycles("grid g () { drain subtiles=512 }");
    CHECK(grid - round > 21 * 64);
    CHECK(grid - round < 22 * 64);
}

TEST_CASE("mesh model: a trip costs the longer of its fills and its sweep, at any trip count") {
    const auto per_trip = [](Count gn, Count trips) {
        const auto loop = [&](Count n) {
            return mesh_cycles(
                fmt::format("grid g () {{ for k < {} {{ fill entries=8 to=256*(k%2); gemm gm=8 "
                            "gn={} a=256*(k%2) }} }}",
                            n, gn));
        };
        return (loop(2 * trips) - loop(trips)) / trips;
    };
    for (const Count trips : {3, 50, 1'000'000'000}) {
        CHECK(per_trip(8, trips) == 5 + 8 * 59 + 19 + 5 + 10 + 1 + 6);
        CHECK(per_trip(128, trips) == 8 * 128 + 22);
    }
}

TEST_CASE("mesh model: a deep nest on a shared port costs what its port has to read") {
    std::string nest = "fill entries=4";
    for (int depth = 0; depth < 12; ++depth)
        nest = fmt::format("for k{} < 10 {{ {} }}", depth, nest);
    const Prediction prediction =
        predicted(fmt::format("grid g (i=6) {{ {} }}", nest), {}, "kohakutpu");
    CHECK(prediction.figures.cycles.real() / 1e12 ==
          doctest::Approx(3 * (4 * 59 + 16)).epsilon(0.01));
    CHECK(contains(prediction.stages[0].bottleneck, "memory port"));
}

TEST_CASE("mesh model: causes add up, and the bottleneck is named") {
    const auto bottleneck = [](const std::string& body) {
        const Prediction prediction =
            predicted(fmt::format("grid g (i=13) units=4 {{ {} }}", body), {}, "kohakutpu");
        const StageFigures& stage = prediction.figures.stages[0];
        CHECK(stage.by_cause.total() == stage.cycles * 8);
        CHECK(stage.by_cause[Cause::idle] == stage.cycles * 4);
        Cycles working;
        for (const InstructionFigures& instruction : stage.instructions)
            working += instruction.cycles[Cause::working];
        CHECK(working == stage.by_cause[Cause::working]);
        return prediction.stages[0].bottleneck;
    };
    CHECK(bottleneck(sweeping_loop("40") + "drain subtiles=64") == "memory port (0,1)");
    CHECK(bottleneck("for k < 40 { gemm gm=32 gn=32 }") == "array");
}

TEST_CASE("mesh model: scripts, uneven loops and short queues follow the simulator") {
    const std::string usual = "dispatch.slots=128";
    check_against_simulator(fmt::format("round r {{ kick (1,1) {{ {0} }}; kick (2,1) {{ {1} }}; "
                                        "await (2,1) 20; kick (2,1) {{ {0} }}; barrier }}",
                                        sweeping_loop("100"), sweeping_loop("10")),
                            usual, 0.02);
    check_against_simulator(
        fmt::format("round r {{ seed 16; kick (1,1) {{ {0} }}; kick (2,1) {{ {0} }}; barrier }}",
                    sweeping_loop("80")),
        usual, 0.02);
    for (const char* trips : {"i", "i - 15"}) {
        check_against_simulator(
            fmt::format("grid g (j=3) {{ for i < 30 {{ {} drain subtiles=16 }} }}",
                        sweeping_loop(trips)),
            usual, 0.03);
    }
    check_against_simulator(
        fmt::format("grid g (j=5, i=12) {{ {} drain subtiles=64 }}", sweeping_loop("3*i + 1")),
        usual, 0.02);
    check_against_simulator("grid g (i=9) { for k < 300 { gemm gm=2 gn=4 } }",
                            "dispatch.instruction_queue=4", 0.05);
}

TEST_CASE("vector profile: a loop is multiplied out, and the core keeps its state") {
    using namespace vec;
    const Machine machine = load_machine("kohakutpu");
    const auto profile = [&](Count trips, std::uint32_t looped) {
        const auto [set, count] = set_scalar(1, count_immediate(trips));
        VectorTracker core(machine);
        core.load(VectorCode{0, {set, count, halt(), loop(1, 1), looped, halt()}});
        core.load(DescriptorDimension{2, 0, 32, 6});
        core.load(DescriptorDimension{2, 1, 4096, 5});
        core.run(0);
        return core.run(3);
    };
    const auto compute = [&](Count trips, std::uint32_t looped) {
        return profile(trips, looped).parts.back().segments.back().compute.count();
    };
    // A sum that feeds itself waits out the lanes' latency; a load is only its beats.
    const std::uint32_t sum = binary(Opcode::add, 1, v(1), v(0));
    CHECK(compute(1'000'002, sum) - compute(2, sum) == 1'000'000 * (7 + 15 + 3));
    const std::uint32_t loading = load(0, NumberFormat::fp16, 0);
    CHECK(compute(1002, loading) - compute(2, loading) == 1000 * (4 + 1 + 8 * 4));
    CHECK(profile(1000, sum).operations == 1000 * 128);

    Count words = 0;
    for (const RunPart& part : profile(1000, fill(2, 0)).parts) {
        for (const RunSegment& segment : part.segments) words += part.times * segment.walk.words;
    }
    CHECK(words == 1000 * 30);
}

}  // namespace
}  // namespace tpusim::test
