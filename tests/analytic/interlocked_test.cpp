#include <fmt/format.h>

#include <cmath>

#include "hw/standalone/simulate.hpp"
#include "tests/support/predicted.hpp"
#include "tests/support/simulated.hpp"
#include "workloads/probes/probes.hpp"

namespace tpusim::test {
namespace {

/// The machine of the worked example in docs/model.md.
std::vector<std::string> round_figures(std::vector<std::string> more = {}) {
    more.insert(
        more.begin(),
        {"dispatch.launch=1000cycles", "dispatch.startup_reads=0",
         "dispatch.instance_cycles=0cycles", "noc.hop_cycles=25cycles", "l2.latency=100cycles",
         "gmem.latency=400cycles", "crossbar.cluster_bandwidth=64B/cycle",
         "crossbar.group_bandwidth=512B/cycle", "l2.size=64MiB", "l2.line=2KiB", "l2.slices=64",
         "l2.bandwidth=4096B/cycle", "l2.warm=false", "gmem.channels=64",
         "gmem.bandwidth=4096B/cycle", "gmem.efficiency=1", "cluster.array_latency=64cycles",
         "cluster.bytes_in_flight=48KiB", "cluster.drain_bandwidth=128B/cycle"});
    return more;
}

std::string one_tile(Count steps, Count depth) {
    return fmt::format(R"(
        grid tile {{
          for k < {0} {{
            fill side=a from=k*4096 entries=8 format=bf16 to=8*(k%{1})
            fill side=b from=0x400000000 + k*4096 entries=8 format=bf16 to=8*(k%{1})
            gemm gm=8 gn=8 nk=1 format=bf16 a=8*(k%{1}) b=8*(k%{1}) accumulate=k
          }}
        }})",
                       steps, depth);
}

/// What a further step costs.
double pace(Count depth, Count steps) {
    const auto cycles = [&](Count trips) {
        return predicted(one_tile(trips, depth), round_figures({"cluster.macs_per_cycle=1024"}))
            .figures.cycles.real();
    };
    return (cycles(2 * steps) - cycles(steps)) / static_cast<double>(steps);
}

}  // namespace

TEST_CASE("crossbar: each launch waits for its start-up reads") {
    const auto cycles = [](const char* reads, const char* warm) {
        return predicted("grid g launches=3 { fill format=fp8 }", round_figures({reads, warm}))
            .figures.cycles.count();
    };
    const auto startup = [&](const char* warm) {
        return cycles("dispatch.startup_reads=2", warm) - cycles("dispatch.startup_reads=0", warm);
    };
    CHECK(startup("l2.warm=false") == 3 * 2 * 600);
    CHECK(startup("l2.warm=true") == 3 * 2 * 200);
}

