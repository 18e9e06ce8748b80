#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tests/support/predicted.hpp"

// The worked examples of docs/model.md.

namespace tpusim::test {
namespace {

constexpr Count kMiB = 1 << 20;

Bytes footprint(const StageFigures& stage, std::string_view level) {
    const auto found = std::ranges::find(stage.levels, level, &LevelFigures::name);
    return found == stage.levels.end() ? 0_B : found->footprint;
}

/// 256 cubed in bf16, in square tiles of `side` sub-tiles.
std::string cube_gemm(Count side) {
    return fmt::format(R"(
        grid gemm (i={0}, j={0}) {{
          for k < 16 {{
            fill side=a from=(i*16 + k)*{1}*512 entries={1} format=bf16 to={1}*(k%2)
            fill side=b from=0x100000 + (j*16 + k)*{1}*512 entries={1} format=bf16 to={1}*(k%2)
            gemm gm={1} gn={1} nk=1 format=bf16 a={1}*(k%2) b={1}*(k%2) accumulate=k
          }}
          drain subtiles={1}*{1} format=bf16 to=0x200000 + (i*{0} + j)*{1}*{1}*512
        }})",
                       16 / side, side);
}

/// 65,536,000 B, read once by `units` clusters.
std::string fetch(Count units) {
    return fmt::format(R"(
        grid fetch (i=4000) units={} {{
          fill from=i*16384 entries=32 format=bf16 to=32*(wave%4)
        }})",
                       units);
}

/// 8192x2048 by 2048x12288, as groups of 32 strips of 128 columns, with row tiles of 256.
std::string strip_gemm(Count groups, std::string_view group_offset, Count repeats = 1) {
    return fmt::format(R"(
        grid gemm (row=4, strip=32) spatial {{
          for again < {2} {{ for group < {0} {{
            for tile < 8 {{
              for k < 32 {{
                fill side=a from=((tile*4 + row)*32 + k)*32768 entries=64 format=bf16 to=64*(k%4)
                fill side=b from=0x400000000 + ((group*32 + strip)*32 + k)*16384 \
                     entries=32 format=bf16 to=32*(k%4)
                gemm gm=16 gn=8 nk=4 format=bf16 a=64*(k%4) b=32*(k%4) accumulate=k
              }}
              drain subtiles=128 format=bf16 \
                    to=window(0x500000000 + {1} + strip*4096 + (tile*4 + row)*16*393216 run=8 stride=393216)
            }}
          }} }}
        }})",
                       groups, group_offset, repeats);
}

}  // namespace

TEST_CASE("rule 1: a window that every unit names alike is distinct once") {
    const Prediction shared_out = predicted(R"(
        grid zero (i=40) { for t < 10 { drain subtiles=64 format=bf16 to=(i*10 + t)*32768 } })");
    CHECK(shared_out.figures.counters.drain_bytes == 13'107'200);
    CHECK(shared_out.stages[0].distinct[0] == 13'107'200_B);

    const Prediction replicated = predicted(R"(
        grid zero (i=40) { for t < 400 { drain subtiles=64 format=bf16 to=t*32768 } })");
    CHECK(replicated.figures.stages[0].instructions[0].moved == Bytes(500 * kMiB));
    CHECK(replicated.stages[0].distinct[0] == 13'107'200_B);
    CHECK(replicated.figures.counters.gmem_write_bytes == 13'107'200);
}

TEST_CASE("rule 1: each unit's own L1 counts per unit, and a loop bound places a window") {
    const Prediction alike = predicted("grid g (i=40) { fill entries=8 format=bf16 }");
    CHECK(footprint(alike.figures.stages[0], "gmem") == 4096_B);
    CHECK(footprint(alike.figures.stages[0], "l1") == 4096_B * 40);

    const Prediction causal =
        predicted("grid g (i=40) { for j < i + 1 { fill from=j*512 format=bf16 } }");
    CHECK(causal.figures.stages[0].instructions[0].moved == 512_B * (40 * 41 / 2));
    CHECK(causal.stages[0].distinct[0] == 512_B * 40);
}

TEST_CASE("rule 1: windows that overlap, in one stage or in two, reach the floor once") {
    const std::string sliding = "grid g (i=100) { fill from=i*8192 entries=64 format=bf16 }\n";
    const Prediction once = predicted(sliding);
    CHECK(once.stages[0].distinct[0] == Bytes(99 * 8192 + 32768));
    CHECK(once.ideal_ns > 0);
    CHECK(predicted(sliding + sliding).ideal_ns == once.ideal_ns);
    CHECK(predicted(sliding, {"l2.warm=true"}).ideal_ns == 0);
}

