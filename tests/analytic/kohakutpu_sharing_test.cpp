#include <fmt/format.h>

#include <cmath>

#include "tests/support/simulated.hpp"

// How the ports of a large mesh share the memory, and the model's warnings; see docs/model-mesh.md.

namespace tpusim::test {
namespace {

/// Vector cores above a square of clusters, and a port on the left of each of the first rows.
Bench square_mesh(int side, int ports, std::vector<std::string> settings) {
    const auto row = [&](std::string_view first, std::string_view cell) {
        std::string cells(first);
        for (int x = 0; x < side; ++x) cells += fmt::format(" {}", cell);
        return cells + " xxx/";
    };
    std::string layout = "mesh.layout=" + row("xxx", "vec");
    for (int y = 0; y < side; ++y) layout += row(y < ports ? "mag" : "xxx", "mat");
    settings.push_back(layout + row("xxx", "xxx"));
    return {"kohakutpu", settings};
}

double error_of(const Bench& bench, std::string_view text) {
    return std::abs(bench.report(text)["divergence"]["percent"].real());
}

std::string streaming(Count instances, Count trips, Count entries) {
    return fmt::format(
        "grid g (i={0}) {{ for k < {1} {{ fill from=(i*{1} + k)*{2}*256 entries={2} }}; "
        "drain subtiles=64 to=0x10000000 + i*2048 }}",
        instances, trips, entries);
}

std::string vector_copy(Count instances) {
    return fmt::format(R"(grid g (i={}) {{
        setup {{ code {{ vfill d0, 0; vbar; vdrain d1, 0; vhalt }}
                 desc_dim descriptor=0 dimension=0 stride=32 bound=64
                 desc_dim descriptor=1 dimension=0 stride=32 bound=64 }}
        desc_base descriptor=0 base=i*2048; desc_base descriptor=1 base=0x100000 + i*2048; run }})",
                       instances);
}

std::string handing_over(Count instances) {
    return fmt::format(R"(grid g (i={}) {{ setup {{ code {{ vhalt }} }}
        fill entries=4; gemm gm=2 gn=2; drain subtiles=4 to=send(offset=0); run }})",
                       instances);
}

std::string regimes(const Bench& bench, std::string_view text) {
    const Json report = bench.report(text);
    std::string names;
    for (const Json& warning : report["analytic"]["warnings"].items())
        names += warning["regime"].text();
    return names;
}

TEST_CASE("mesh model: the order of the ports' reads is followed") {
    for (const char* reads : {"1", "2", "16", "64"}) {
        for (const char* path : {"32B", "256B"}) {
            const Bench bench =
                square_mesh(6, 5,
                            {fmt::format("gmem.reads_in_flight={}", reads),
                             fmt::format("port.path_width={}", path), "gmem.latency=8cycles"});
            INFO(reads, " ", path);
            CHECK(error_of(bench, streaming(24, 3, 20)) < 3);
        }
    }
}

TEST_CASE("mesh model: a stage too long to follow keeps the pace of its sample") {
    const Bench bench = square_mesh(8, 8, {"gmem.reads_in_flight=64", "gmem.latency=300cycles"});
    CHECK(error_of(bench, streaming(32, 9, 128)) < 5);
    // The ports with one instance more finish alone.
    CHECK(error_of(square_mesh(4, 3, {"gmem.reads_in_flight=16"}), streaming(20, 14, 128)) < 5);
}

TEST_CASE("mesh model: reads that alternate with writes pay a round trip for each batch") {
    const Bench bench = square_mesh(4, 1, {"gmem.reads_in_flight=16", "gmem.latency=8cycles"});
    CHECK(error_of(bench, vector_copy(32)) < 12);
}

TEST_CASE("mesh model: transfers that share a link take turns") {
    std::string kicks;
    std::string awaits;
    for (int y = 1; y <= 4; ++y) {
        kicks += fmt::format(
            "kick (2,{}) {{ drain subtiles=336 to=send(unit=(1,{}) buffer=accumulator offset=0 "
            "signal acknowledge=(0,1)) }};",
            y + 4, y);
        awaits += fmt::format("await (1,{}) 84;", y);
    }
    CHECK(error_of(square_mesh(8, 8, {}), fmt::format("round r {{ {} {} }}", kicks, awaits)) < 10);
}

