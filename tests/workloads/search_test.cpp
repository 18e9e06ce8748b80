#include "workloads/gemm/search.hpp"
#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "tests/workloads/compiled.hpp"
#include "workloads/gemm/bound.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

Count chosen_cycles(const std::string& machine, const std::string& kernel,
                    const std::string& flags) {
    return compile_summary(machine, kernel, flags)["gemms"]
        .at(0)["candidates"]
        .at(0)["predicted_cycles"]
        .integer();
}

std::vector<Machine> searched_machines() {
    return {load_machine("h200"),
            load_machine("h200", {"l2.size=1MiB", "l2.bandwidth=2TB/s", "crossbar.clusters=16"}),
            load_machine("h200", {"gmem.model=banked", "gmem.bandwidth=600GB/s"}),
            load_machine("tpuv4"),
            load_machine("wormhole"),
            load_machine("kohakutpu"),
            load_machine("kohakutpu", {"gmem.reads_in_flight=16", "gmem.latency=8cycles"})};
}

GemmProblem problem_for(const Machine& machine, Random& random) {
    const Count most = machine.core().interlocks ? 2000 : 200;
    const NumberFormat format =
        machine.core().interlocks ? machine.cluster.formats.front() : NumberFormat::fp16;
    return {.batch = random.between(1, 2),
            .m = random.between(1, most),
            .n = random.between(1, most),
            .k = random.between(1, most),
            .a_format = format,
            .w_format = format,
            .c_format = format};
}

/// Eight rows of clusters, six of which have a memory port.
Machine mesh_of(int columns, std::vector<std::string> settings) {
    const auto row = [&](const std::string& edge, const std::string& cell) {
        std::string text = edge;
        for (int i = 0; i < columns; ++i) text += " " + cell;
        return text + " xxx";
    };
    std::string layout = row("xxx", "vec");
    for (int i = 0; i < 8; ++i) layout += " / " + row(i < 6 ? "mag" : "xxx", "mat");
    settings.push_back("mesh.layout=" + layout + " / " + row("xxx", "xxx"));
    return load_machine("kohakutpu", settings);
}

GemmProblem fp16_problem(Count m, Count n, Count k) {
    const NumberFormat format = NumberFormat::fp16;
    return {.m = m, .n = n, .k = k, .a_format = format, .w_format = format, .c_format = format};
}

/// Says that every tile fits, and then fails on all but one height.
class OnlyOneHeight final : public Epilogue {
public:
    explicit OnlyOneHeight(Count rows) : rows_(rows) {}
    [[nodiscard]] std::string name() const override { return "one height"; }
    [[nodiscard]] bool fits(Extent /*subtiles*/) const override { return true; }
    [[nodiscard]] Count most_parts() const override { return 1; }
    void setup(Nest& /*nest*/, const GemmProblem& /*problem*/, const GemmOperands& /*operands*/,
               Extent /*subtiles*/) const override {}
    void finish(Nest& /*nest*/, const GemmProblem& /*problem*/, const GemmOperands& /*operands*/,
                const ResultTile& tile) const override {
        if (tile.subtiles.rows != rows_) refuse("another height");
    }
    [[nodiscard]] Grid sum_parts(const GemmProblem& /*problem*/, const GemmOperands& /*operands*/,
                                 Count /*parts*/) const override {
        return {};
    }

private:
    Count rows_;
};

}  // namespace

TEST_CASE("search: no tiling is predicted under its bound, and the best is not far over it") {
    Random random(13);
    for (const Machine& machine : searched_machines()) {
        for (int trial = 0; trial < 3; ++trial) {
            const GemmProblem problem = problem_for(machine, random);
            const auto bound = make_gemm_bound(problem, machine, false);
            const std::vector<GemmCandidate> candidates = search_gemm(problem, machine, {}, 150);
            for (const GemmCandidate& candidate : candidates) {
                INFO(machine.name, " ", problem.m, "x", problem.n, "x", problem.k, " ",
                     candidate.program.name);
                const GemmTiling& tiling = candidate.tiling;
                CHECK(bound->of_arrangement(tiling) <= candidate.predicted.real());
                CHECK(bound->of_tile({tiling.gm, tiling.gn}) <= candidate.predicted.real());
            }
            const GemmCandidate& best = candidates.front();
            CHECK(2.5 * bound->of_arrangement(best.tiling) > best.predicted.real());
        }
    }
}

