#include <filesystem>

#include "isa/base/text.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "sim/harness/divergence.hpp"
#include "sim/harness/suite.hpp"
#include "tests/support/simulated.hpp"

namespace tpusim::test {
namespace {

constexpr std::string_view kLoadThenSweep = R"(
    grid load (i=2) { fill entries=100 from=25600*i }
    grid sweep repeats=3 { gemm gm=32 gn=32; drain subtiles=64 to=0x100000 }
)";

constexpr const char* kWrongConstant = "cost.read_latency=500cycles";

Outcome run_with(const std::string& path, const std::vector<std::string>& flags) {
    std::vector<std::string> words = two_clusters().words(path);
    words.insert(words.end(), flags.begin(), flags.end());
    return cli(words);
}

}  // namespace

TEST_CASE("report: stages sum to the total, and text and JSON agree") {
    const Scratch scratch;
    const Outcome outcome =
        run_with(scratch.write("p.s", kLoadThenSweep), {"--json", scratch.path("r.json")});
    REQUIRE(outcome.status == 0);
    CHECK(outcome.err.empty());
    CHECK(split(outcome.out, '\n').size() <= 40);
    const Json report = Json::parse(read_file(scratch.path("r.json")), "r.json");
    CHECK(report["schema"].integer() == 1);
    for (const char* model : {"simulated", "analytic"}) {
        Count sum = 0;
        for (const Json& stage : report[model]["stages"].items()) {
            const Count cycles = stage["cycles"].integer() * stage["repeats"].integer();
            CHECK(contains(outcome.out, grouped(cycles)));
            sum += cycles;
        }
        CHECK(sum == report[model]["cycles"].integer());
        CHECK(contains(outcome.out, grouped(sum) + " cycles"));
        CHECK(report[model]["time_ns"].real() == doctest::Approx(static_cast<double>(sum) / 0.3));
    }
    CHECK(contains(outcome.out, "2/2 clusters"));
    CHECK(contains(outcome.out, "sweep x3"));
    CHECK(contains(outcome.out, "50 KiB read"));
}

TEST_CASE("report: analyze gives the prediction alone") {
    const Scratch scratch;
    const Json report =
        cli_json({"analyze", "--config", "kohakutpu", scratch.write("p.s", kLoadThenSweep)});
    CHECK(report["analytic"]["cycles"].integer() > 0);
    for (const char* part : {"simulated", "divergence", "check"})
        CHECK(report.find(part) == nullptr);
}

TEST_CASE("report: a wrong value is status 1, and the report is still written") {
    const Json report =
        one_cluster().report("grid g { gemm; drain }\nexpect address=0 data=fp16(0, 0, 1, 0)", 1);
    CHECK(report["check"]["values"].integer() == 4);
    CHECK(report["check"]["mismatches"].integer() == 1);
}

TEST_CASE("report: a path that cannot be written is refused first, and a fault clobbers nothing") {
    const Scratch scratch;
    const std::string stuck = scratch.write("p.s", "grid g { drain fused }");
    CHECK(run_with(stuck, {"--json", scratch.path("no/r.json")}).status == 2);
    const std::string old = scratch.write("r.json", "old");
    CHECK(run_with(stuck, {"--json", old}).status == 3);
    CHECK(read_file(old) == "old");
}

TEST_CASE("report: a cycle limit stops a run with a partial report") {
    const Scratch scratch;
    const std::string endless =
        scratch.write("p.s", "grid g { for i < 1_000_000_000_000 { gemm gm=8 gn=8 } }");
    const Outcome outcome = run_with(endless, {"--max-cycles", "5000", "--json", "-"});
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, "at cycle 5,000"));
    const Json simulated = Json::parse(outcome.out, "out")["simulated"];
    CHECK(simulated["cycles"].integer() == 5000);
    CHECK(simulated["complete"].text() == "false");

    const std::string brief = scratch.write("q.s", "grid g { gemm }");
    const Count cycles = two_clusters().cycles("grid g { gemm }");
    CHECK(run_with(brief, {"--max-cycles", std::to_string(cycles)}).status == 0);
    CHECK(run_with(brief, {"--max-cycles", std::to_string(cycles - 1)}).status == 1);
}

TEST_CASE("report: Ctrl-C stops a run with a partial report") {
    const Scratch scratch;
    const std::string endless =
        scratch.write("p.s", "grid g { for i < 1_000_000_000_000 { gemm gm=8 gn=8 } }");
    const Outcome outcome =
        run_process({"timeout", "--preserve-status", "--foreground", "-s", "INT", "2",
                     tpusim_path(), "--config", "kohakutpu", endless});
    CHECK(outcome.status == 130);
    CHECK(contains(outcome.out, "stopped early"));
}

TEST_CASE("divergence: the largest term comes first, with its instruction and its resource") {
    const Program program = assemble("grid a { gemm }\ngrid b (i=2) { fill; gemm }", "p");
    const auto figures = [](Cycles fill_wait, Cycles sweep) {
        Figures made;
        made.add({.cycles = 10_cy,
                  .active_clusters = 1,
                  .instructions = std::vector<InstructionFigures>(1)},
                 1);
        StageFigures stage{.cycles = 4000_cy + fill_wait,
                           .active_clusters = 2,
                           .instructions = std::vector<InstructionFigures>(2)};
        stage.instructions[0].cycles[Cause::latency] = stage.by_cause[Cause::latency] =
            fill_wait * 2;
        stage.instructions[1].cycles[Cause::working] = stage.by_cause[Cause::working] = sweep * 2;
        stage.resources = {{"gmem", 500_cy}, {"memory port (0,1)", fill_wait}};
        stage.counters.macs = sweep.count();
        made.add(stage, 1);
        return made;
    };
    const Divergence divergence = diverge(figures(4410_cy, 100_cy), figures(1000_cy, 130_cy),
                                          program, load_machine("kohakutpu"));
    CHECK(explain(divergence.terms[0], program) ==
          "b: fills waited 3,410 cycles longer than predicted, on memory port (0,1)");
    CHECK(explain(divergence.terms[1], program) ==
          "b: sweeps worked 30 cycles less than predicted");
    CHECK(divergence.percent == doctest::Approx(-100 * 3410 / 8420.0));
    CHECK(!divergence.counts_agree());
}

