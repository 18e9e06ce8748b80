#include <fmt/format.h>

#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/simulated.hpp"

namespace tpusim::test {
namespace {

/// Eight steps along k of a 256 by 256 tile: each sweep is 4,096 cycles.
std::string stepped_gemm(bool banked) {
    // A drain waits for the array, so the next fill finds its one bank free.
    return fmt::format(R"(grid g {{ for k < 8 {{
        fill side=a entries=64 format=mxfp7 to={0}
        fill side=b entries=64 format=mxfp7 to={0}
        gemm gm=64 gn=64 a={0} b={0} accumulate=k
        {1}
    }} }})",
                       banked ? "256*(k%2)" : "0", banked ? "" : "drain to=0x100000");
}

std::string lone_fill(Count entries, std::string_view fields = "") {
    return fmt::format("grid g {{ fill entries={} {} }}", entries, fields);
}

Count cycles_per_entry(const Bench& bench, std::string_view fields = "") {
    return (bench.cycles(lone_fill(220, fields)) - bench.cycles(lone_fill(20, fields))) / 200;
}

}  // namespace

TEST_CASE("mesh: two L1 banks hide a fill that a serialised program exposes") {
    const Bench bench = one_cluster().with("gmem.latency=1cycles");
    const Count fills = bench.cycles(
        "grid g { fill side=a entries=64 format=mxfp7; fill side=b entries=64 format=mxfp7 }");
    const Count sweep = 4096;
    REQUIRE(fills < sweep);
    const Count banked = bench.cycles(stepped_gemm(true));
    CHECK(banked > fills + 8 * sweep);
    CHECK(banked < fills + 8 * (sweep + 30));
    CHECK(bench.cycles(stepped_gemm(false)) > 8 * (fills + sweep));
}

TEST_CASE("mesh: a lone cluster's bandwidth follows Little's law") {
    for (const Count latency : {50, 200, 800}) {
        const Bench bench = one_cluster().with(fmt::format("gmem.latency={}cycles", latency));
        CHECK(cycles_per_entry(bench) == latency + 27);
        CHECK(cycles_per_entry(bench.with("gmem.reads_in_flight=2")) == (latency + 27) / 2);
    }
    // With enough in flight, the quantiser is the limit.
    CHECK(cycles_per_entry(one_cluster().with("gmem.reads_in_flight=16")) == 20);
}

TEST_CASE("mesh: the resolved round trip is the one that a request sees") {
    const Scratch scratch;
    const std::string trace = scratch.path("trace.csv");
    std::vector<std::string> words = one_cluster().words(scratch.write("p.s", R"(grid g {
        code { vfill d0, 0
               vhalt }
        run })"));
    words.insert(words.end(), {"--flit-trace", trace});
    REQUIRE(cli(words).status == 0);
    const std::string text = read_text(trace);
    const auto cycle_of = [&](std::string_view event) {
        const std::size_t end = text.find(event);
        const std::size_t start = text.rfind(',', end - 1) + 1;
        return std::stoll(text.substr(start, end - start));
    };
    CHECK(cycle_of(",rd_resp,R1.1") - cycle_of(",rd_req,E1.0") ==
          load_machine("kohakutpu", one_cluster().settings).round_trip().count());
}

TEST_CASE("mesh: the staging store has no DRAM latency, and moves no gmem bytes") {
    const std::string staged = "from=0x80_0000_0000 format=mxfp7";
    CHECK(cycles_per_entry(one_cluster(), staged) ==
          cycles_per_entry(one_cluster().with("gmem.latency=900cycles"), staged));
    const Json figures = one_cluster().report(lone_fill(10, staged))["simulated"];
    CHECK(figures["gmem_read_bytes"].integer() == 0);
    CHECK(figures["staging_read_bytes"].integer() == 1280);
}

TEST_CASE("mesh: a tile of fewer than five sub-tiles is paced") {
    const auto sweep = [](Count gn, Count nk) {
        return one_cluster().cycles(fmt::format("grid g {{ gemm gm=1 gn={} nk={} }}", gn, nk));
    };
    CHECK(sweep(1, 42) - sweep(1, 2) == 40 * 5);
    CHECK(sweep(2, 42) - sweep(2, 2) == 40 * 2 * 3);
    CHECK(sweep(4, 42) - sweep(4, 2) == 40 * 4 * 2);
    CHECK(sweep(5, 42) - sweep(5, 2) == 40 * 5);
}