TEST_CASE("search: --pick simulated compiles the candidate that simulates quickest") {
    const std::string flags = "--set gmem.bandwidth=36B/cycle --dim m=192,n=248,k=232 ";
    const auto simulated = [&](const std::string& more) {
        const Json summary = compile_summary("wormhole", "gemm", flags + more + " --simulate");
        std::vector<Count> cycles;
        for (const Json& each : summary["gemms"].at(0)["candidates"].items())
            cycles.push_back(each["simulated_cycles"].integer());
        return cycles;
    };
    std::vector<Count> expected = simulated("--candidates 20");
    REQUIRE_FALSE(std::ranges::is_sorted(expected));
    std::ranges::sort(expected);
    CHECK(simulated("--pick simulated") == expected);
    CHECK(simulated("--pick simulated --candidates 3").size() == 3);
    const Json report =
        compile_and_run("wormhole", "gemm", "--dim m=192,n=248,k=232 --pick simulated",
                        "--set gmem.bandwidth=36B/cycle");
    CHECK(report["simulated"]["cycles"].integer() == expected.front());
    CHECK(contains(compile_error("wormhole", "gemm", flags + "--pick best"), "simulated"));
}

TEST_CASE("search: the quick search comes close to the exhaustive one") {
    for (const auto& [machine, dims] :
         {std::pair("h200", "m=100,n=300,k=200"), std::pair("tpuv4", "m=1152,n=832,k=1024"),
          std::pair("wormhole", "m=200,n=300,k=250"), std::pair("kohakutpu", "m=60,n=100,k=90")}) {
        const std::string flags = std::string("--dim ") + dims;
        const Count quick = chosen_cycles(machine, "gemm", flags);
        const Count best = chosen_cycles(machine, "gemm", flags + " --search exhaustive");
        CHECK(best <= quick);
        CHECK(100 * quick <= 105 * best);
    }
}

TEST_CASE("search: on a large mesh it finds a tiling that is good only with its longest step") {
    const Machine machine = mesh_of(8, {"gmem.latency=16cycles", "gmem.reads_in_flight=32",
                                        "gmem.model=banked", "port.path_width=64B"});
    const GemmProblem problem = fp16_problem(136, 192, 232);
    GemmPins pins;
    pins.tile_m = 68;
    pins.tile_n = 64;
    pins.split = 2;
    CHECK(search_gemm(problem, machine).front().predicted <=
          search_gemm(problem, machine, pins).front().predicted);
}

TEST_CASE("search: asking for runners-up leaves the choice as it is") {
    Random random(3);
    for (const Machine& machine : searched_machines()) {
        const GemmProblem problem = problem_for(machine, random);
        CHECK(search_gemm(problem, machine).front().tiling ==
              search_gemm(problem, machine, {}, 20).front().tiling);
    }
}

TEST_CASE("search: a machine with more bandwidth gets no slower a program") {
    const std::string flags = "--dim m=16320,n=256,k=135 --option activation=relu";
    CHECK(chosen_cycles("a100", "linear", flags + " --set gmem.bandwidth=4TB/s") <=
          chosen_cycles("a100", "linear", flags));
}

TEST_CASE("search: a larger L1 gets no slower a program, though fills would delay its epilogue") {
    const std::string flags =
        "--dim m=2000,n=368,k=528 --option bias=yes,activation=relu --set "
        "gmem.bandwidth=328B/cycle "
        "--set gmem.latency=193cycles --set cluster.macs_per_cycle=8192 --set crossbar.clusters=16 "
        "--set l2.bandwidth=2650B/cycle --set cluster.bytes_in_flight=66KiB --set cluster.l1_size=";
    CHECK(100 * chosen_cycles("h200", "linear", flags + "912KiB") <=
          101 * chosen_cycles("h200", "linear", flags + "456KiB"));
}

TEST_CASE("search: a GEMM that leaves a mesh idle is searched as fully on a wider one") {
    const auto on_columns = [](int columns) {
        const Machine machine = mesh_of(
            columns, {"gmem.latency=64cycles", "gmem.reads_in_flight=4", "gmem.model=banked"});
        return search_gemm(fp16_problem(1, 240, 304), machine).front().predicted;
    };
    CHECK(on_columns(16) <= on_columns(8));
}

TEST_CASE("search: a tiling that cannot be priced is passed over") {
    const Machine machine = load_machine("h200");
    const GemmProblem problem{.m = 256, .n = 256, .k = 256};
    const OnlyOneHeight some(4);
    for (const GemmCandidate& candidate : search_gemm(problem, machine, {}, 3, &some)) {
        CHECK(candidate.tiling.gm == 4);
    }
    const OnlyOneHeight none(0);
    CHECK_THROWS_WITH(search_gemm(problem, machine, {}, 1, &none), "another height");
}

TEST_CASE("search: a layer of a U-Net compiles") {
    const Json summary =
        compile_summary("h200", "conv", "--dim h=241,w=241,r=3,s=3,c=1024,filters=512");
    CHECK(summary["macs"].integer() == 269'530'693'632);
    const double cycles = summary["gemms"].at(0)["candidates"].at(0)["predicted_cycles"].real();
    CHECK(cycles / 1.83e6 == doctest::Approx(0.74).epsilon(0.03));
}