TEST_CASE("divergence: a wait that the models charge to different fills is no term") {
    const Program program = assemble("grid g { fill side=a; fill side=b }", "p");
    const auto figures = [](int charged) {
        StageFigures stage{.cycles = 500_cy, .active_clusters = 1};
        stage.instructions.resize(2);
        stage.instructions[charged].cycles[Cause::latency] = stage.by_cause[Cause::latency] =
            500_cy;
        Figures made;
        made.add(stage, 1);
        return made;
    };
    const Divergence divergence = diverge(figures(0), figures(1), program, load_machine("h200"));
    CHECK(divergence.terms.front().cycles == 0);
    CHECK(divergence.instructions[0].cycles == 500);
    CHECK(divergence.instructions[1].cycles == -500);
}

TEST_CASE("divergence: a suite has a mean, a worst error, a bias and a rank correlation") {
    const SuiteSummary summary = summarise(
        {{"a", 100_cy, 110_cy}, {"b", 200_cy, 260_cy}, {"c", 300_cy, 240_cy}, {.failure = "bad"}});
    CHECK(summary.programs == 3);
    CHECK(summary.mean_error == doctest::Approx(20));
    CHECK(summary.worst_error == doctest::Approx(30));
    CHECK(summary.bias == doctest::Approx(20 / 3.0));
    CHECK(summary.rank_correlation == doctest::Approx(0.5));
}

TEST_CASE("divergence: --max-divergence is a gate, for one program and for a folder") {
    const Scratch scratch;
    const std::string path = scratch.write("p.s", kLoadThenSweep);
    scratch.write("q.s", "grid g { fill entries=9 }");
    CHECK(run_with(path, {"--max-divergence", "10"}).status == 0);
    CHECK(run_with(path, {"--max-divergence", "10", "--set", kWrongConstant}).status == 1);

    const std::vector<std::string> suite = {"compare",        "--config",         "kohakutpu",
                                            scratch.path(""), "--max-divergence", "10"};
    const Json report = cli_json(suite);
    CHECK(report["programs"].items().size() == 2);
    CHECK(report["rank_correlation"].real() == 1);
    std::vector<std::string> wrong = suite;
    wrong.insert(wrong.end(), {"--set", kWrongConstant});
    CHECK(cli_json(wrong, 1)["bias_percent"].real() > 10);

    scratch.write("r.s", "grid g { drain fused }");
    CHECK(contains(cli_json(suite, 3)["programs"].at(2)["error"].text(), "deadlock"));
}

TEST_CASE("diff: two configs side by side say what changed, and why") {
    const Scratch scratch;
    const std::string path = scratch.write("p.s", "grid g { fill entries=200 }");
    const Json report =
        cli_json({"diff", "--config", "kohakutpu", path, "--second-set", "gmem.latency=91cycles"});
    REQUIRE(report["changes"].items().size() == 1);
    CHECK(report["changes"].at(0)["what"].text() == "gmem.latency");
    CHECK(report["speedup"].real() == doctest::Approx(0.5).epsilon(0.01));
    CHECK(contains(report["explanation"].text(), "more waiting: latency"));

    const Outcome programs = cli({"diff", "--config", "kohakutpu", path,
                                  scratch.write("q.s", "grid g { fill entries=100 }")});
    CHECK(contains(programs.out, "times as fast"));
    CHECK(contains(programs.out, "gmem_read_bytes"));
    CHECK(contains(cli_error({"diff", "--config", "kohakutpu", path}), "nothing differs"));
}

TEST_CASE("diff: a recompiled kernel that is slower is put down to the compiler or the machine") {
    const auto with = [](const std::string& setting) {
        return cli_json({"diff", "--config=h200", "--set=crossbar.clusters=16", "gemm",
                         "--dim=m=512,n=512,k=512", "--recompile", "--second-set=" + setting});
    };
    CHECK_FALSE(contains(with("gmem.latency=100cycles").compact(), "slowdown"));
    CHECK(with("dispatch.launch=100000cycles")["slowdown"]["culprit"].text() == "machine");

    const Json shrunk = with("cluster.accumulator_subtiles=1")["slowdown"];
    CHECK(shrunk["culprit"].text() == "machine");
    CHECK(contains(shrunk["explanation"].text(), "cannot run the first's program"));

    // Only the prediction reads this key, so the machine is the same and the compiler is misled.
    const Json misled = with("cost.gmem_bandwidth=1B/cycle")["slowdown"];
    CHECK(misled["culprit"].text() == "compiler");
    CHECK(contains(misled["explanation"].text(), "It tiles gemm with --tile"));
    CHECK(contains(misled["explanation"].text(), "The model ranks the two wrongly"));

    const Json unsimulated =
        cli_json({"diff", "--config=h200", "gemm", "--dim=m=512,n=512,k=512", "--recompile",
                  "--predict-only", "--second-set=cost.launch=100000cycles"});
    CHECK(unsimulated["slowdown"]["culprit"].text() == "model");
}

}  // namespace tpusim::test