TEST_CASE("rule 2: re-reads are traffic") {
    for (const auto& [side, loaded] : {std::pair(8, 524'288), std::pair(4, 1'048'576)}) {
        const Prediction gemm = predicted(cube_gemm(side));
        CHECK(gemm.figures.counters.l1_fill_bytes == loaded);
        CHECK(gemm.stages[0].distinct[0] + gemm.stages[0].distinct[1] == 262'144_B);
        CHECK(gemm.figures.counters.gmem_read_bytes == 262'144);
    }
}

TEST_CASE("rule 3: idle units show, and a grid of 133 takes two waves") {
    const auto sweeps = [](Count instances) {
        return predicted(
                   fmt::format(
                       "grid g (i={}) {{ for k < 100 {{ gemm gm=8 gn=8 nk=4 format=bf16 }} }}",
                       instances),
                   {"cluster.sustained_share=1", "dispatch.launch=0cycles",
                    "dispatch.startup_reads=0", "dispatch.instance_cycles=0cycles",
                    "cluster.array_latency=64cycles"})
            .figures.stages[0];
    };
    const StageFigures narrow = sweeps(40);
    CHECK(narrow.active_clusters == 40);
    CHECK(narrow.by_cause[Cause::idle] == narrow.cycles * (92 + 132));
    CHECK(sweeps(132).waves == 1);
    CHECK(sweeps(132).cycles == Cycles(51'200 + 64));
    const StageFigures over = sweeps(133);
    CHECK(over.waves == 2);
    CHECK(over.cycles == Cycles(2 * 51'200 + 64));
    CHECK(over.by_cause[Cause::barrier].real() == doctest::Approx(131 * 51'200).epsilon(0.01));
}

TEST_CASE("rule 4: Little's law caps a fetch") {
    const std::vector<std::string> settings = {"cluster.bytes_in_flight=16KiB",
                                               "gmem.efficiency=1"};
    const auto floor_ns = [&](Count units) { return predicted(fetch(units), settings).ideal_ns; };
    CHECK(std::ceil(floor_ns(40)) == 35'301);
    CHECK(std::ceil(floor_ns(132)) == 13'654);
    CHECK(floor_ns(103) > floor_ns(132));
    CHECK(floor_ns(104) == floor_ns(132));
    CHECK(predicted(fetch(40), settings).stages[0].bottleneck == "bytes in flight");
}

TEST_CASE("rule 7: an index times a constant is affine, in a store address too") {
    const double three = predicted(strip_gemm(3, "group*131072")).peak_ideal_ns;
    CHECK(std::abs(three / 418'219 - 1) < 0.005);
    CHECK(std::abs(predicted(strip_gemm(1, "group*131072")).peak_ideal_ns / 139'407 - 1) < 0.005);
    CHECK(predicted(strip_gemm(3, "131072")).peak_ideal_ns == three);
    CHECK(predicted(strip_gemm(3, "group*131072", 1000)).peak_ideal_ns ==
          doctest::Approx(three * 1000));
    CHECK_THROWS_WITH(predicted(strip_gemm(3, "group*tile")), doctest::Contains("group"));
}

TEST_CASE("rule 8: a spatial loop that is too wide is refused, and a grid runs in waves") {
    const std::vector<std::string> four = {"crossbar.clusters=4"};
    CHECK_THROWS_WITH(predicted("grid g (m=8) spatial { gemm format=bf16 }", four),
                      doctest::Contains("Put a loop of 2 inside a spatial loop of 4"));
    const Prediction looped =
        predicted("grid g (m=4) spatial { for t < 2 { gemm format=bf16 } }", four);
    const Prediction waved = predicted("grid g (m=8) { gemm format=bf16 }", four);
    CHECK(looped.figures.counters.macs == waved.figures.counters.macs);
    CHECK(waved.figures.stages[0].waves == 2);
}

TEST_CASE("rule 9: counts are conserved, and none can wrap") {
    const Counters shared =
        predicted("grid g (i=8, j=4) { fill from=i*4096 entries=8 format=bf16 share=4 }")
            .figures.counters;
    CHECK(shared.l2_read_bytes * 4 == shared.l1_fill_bytes);

    const Counters gemm = predicted(cube_gemm(8)).figures.counters;
    CHECK(gemm.accumulator_updates - gemm.accumulator_reads == 256 * 256);
    CHECK(gemm.accumulator_fills == 0);

    CHECK_THROWS_WITH(
        predicted(
            "grid g (i=1000000) { for a < 1000000 { for b < 1000000 { gemm format=bf16 } } }"),
        doctest::Contains("2^63"));
}

TEST_CASE("rules 2, 4, 7 and 8 hold through the command line") {
    const Scratch scratch;
    const auto analyze = [&](const std::string& text) {
        return std::vector<std::string>{"analyze", "--config",
                                        "h200",    scratch.write("p.s", text),
                                        "--set",   "cluster.bytes_in_flight=16KiB"};
    };
    CHECK(cli_json(analyze(cube_gemm(4)))["analytic"]["gmem_read_bytes"].integer() == 262'144);
    CHECK(std::abs(cli_json(analyze(fetch(40)))["analytic"]["ideal_ns"].real() - 35'301) < 1);
    const Json strips = cli_json(analyze(strip_gemm(3, "group*131072")));
    CHECK(std::abs(strips["analytic"]["peak_ideal_ns"].real() / 418'219 - 1) < 0.005);
    CHECK(contains(cli_error(analyze("grid g (m=133) spatial { gemm format=bf16 }")), "2 waves"));
}

TEST_CASE("the bracket of 32x32x128 on one cluster is 320 to 832") {
    const Prediction gemm = predicted(R"(
        grid g {
          fill side=a entries=32
          fill side=b from=0x10000 entries=32
          gemm gm=8 gn=8 nk=4
          drain subtiles=64 to=0x20000
        })",
                                      {}, "kohakutpu");
    REQUIRE(gemm.bracket.has_value());
    CHECK(gemm.bracket.value_or(Bracket{}).low == 320_cy);
    CHECK(gemm.bracket.value_or(Bracket{}).high == 832_cy);
    CHECK_FALSE(predicted(cube_gemm(8)).bracket.has_value());
}

TEST_CASE("a sweep that outlasts its round is outside the floor") {
    const auto floor_ns = [](std::string_view after, int signals) {
        return predicted(fmt::format("round r {{ seed 8; kick (1,1) {{ gemm gm=16 gn=16 nk=8; {} "
                                     "}}; await (1,1) {} }}",
                                     after, signals),
                         {"clock=1GHz"}, "kohakutpu")
            .ideal_ns;
    };
    CHECK(floor_ns("", 1) == 0);
    CHECK(floor_ns("drain subtiles=1", 2) == 2048);
    CHECK(floor_ns("drain subtiles=1", 1) == 0);
}

}  // namespace tpusim::test