TEST_CASE("mesh: a fill under a running sweep is a hazard, and one cycle later is not") {
    const auto program = [](Count gn) {
        return fmt::format("grid g {{\n gemm gm=1 gn={}\n fill side=a\n }}", gn);
    };
    // The entry is written in cycle 119, and a sweep of n steps is over from cycle 40 + n.
    constexpr Count kLongestSafeSweep = 79;
    const Bench bench = one_cluster();
    CHECK(bench.cycles(program(kLongestSafeSweep)) > 0);
    const std::string message = bench.fault(program(kLongestSafeSweep + 1));
    CHECK(contains(message, "hazard at cycle"));
    CHECK(contains(message, "cluster (1,1)"));
    CHECK(contains(message, "(line 3) lands on entry 0 of side a under the running sweep"));
}

TEST_CASE("mesh: a deadlock says at which cycle, and who waits for what") {
    const std::string lonely = two_clusters().fault(
        "round r { kick (2,1) { fill entries=3 peers=(1,1) }; await (2,1) 1 }");
    CHECK(contains(lonely, "deadlock at cycle"));
    CHECK(contains(lonely, "cluster (2,1) waits in 'fill"));
    CHECK(contains(lonely, "3 entries that (1,1) must ask for"));
    CHECK(contains(lonely, "the dispatcher waits for 1 more of 1 signals from (2,1)"));

    CHECK(contains(one_cluster().fault("grid g { drain subtiles=4 fused }"),
                   "4 sub-tiles that no sweep emits"));
    CHECK(
        contains(two_clusters().fault("round r { kick (1,1) { fill peers=(2,1) }; await (1,1) 1 }"),
                 "cluster (2,1) holds 4 flits from (0,1) that no instruction takes"));
    CHECK(
        contains(one_cluster().fault(
                     "round r { seed 1; kick (1,1) { gemm }; kick (1,1) { gemm }; await (1,1) 2 }"),
                 "no credit left"));
}

TEST_CASE("mesh: credits hold the dispatcher back until completions return") {
    const auto cycles = [](Count credits) {
        return one_cluster().cycles(fmt::format(
            "round r {{ seed {}; kick (1,1) {{ for i < 20 {{ gemm gm=5 }} }}; await (1,1) 20 }}",
            credits));
    };
    CHECK(cycles(4) == cycles(512));
    CHECK(cycles(1) > cycles(512));
}

TEST_CASE("mesh: without credits, a long kick still leaves the way open for its fills' data") {
    const Json report =
        one_cluster().report("round r { kick (1,1) { for i < 2000 { fill } }; barrier }");
    CHECK(report["simulated"]["gmem_read_bytes"].integer() == 2000 * 256);
}

TEST_CASE("mesh: a grid runs in waves, and idle units show") {
    const Json figures = two_clusters().report("grid g (i=5) { gemm gm=32 gn=32 }")["simulated"];
    CHECK(figures["waves"].integer() == 3);
    CHECK(figures["clusters"]["active"].integer() == 2);
    CHECK(figures["units"].at(0)["by_cause"]["working"].integer() == 3 * 1024);
    CHECK(figures["units"].at(1)["by_cause"]["working"].integer() == 2 * 1024);
    CHECK(figures["units"].at(1)["by_cause"]["barrier"].integer() > 900);
    CHECK(figures["units"].at(2)["by_cause"]["idle"].integer() == figures["cycles"].integer());
}

TEST_CASE("mesh: both models count a transfer of part of an entry by its words") {
    const Json report = two_clusters().report(
        "round r { kick (1,1) { drain subtiles=5 to=send(unit=(2,1)) }; barrier }");
    CHECK(report["simulated"]["l1_a_fills"].integer() == 5 * 32);
    CHECK(report["divergence"]["counts_agree"].text() == "true");
}

TEST_CASE("mesh: a shared fill is read once, and reaches every core") {
    const Json report = two_clusters().report(R"(
        write address=0 data=fp16(1 * 128)
        grid g (i=2) {
            fill side=a share=2
            fill side=b share=2
            gemm
            drain to=0x1000 + 32*i
        }
        expect address=0x1000 data=fp16(32 * 32) absolute=0.5)");
    CHECK(report["simulated"]["gmem_read_bytes"].integer() == 512);
    CHECK(report["check"]["values"].integer() == 32);
}

}  // namespace tpusim::test