TEST_CASE("mesh model: a gap stands between kicks, and none after the last") {
    const Bench bench{"kohakutpu", {"dispatch.kick_cycles=100000cycles"}};
    for (const Count instances : {1, 2, 6}) CHECK(error_of(bench, streaming(instances, 2, 8)) < 1);
    const Json round = bench.report("round r { kick (1,1) { fill entries=8 }; barrier }");
    CHECK(round["analytic"]["cycles"].integer() == round["simulated"]["cycles"].integer());
    CHECK(contains(round["analytic"]["stages"].at(0)["bottleneck"].text(), "memory port"));
}

TEST_CASE("mesh model: cores wait for their turn at a busy dispatcher") {
    const Bench slow{"kohakutpu", {"dispatch.kick_cycles=400cycles"}};
    CHECK(error_of(slow, handing_over(8)) < 1);
    CHECK(regimes(slow, handing_over(8)).empty());
    // Their queues fill during the long fill, and then all run dry together.
    const Bench short_queues =
        square_mesh(2, 2,
                    {"dispatch.kick_cycles=200cycles", "dispatch.instruction_queue=16",
                     "gmem.reads_in_flight=4"});
    CHECK(error_of(short_queues, R"(grid g (i=4) { fill side=b entries=200
        for k < 40 { fill entries=1; gemm gm=2 gn=8 } })") < 2);
}

TEST_CASE("mesh model: a vector core's reads wait behind the entries of other ports") {
    const Bench bench = square_mesh(2, 2, {"gmem.reads_in_flight=64", "gmem.bandwidth=8B/cycle"});
    CHECK(error_of(bench, R"(round r {
        kick (1,2) { for k < 4 { fill entries=64 } }
        kick (1,0) { code { vfill d0, 0; vbar; vhalt }
                     desc_dim descriptor=0 dimension=0 stride=32 bound=4
                     for k < 40 { run } }
        barrier })") < 5);
}

TEST_CASE("mesh model: the reads of two vector cores wait for memory together") {
    const Bench bench = square_mesh(4, 1, {"gmem.reads_in_flight=64", "gmem.latency=500cycles"});
    CHECK(error_of(bench, R"(grid g (i=32) {
        setup { code { vfill d0, 0; vbar; vhalt }
                desc_dim descriptor=0 dimension=0 stride=32 bound=4 }
        desc_base descriptor=0 base=i*128; run })") < 5);
}

TEST_CASE("mesh model: writes take a banked DRAM's bus from the reads") {
    const Bench bench = square_mesh(3, 3,
                                    {"gmem.model=banked", "gmem.bandwidth=8B/cycle",
                                     "gmem.reads_in_flight=16", "gmem.latency=512cycles"});
    CHECK(error_of(bench, R"(grid g (i=3) { for t < 4 {
        for k < 3 { fill from=((i*4 + t)*3 + k)*8192 entries=32; gemm gm=16 gn=16 nk=2 }
        drain subtiles=256 to=0x10000000 + (i*4 + t)*8192 } })") < 5);
}

TEST_CASE("mesh model: drains that start together share the room in their port") {
    const Bench bench = square_mesh(2, 1, {"gmem.latency=500cycles", "port.write_slots=64"});
    const auto both = [](std::string_view first, std::string_view second) {
        return fmt::format(R"(round r {{ kick {0} {{ drain subtiles=400 to=0 }}
            kick {1} {{ drain subtiles=400 to=0x10000 }}; await {0} 1 }})",
                           first, second);
    };
    CHECK(error_of(bench, both("(1,1)", "(1,2)")) < 5);
    // Here the round ends before the other unit's writes are in.
    CHECK(regimes(bench, both("(1,2)", "(1,1)")) == "blocked_signals");
}

TEST_CASE("mesh model: a warning names its regime, and an ordinary run has none") {
    const Bench plain{"kohakutpu", {}};
    CHECK(regimes(plain, streaming(12, 4, 16)).empty());
    // Too long for its kicks to be followed.
    CHECK(regimes(plain.with("dispatch.kick_cycles=400cycles"), handing_over(8000)) ==
          "busy_dispatcher");
    CHECK(regimes(plain.with("gmem.model=banked").with("clock=10GHz"), streaming(6, 4, 16)) ==
          "row_misses");
}

}  // namespace
}  // namespace tpusim::test