TEST_CASE("crossbar: a deep ring hides fills, and a single buffer waits for each") {
    CHECK(pace(6, 600) == doctest::Approx(256).epsilon(0.001));
    CHECK(pace(6, 600'000) == doctest::Approx(256).epsilon(0.001));
    CHECK(pace(1, 600) == doctest::Approx(632 + 128 + 256 + 64).epsilon(0.01));
    const auto bottleneck = [](Count depth) {
        return predicted(one_tile(100, depth), round_figures({"cluster.macs_per_cycle=1024"}))
            .stages[0]
            .bottleneck;
    };
    CHECK(bottleneck(6) == "array");
    CHECK(bottleneck(1) == "memory latency");
}

TEST_CASE("crossbar: the trips that are skipped count among the causes") {
    for (const std::string& text :
         {one_tile(5000, 1),
          std::string("grid g (i=4000) units=8 { fill from=i*16384 entries=32 format=bf16 }")}) {
        const Figures figures = predicted(text, round_figures()).figures;
        CHECK(figures.by_cause[Cause::barrier].real() < 0.02 * figures.cycles.real());
    }
}

TEST_CASE("crossbar: a window's short last run takes its time") {
    const auto cycles = [](const char* instruction, Count blocks) {
        return predicted(fmt::format("grid g {{ for i < 40 {{ {}={} format=bf16 }} }}", instruction,
                                     blocks),
                         round_figures())
            .figures.cycles.real();
    };
    for (const char* instruction : {"fill from=window(0x100000*i run=32 stride=65536) entries",
                                    "drain to=window(0x100000*i run=32 stride=65536) subtiles"}) {
        CAPTURE(instruction);
        const double half_way = (cycles(instruction, 32) + cycles(instruction, 64)) / 2;
        CHECK(cycles(instruction, 48) == doctest::Approx(half_way).epsilon(0.1));
    }
}

TEST_CASE("crossbar: a line hits while what is touched between its uses fits the L2") {
    const auto fetched = [](Count mebibytes) {
        const std::string pass = fmt::format(
            "grid g (i=64) {{ for t < {0} {{ fill from=(i*{0} + t)*16384 entries=32 format=bf16 }} "
            "}}\n",
            mebibytes);
        return predicted(pass + pass, round_figures()).figures.counters.gmem_read_bytes >> 20;
    };
    CHECK(fetched(48) == 48);
    CHECK(fetched(96) == 192);
}

TEST_CASE("crossbar: a line hits hundreds of stages after its last use") {
    const auto reading = [](Count block) {
        return fmt::format("grid g {{ fill from={} entries=8 format=bf16 }}\n", block * 4096);
    };
    std::string text;
    for (Count block = 0; block < 400; ++block) text += reading(block);
    const auto fetched = [&](Count block) {
        return predicted(text + reading(block), round_figures()).figures.counters.gmem_read_bytes;
    };
    CHECK(fetched(3) == 400 * 4096);
    CHECK(fetched(400) == 401 * 4096);
}

TEST_CASE("crossbar: a cost key moves the prediction and leaves the floor") {
    const Prediction plain = predicted(one_tile(8, 2), round_figures());
    const Prediction slower = predicted(one_tile(8, 2), round_figures({"cost.launch=1500cycles"}));
    CHECK(slower.figures.cycles == plain.figures.cycles + 500_cy);
    CHECK(slower.ideal_ns == plain.ideal_ns);
}

TEST_CASE("crossbar: rings too deep to follow for long are still priced near the simulator") {
    const Bench deep{"tpuv4", {"dispatch.instruction_queue=512"}};
    const Json report = deep.report(R"(grid g (i=512) { for k < 600 {
        fill side=a from=k*8192 entries=16 format=bf16 to=16*((600*wave + k)%85)
        fill side=b from=(i*600 + k)*8192 entries=16 format=bf16 to=16*((600*wave + k)%85)
        gemm gm=2 gn=2 nk=8 format=bf16 a=16*((600*wave + k)%85) b=16*((600*wave + k)%85) accumulate=k }
        drain to=0x2_0000_0000 + i*2048 subtiles=4 format=bf16 })");
    CHECK(std::abs(report["divergence"]["percent"].real()) < 5);
}

TEST_CASE("crossbar: random programs on random machines agree with the simulator") {
    constexpr int kPrograms = 40;
    double errors = 0;
    double worst = 0;
    for (int seed = 1001; seed < 1001 + kPrograms; ++seed) {
        CAPTURE(seed);
        const Machine machine = random_machine(CoreKind::interlocked, seed).load();
        const Program program = random_probe(machine, seed).program;
        const Figures simulated = simulate(program, machine).figures;
        const Prediction prediction = predict(program, machine);
        const Figures& figures = prediction.figures;
        const double error = std::abs(figures.cycles.real() / simulated.cycles.real() - 1);
        errors += error;
        worst = std::max(worst, error);
        CHECK(prediction.ideal_ns <= machine.nanoseconds(simulated.cycles.real()));
        CHECK(figures.by_cause.total() == figures.cycles * (2 * machine.cluster_count()));
        for (const CounterDeclaration& counter : counter_declarations()) {
            if (counter.cache_decides) continue;
            CAPTURE(counter.name);
            CHECK(figures.counters.*counter.field == simulated.counters.*counter.field);
        }
    }
    CHECK(errors / kPrograms < 0.03);
    CHECK(worst < 0.36);
}

}  // namespace tpusim::test
