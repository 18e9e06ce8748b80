#include <algorithm>
#include <cmath>

#include "tests/sim/sweep_support.hpp"
#include "tests/workloads/model_configs.hpp"

namespace tpusim::test {
namespace {

/// Six machines, of which more clusters and a larger L2 are faster and larger.
Words six_chips(const Words& more) {
    Words words = {"sweep",          "-c", "h200", "--vary", "crossbar.clusters=4,8,16", "--vary",
                   "l2.size=1,32MiB"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

Words gemm_on_six_chips(Words more) {
    more.insert(more.end(), {"gemm", "--dim", "m=512,n=512,k=256"});
    return six_chips(more);
}

double predicted_figure(const Json& report, Count point, const char* figure) {
    return report["points"].at(point)["analytic"][figure].real();
}

}  // namespace

TEST_CASE("sweep budgets: only points that meet the constraints are ranked and simulated") {
    const Json free = cli_json(gemm_on_six_chips({"--simulate", "0"}));
    CHECK(free["best"].integer() >= 4);
    const std::string budget = fmt::format("area <= {}mm2", predicted_figure(free, 2, "area_mm2"));
    const Words words = gemm_on_six_chips(
        {"--simulate", "all", "--constraint", budget, "--constraint", "l2.size < 2MiB"});
    const Json report = cli_json(words);
    CHECK(report["best"].integer() == 2);
    CHECK(report["ranking"]["simulated_order"].compact() == "[2,0]");
    for (const Json& point : report["points"].items()) {
        const bool meets = point["point"].integer() == 0 || point["point"].integer() == 2;
        CHECK(point["meets_constraints"].text() == (meets ? "true" : "false"));
        CHECK(point["status"].text() == (meets ? "simulated" : "predicted"));
    }
    CHECK(report["points"].at(4)["violated"].items().size() == 1);
    CHECK(report["points"].at(5)["violated"].items().size() == 2);
    CHECK(contains(cli(words).out, "2 of 6 points meet the constraints"));

    const Outcome none = cli(gemm_on_six_chips({"--constraint", "tokens_per_s > 1"}));
    CHECK(none.status == 1);
    CHECK(contains(none.out, "6 lack a figure"));
}

TEST_CASE("sweep budgets: a point that the simulator finds over its budget is not the best") {
    // The wrong constant makes the prediction far too quick.
    const Json report =
        cli_json({"sweep", "-c", "h200", "gemm", "--dim", "m=64,n=64,k=64", "--set",
                  "cost.launch=0cycles", "--vary", "dispatch.launch=1,100us", "--constraint",
                  "time < 50us", "--rank-by", "max:dispatch.launch", "--simulate", "1"});
    CHECK(report["ranking"]["refuted"].compact() == "[1]");
    CHECK(report["points"].at(1)["meets_constraints"].text() == "false");
    CHECK(report["best"].integer() == 0);
}

TEST_CASE("sweep budgets: derived columns read figures, keys and each other, and can rank") {
    const Scratch scratch;
    const std::string folder = scratch.path("out");
    const Json report = cli_json(gemm_on_six_chips(
        {"--simulate", "0", "-o", folder, "--derive", "rate=useful_macs / time in 1/s", "--derive",
         "density=rate / area_mm2", "--derive", "feed=gmem.bandwidth / crossbar.clusters",
         "--derive", "rows=dim.m", "--rank-by", "max:density"}));
    CHECK(report["derived"].at(1)["unit"].text() == "1/s/mm2");
    CHECK(report["rank_most"].text() == "true");
    std::vector<double> densities;
    for (Count point = 0; point < 6; ++point) {
        const Json& derived = report["points"].at(point)["analytic"]["derived"];
        densities.push_back(derived["density"].real());
        CHECK(densities.back() ==
              doctest::Approx(512.0 * 512 * 256 * 1e9 / predicted_figure(report, point, "time_ns") /
                              predicted_figure(report, point, "area_mm2")));
        CHECK(derived["feed"].real() == 4800 / (4 << point / 2));
        CHECK(derived["rows"].real() == 512);
    }
    CHECK(report["best"].integer() == std::ranges::max_element(densities) - densities.begin());
    CHECK(contains(read_file(folder + "/results.csv"), "analytic.derived.feed (GB/s)"));

    // Another budget runs no point again.
    const Json tighter = cli_json(
        {"sweep", "--resume", folder, "--constraint", "feed >= 1.2TB/s and l2.size > 1MiB"});
    CHECK(tighter["best"].integer() == 1);
    CHECK(journalled_once(folder) == 6);
    CHECK(cli_json({"sweep", "--resume", folder})["best"].integer() == 1);
}

TEST_CASE("sweep budgets: workloads are scored together, by their weights") {
    const Scratch scratch;
    const std::string file = scratch.write("s.yaml", R"(
config: h200
program: gemm
dims: {k: 256}
vary: {crossbar.clusters: [4, 8, 16]}
workloads:
  wide: {dims: {m: 512, n: 512}, weight: 3}
  thin: {dims: {m: 1, n: 512}}
derived: {total: sum(time_ns), ratio: wide.cycles / thin.cycles}
constraints: [crossbar.clusters < 16]
simulate: 1
)");
    const Json report = cli_json({"sweep", file, "-o", scratch.path("out")});
    REQUIRE(report["designs"].items().size() == 3);
    for (Count design = 0; design < 3; ++design) {
        const Json& entry = report["designs"].at(design);
        CHECK(entry["points"].compact() == fmt::format("[{},{}]", design, design + 3));
        const double wide = predicted_figure(report, design, "time_ns");
        const double thin = predicted_figure(report, design + 3, "time_ns");
        CHECK(entry["analytic"]["score"].real() ==
              doctest::Approx(std::pow(wide, 0.75) * std::pow(thin, 0.25)));
        CHECK(entry["analytic"]["derived"]["total"].real() == doctest::Approx(3 * wide + thin));
        CHECK(entry["analytic"]["derived"]["ratio"].real() == doctest::Approx(wide / thin));
        CHECK(entry["status"].text() == (design == 1 ? "simulated" : "predicted"));
    }
    CHECK(report["best"].integer() == 1);
    CHECK(split(read_file(scratch.path("out/designs.csv")), '\n').size() == 5);
    CHECK(cli_json({"sweep", "--resume", scratch.path("out")}).compact() == report.compact());

    const Json flags = cli_json({"sweep", file, "--simulate", "0", "--workload",
                                 "wide=gemm,dim.m=512,dim.n=512,weight=3", "--workload",
                                 "thin=gemm,dim.m=1,dim.n=512"});
    CHECK(flags["designs"].at(0).compact() == report["designs"].at(0).compact());
}

TEST_CASE("sweep budgets: any axis can be the workloads, and each is held to what it has") {
    const ConfigFile model = tiny_model("llama");
    const Scratch scratch;
    cli_json({"sweep", "-c", "h200", model.path(), "--dim", "length=64", "--vary",
              "crossbar.clusters=4,8", "--vary", "option.phase=prefill,decode", "--together",
              "option.phase", "--set", "dispatch.host_turnaround=0", "--simulate", "0", "-o",
              scratch.path("out")});
    const auto sweep_with = [&](const std::string& constraint) {
        return cli({"sweep", "--resume", scratch.path("out"), "--constraint", constraint}).out;
    };
    CHECK(contains(sweep_with("ttft < 1s and tpot < 1s"), "2 of 2 designs"));
    CHECK(contains(sweep_with("ttft < 1s and tpot < 1ns"), "0 of 2 designs"));
    CHECK(contains(sweep_with("ttft < 1s and images_per_s > 1"), "2 lack a figure"));
    CHECK(contains(sweep_with("decode.time < prefill.time * 2"), "2 of 2 designs"));
}

TEST_CASE("sweep budgets: a bad formula is refused with its place, before any point runs") {
    const Scratch scratch;
    const auto error = [&](const std::string& flag, const std::string& value) {
        return cli_error(gemm_on_six_chips({flag, value, "-o", scratch.path("out")}));
    };
    CHECK(contains(error("--constraint", "powr < 3W"),
                   "--constraint: powr is no figure, key or derived column; did you mean power?"));
    CHECK(contains(error("--constraint", "area"), "is no condition"));
    CHECK(contains(error("--constraint", "gmem.bandwidth < 2"), "write 2GB/s"));
    CHECK(contains(error("--constraint", "dim.batch < 2"), "is not given"));
    CHECK(contains(error("--derive", "area=1"), "choose another name"));
    CHECK(contains(error("--derive", "x=x + 1"), "not derived yet"));
    CHECK(contains(error("--rank-by", "time * power"), "max: or min:"));
    CHECK(contains(error("--together", "dim.m"), "is no axis"));
    CHECK(contains(error("--workload", "a=gemm,l2.ways=2"), "share one machine"));
    CHECK(contains(error("--workload", "a=gemm,weight=0"), "over 0"));
    CHECK(!std::filesystem::exists(scratch.path("out")));
    const std::string file =
        scratch.write("s.yaml",
                      "config: h200\nprogram: gemm\ndims: {m: 1, n: 1, k: 1}\nvary: {l2.ways: "
                      "[2]}\nconstraints:\n  - area < 3W\n");
    CHECK(contains(cli_error({"sweep", file}), "s.yaml:6: the units do not match"));
}

TEST_CASE("sweep budgets: a point that does not fit is counted once") {
    const Outcome outcome =
        cli({"sweep", "-c", "h200", llama_3_8b(), "--dim", "length=16", "--option", "phase=decode",
             "--vary", "gmem.size=8,32GiB", "--simulate", "0"});
    CHECK(contains(outcome.out,
                   "2 points: 1 predicted, 0 simulated, 0 failed, 1 too large for gmem\n"));
}

TEST_CASE("sweep budgets: the summary says whose figures they are on several chips") {
    const ConfigFile model = tiny_model("llama");
    const auto summary = [&](const char* axis) {
        return cli({"sweep", "-c", "h200", model.path(), "--dim", "length=8", "--vary", axis,
                    "--simulate", "0"})
            .out;
    };
    CHECK(contains(summary("chips.count=1,2"), "power and area are one chip's"));
    const std::string alone = summary("l2.size=8,16MiB");
    CHECK(alone.find("one chip's") == std::string::npos);
    CHECK(contains(alone, " 8 MiB"));
    CHECK(contains(alone, "16 MiB"));
}

TEST_CASE("sweep budgets: advice is predicted only where it is asked for") {
    CHECK(cli_json(gemm_on_six_chips({"--simulate", "0"}))["points"].at(0)["analytic"].find(
              "advice") == nullptr);
    const Json point =
        cli_json(gemm_on_six_chips({"--simulate", "0", "--advice"}))["points"].at(0)["analytic"];
    const Json alone = cli_json({"analyze", "-c", "h200", "--set", "crossbar.clusters=4", "--set",
                                 "l2.size=1MiB", "gemm", "--dim", "m=512,n=512,k=256"});
    CHECK(point["advice"]["resource"].text() == alone["advice"].at(0)["resource"].text());
    CHECK(point["advice"]["speedup"].real() == alone["advice"].at(0)["speedup"].real());
}

TEST_CASE(
    "sweep budgets: a small sweep names the bottleneck that a run does, and a large one says that "
    "it does not") {
    const Scratch scratch;
    const std::string program =
        scratch.write("p.s", "grid g { for k < 8 { fill entries=16 from=4096*k } }");
    const auto swept = [&](const std::string& latencies) {
        return std::vector<std::string>{"sweep",      "-c",
                                        "kohakutpu",  program,
                                        "--simulate", "0",
                                        "--set",      "gmem.reads_in_flight=8",
                                        "--vary",     "gmem.latency=" + latencies};
    };
    const auto analyzed = [&](const std::string& advice) {
        return cli_json({"analyze", "-c", "kohakutpu", program, "--set", "gmem.reads_in_flight=8",
                         "--set", "gmem.latency=8cycles", "--advice",
                         advice})["analytic"]["bottleneck"]
            .text();
    };
    CHECK(analyzed("same") != analyzed("none"));
    CHECK(cli_json(swept("8,9cycles"))["points"].at(0)["analytic"]["bottleneck"].text() ==
          analyzed("same"));
    CHECK(cli(swept("8,9cycles")).out.find("--advice") == std::string::npos);
    CHECK(contains(cli(swept("8..264cycles")).out, "--advice finds what would help"));
}

TEST_CASE("sweep budgets: a point whose score divides by zero is not the best") {
    const Json report = cli_json(
        gemm_on_six_chips({"--simulate", "0", "--rank-by", "max:1 / (crossbar.clusters - 4)",
                           "--constraint", "Area < 9000 MM2"}));
    CHECK(report["points"].at(report["best"].integer())["analytic"]["clusters"].integer() > 4);
}

}  // namespace tpusim::test
