#include <fmt/format.h>

#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/simulated.hpp"
#include "tests/workloads/compiled.hpp"

namespace tpusim::test {
namespace {

Bench array_of(std::string_view dataflow, Count rows, Count columns) {
    return {source_path("docs/examples/array.yaml"),
            {fmt::format("array.dataflow={}-stationary", dataflow),
             fmt::format("array.rows={}", rows), fmt::format("array.columns={}", columns)}};
}

/// The cycles in which the arrays work, in both models.
Count working(const Json& report) {
    const Count simulated = report["simulated"]["by_cause"]["working"].integer();
    CHECK(report["analytic"]["by_cause"]["working"].integer() == simulated);
    CHECK(report["divergence"]["counts_agree"].text() == "true");
    return simulated;
}

Count gemm_cycles(const Bench& bench, std::string_view m, std::string_view n, std::string_view k) {
    const Json report =
        compile_and_run(bench.config, "gemm", fmt::format("--dim m={},n={},k={} --data", m, n, k),
                        "--set " + join(bench.settings, " --set "));
    CHECK(report["check"]["mismatches"].integer() == 0);
    return working(report);
}

std::string sweeps_of(Count trips, std::string_view sizes) {
    return fmt::format("grid {{ for t < {} {{ gemm format=bf16 {} }} }}", trips, sizes);
}

TEST_CASE("array: an output-stationary array does a GEMM of its own size in 3 n - 2 cycles") {
    CHECK(gemm_cycles(array_of("output", 4, 4), "4", "4", "4") == 10);
    CHECK(gemm_cycles(array_of("output", 2, 2), "2", "2", "2") == 4);
}

TEST_CASE("array: compiled GEMMs take SCALE-Sim's cycles, which count from 0, on each dataflow") {
    const std::string table = read_text(source_path("tests/data/arrays/scalesim.csv"));
    const std::vector<std::string_view> lines = split(trim(table), '\n');
    REQUIRE(lines.size() == 46);
    for (std::size_t i = 1; i < lines.size(); ++i) {
        INFO(std::string(lines[i]));
        const std::vector<std::string_view> cells = split(lines[i], ',');
        const auto number = [&](std::size_t column) {
            return parse_integer(cells[column]).value_or(0);
        };
        CHECK(gemm_cycles(array_of(cells[0], number(1), number(2)), cells[3], cells[4], cells[5]) ==
              number(6) + 1);
    }
}

TEST_CASE("array: with overlap, a fold takes the longer of its rows and its load") {
    const Bench bench = array_of("weight", 32, 32).with("array.overlap=true");
    const auto fold = [&](const Bench& on, Count rows) {
        return working(on.report(sweeps_of(10, fmt::format("gm=4 gn=2 nk=2 used_m={}", rows)))) /
               10;
    };
    CHECK(fold(bench, 33) == 33);
    CHECK(fold(bench, 32) == 32);
    CHECK(fold(bench, 5) == 32);
    CHECK(fold(bench.with("array.load_rate=4"), 5) == 8);
    CHECK(fold(bench.with("array.load_rate=4"), 9) == 9);
    // The first load and the skew are paid once, and then the array's own latency.
    CHECK(bench.cycles(sweeps_of(10, "gm=4 gn=2 nk=2")) == 10 * 64 + 32 + 62 + 1);
}

TEST_CASE("array: several arrays take different folds, or parts of one fold's rows") {
    const Bench four = array_of("weight", 32, 32).with("array.overlap=true").with("array.count=4");
    CHECK(working(four.report(sweeps_of(1, "gm=16 gn=4 nk=4"))) == 256);
    CHECK(working(four.report(sweeps_of(1, "gm=16 gn=2 nk=2"))) == 64);
}

TEST_CASE("array: the rate and the passes scale the stream, and not the load") {
    const Bench bench = array_of("weight", 32, 32).with("array.overlap=true");
    const std::string sweep = sweeps_of(1, "gm=16 gn=2 nk=2");
    CHECK(working(bench.with("cluster.macs_per_cycle=2048").report(sweep)) == 128);
    CHECK(working(bench.with("cluster.macs_per_cycle=65536").report(sweep)) == 32);
    CHECK(working(bench.with("cluster.passes=3").report(sweep)) == 768);
    CHECK(
        working(plain_crossbar().with("cluster.passes=4").report(sweeps_of(1, "gm=8 gn=8 nk=1"))) ==
        4 * 128);
}

TEST_CASE("array: one that may hold either operand streams the narrow one") {
    const std::string sweep = sweeps_of(1, "gm=8 gn=3 nk=2 used_n=36");
    const auto cycles = [&](const char* dataflow) {
        return working(array_of(dataflow, 32, 32).with("array.overlap=true").report(sweep));
    };
    CHECK(cycles("weight") == 2 * 128);
    CHECK(cycles("either") == 4 * 36);
    CHECK(cycles("input") == 4 * 36);
}

TEST_CASE("array: each fold reads the operand that streams, and the one that stays is read once") {
    const Json counts =
        array_of("weight", 32, 32).report(sweeps_of(1, "gm=4 gn=6 nk=4"))["simulated"];
    CHECK(counts["l1_a_reads"].integer() == 64 * 64 * 3);
    CHECK(counts["l1_b_reads"].integer() == 96 * 64);
    CHECK(counts["accumulator_updates"].integer() == 64 * 96 * 2);
}

TEST_CASE("array: arrays that replace a tensor core set the rate, unless it is given with them") {
    std::vector<std::string> keys = {"array.dataflow=weight-stationary", "array.rows=4",
                                     "array.columns=8"};
    CHECK(load_machine("h200", keys).cluster.macs_per_cycle == 32);
    keys.emplace_back("cluster.macs_per_cycle=64");
    CHECK(load_machine("h200", keys).cluster.macs_per_cycle == 64);
}

TEST_CASE("array: padding that a sweep does not have, and arrays on in-order cores, are refused") {
    const Scratch scratch;
    const std::string program = scratch.write("p.s", sweeps_of(1, "gm=2 gn=1 nk=1 used_m=33"));
    CHECK(
        contains(cli_error(array_of("weight", 4, 4).words(program)), "used_m is 33; use 0 to 32"));
    CHECK(contains(
        cli_error({"config", "-c", "kohakutpu", "--set", "array.dataflow=weight-stationary"}),
        "interlocked cores"));
    CHECK(
        contains(cli_error({"config", "-c", "h200", "--set", "array.rows=8"}), "systolic arrays"));
}

}  // namespace
}  // namespace tpusim::test
