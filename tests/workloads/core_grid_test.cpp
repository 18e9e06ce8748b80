#include <fmt/format.h>

#include "isa/machine/config.hpp"
#include "isa/program/sweep.hpp"
#include "isa/program/team.hpp"
#include "tests/workloads/compiled.hpp"

// GEMMs that a grid of cores shares along its rows and columns, and the limits of Tensix cores.

namespace tpusim::test {
namespace {

const std::string kOddMesh =
    "--set noc.topology=mesh --set noc.size=5x3 --set noc.hop_cycles=3cycles --set store.kind=none";

Count simulated_count(const Json& report, const char* name) {
    return report["simulated"][name].integer();
}

TEST_CASE("core grid: values are right under both multicasts, at ragged sizes") {
    struct Case {
        std::string machine;
        std::string overrides;
        std::string flags;
    };
    for (const Case& each : std::vector<Case>{
             {"wormhole", "", "--multicast 8x8 --tile 32x32"},
             {"wormhole", "", "--multicast 3x5 --order m --place a=chip --place c=chip"},
             {"blackhole", "", "--multicast 13x3 --order n --place w=chip"},
             {"h200", kOddMesh, "--multicast 5x3 --tile 16x32"},
             {"h200", kOddMesh, "--multicast 1x3 --split-k 2"},
             {"h200", kOddMesh, "--multicast 2x3 --tile 32x16 --resident 2 --band 4"},
             {"h200", "", "--multicast 3x4 --tile 32x32"}}) {
        INFO(each.machine, " ", each.overrides, " ", each.flags);
        CHECK(values_checked(each.machine, "gemm", "--dim batch=2,m=150,n=275,k=333 " + each.flags,
                             each.overrides) == 2 * 150 * 275);
    }
}

TEST_CASE("core grid: each operand is read once, and the models count alike") {
    const std::string flags = "--dim m=96,n=160,k=256 --tile 32x32 --order n --multicast 5x3";
    const Count operands = (96 + 160) * 256 * 2;
    const Json mesh = compile_and_run("h200", "gemm", flags, kOddMesh);
    CHECK(simulated_count(mesh, "gmem_read_bytes") == operands);
    CHECK(mesh["analytic"]["gmem_read_bytes"].integer() == operands);
    CHECK(mesh["analytic"]["link_transfers"].real() ==
          doctest::Approx(mesh["simulated"]["link_transfers"].real()).epsilon(0.05));

    const Json crossbar = compile_and_run("h200", "gemm", flags);
    CHECK(simulated_count(crossbar, "l2_read_bytes") == operands);
    CHECK(crossbar["analytic"]["link_transfers"].integer() ==
          simulated_count(crossbar, "link_transfers"));
}

TEST_CASE("core grid: the search takes the whole grid where memory is the limit") {
    for (const auto& [machine, dims, pin] :
         {std::tuple("wormhole", "m=2048,n=2048,k=2048", "--multicast 8x8"),
          std::tuple("blackhole", "m=2560,n=3328,k=3328", "--multicast 13x10")}) {
        CHECK(contains(compile_summary(machine, "gemm", fmt::format("--dim {}", dims)).compact(),
                       pin));
    }
}

TEST_CASE("core grid: placed tensors stay in the cores' banks, and the largest measured ones fit") {
    const std::string placed = " --place a=chip --place c=chip";
    const Json report = compile_and_run("wormhole", "gemm", "--dim m=512,n=1024,k=1024" + placed);
    CHECK(simulated_count(report, "gmem_read_bytes") == 1024 * 1024 * 2);
    CHECK(simulated_count(report, "gmem_write_bytes") == 0);
    CHECK(std::abs(report["divergence"]["percent"].real()) < 5);
    CHECK(contains(
        compile_summary("wormhole", "gemm", "--dim m=3072,n=3072,k=3072" + placed).compact(),
        "8x8"));
    CHECK(contains(
        compile_summary("blackhole", "gemm", "--dim m=3840,n=4992,k=4992" + placed).compact(),
        "13x10"));
}

TEST_CASE("core grid: a relay paces each side's fills in both models") {
    // W is 32 entries a column of cores, and A half as many a row.
    const auto cycles = [](int each) {
        const Json report = compile_and_run(
            "wormhole", "gemm", "--dim m=256,n=512,k=512 --tile 32x64x64 --multicast 8x8 --order n",
            fmt::format("--set cluster.relay_cycles={}cycles", each));
        return std::pair(report["simulated"]["cycles"].real(), report["analytic"]["cycles"].real());
    };
    const auto slow = cycles(2000);
    const auto fast = cycles(1000);
    CHECK(slow.first - fast.first == doctest::Approx(32 * 1000).epsilon(0.02));
    CHECK(slow.second - fast.second == doctest::Approx(32 * 1000).epsilon(0.02));

    const Machine machine = load_machine("wormhole", {});
    CHECK(planes_for_team(machine, {8, 1}) == std::vector{1});
    CHECK(planes_for_team(machine, {8, 8}) == std::vector{0});
}

TEST_CASE("core grid: the slowest of unpacking, multiplying and packing sets a sweep's time") {
    const auto busy = [](Count nk, const std::string& unpacking) {
        const Machine machine = load_machine(
            "wormhole", {"cluster.passes=1", "cluster.sustained_share=1",
                         "cluster.step_overhead=2cycles", "cluster.unpack_bandwidth=" + unpacking});
        return sweep_time({.gm = 2, .gn = 8, .nk = nk, .format = NumberFormat::bf16}, machine, 1)
            .busy;
    };
    CHECK(busy(4, "0 B/cycle") == 2 * 8 * 4 * (16 + 2));
    CHECK(busy(4, "64 B/cycle") == 2 * (1 + 8) * 4 * 2048 / 64);
    CHECK(busy(1, "64 B/cycle") == 2 * 8 * 64);
}

TEST_CASE("core grid: what cannot be shared is refused") {
    const std::string dims = "--dim m=256,n=256,k=256 ";
    CHECK(
        contains(compile_error("wormhole", "gemm", dims + "--multicast 8x"), "expected N or NxM"));
    CHECK(contains(compile_error("wormhole", "gemm", dims + "--multicast 9x8"),
                   "to 72 needs as many"));
    CHECK(contains(compile_error("kohakutpu", "gemm", dims + "--multicast 1x2"),
                   "only one of the operands"));
    CHECK(contains(
        compile_error("wormhole", "gemm", dims + "--multicast 8x8 --tile 32x32x64 --place a=chip"),
        "its own shard"));

    const Scratch scratch;
    const auto error = [&](const std::string& fields) {
        const std::string text =
            fmt::format("grid (y=2, x=3) {{\n  fill side=a entries=1 format=bf16 {}\n}}\n", fields);
        return cli_error({"analyze", "--config", "wormhole", scratch.write("p.s", text)});
    };
    CHECK(contains(error("from=0 share=3 share_stride=2"), "along no dimension"));
    CHECK(contains(error("from=2048*y share=2 share_stride=3"), "from depends on y"));
    CHECK(contains(error("from=0 share_stride=3"), "share is 1"));
}

TEST_CASE("core grid: a calibration's rows may each set keys") {
    const Scratch scratch;
    const auto words = [&](const std::string& second) {
        const std::string table =
            scratch.write("t.csv",
                          "op,m,n,k,time_us,set\ngemm,2048,2048,2048,220,cluster.passes=2\n"
                          "gemm,2048,2048,2048,330," +
                              second + "\n");
        return std::vector<std::string>{
            "calibrate", "--config", "wormhole", "--measurements", table, "--simulate-cycles",
            "0",         "-j",       "1"};
    };
    const Json report = cli_json(words("Cluster.Passes = 4; dispatch.launch=0us"));
    const std::vector<Json>& rows = report["rows"].items();
    CHECK(rows[1]["predicted_cycles"].real() > 1.2 * rows[0]["predicted_cycles"].real());
    CHECK(contains(cli_error(words("cluster.passes=9")), "t.csv:3"));
    CHECK(contains(cli_error(words("passes")), "expected KEY=VALUE"));
    CHECK(contains(cli_error(words("clock=2GHz")), "give it with --set"));
    std::vector<std::string> fit = words("");
    fit.insert(fit.end(), {"--fit", "cluster.passes"});
    CHECK(contains(cli_error(fit), "t.csv:2 sets it"));
}

}  // namespace
}  // namespace tpusim::test
