#include <fmt/format.h>

#include "isa/base/random.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/interlink.hpp"
#include "tests/support/predicted.hpp"
#include "tests/support/simulated.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

Bench linked_bench(Count latency, Count delay = 0) {
    return one_cluster()
        .with("interlink.chain=[0,1,3,2]")
        .with(fmt::format("gmem.latency={}cycles", latency))
        .with(fmt::format("interlink.delay={}cycles", delay));
}

Prediction predicted_on(const Bench& bench, const std::string& text) {
    return predicted(text, bench.settings, bench.config);
}

std::string move_text(Count from, Count to, Count words, Count rows = 1) {
    const std::string outer =
        rows > 1 ? fmt::format("(size={0} from_stride={1} to_stride={1}), ", rows, 32 * words) : "";
    return fmt::format(
        "move from={:#x} to={:#x} dimensions=[{}(size={} from_stride=32 to_stride=32)] coalesce\n",
        interlink::on_mesh(from, 0x100000), interlink::on_mesh(to, 0x40000000), outer, words);
}

/// Mesh 0 moves words to another, which awaits its ring.
std::string rung_move(Count to, Count words, Count rows = 1) {
    return fmt::format(
        "round r {{\nmesh 0 {{\n{0}ring {1}\n}}\nmesh {1} {{\nawait_ring 0 1\n}}\n}}\n",
        move_text(0, to, words, rows), to);
}

/// A drain into the accumulator of another mesh's cluster, `trips` times.
std::string summed_on(Count to, Count subtiles, Count trips = 1) {
    return fmt::format(
        "round r {{\nmesh 0 {{\nseed 512\nkick (1,1) {{\nfor t < {2} {{\ndrain subtiles={1} "
        "to=send(unit=(1,1) buffer=accumulator signal acknowledge=(0,1) mesh={0})\n}}\n}}\n"
        "await (1,1) {2}\n}}\nmesh {0} {{\nawait (1,1) {3}\n}}\n}}\n",
        to, subtiles, trips, trips * subtiles / 4);
}

/// Each mesh moves words to meshes of its choice and rings them, and one drains to another too.
std::string random_chain_round(Random& random) {
    const auto mesh_at = [](Count position) { return interlink::kMeshOrder[position]; };
    std::array<std::string, 4> steps;
    std::array<std::string, 4> awaits;
    const Count sender = random.between(0, 3);
    const Count receiver = (sender + random.between(1, 3)) % 4;
    const Count bursts = random.between(1, 24);
    steps[sender] = fmt::format(
        "seed 8\nkick (1,1) {{\ndrain subtiles={} to=send(unit=(1,0) signal acknowledge=(0,1) "
        "mesh={})\n}}\n",
        8 * bursts, mesh_at(receiver));
    awaits[sender] = "await (1,1) 1\n";
    awaits[receiver] = fmt::format("await (1,0) {}\n", bursts);
    for (Count from = 0; from < 4; ++from) {
        for (Count moves = random.between(0, 2); moves > 0; --moves) {
            const Count to = random.between(0, 3);
            steps[from] +=
                move_text(mesh_at(from), mesh_at(to), random.between(1, 150), random.between(1, 3));
            if (to == from) continue;
            steps[from] += fmt::format("ring {}\n", mesh_at(to));
            awaits[to] += fmt::format("await_ring {} 1\n", mesh_at(from));
        }
    }
    std::string text = "round r {\n";
    for (Count i = 0; i < 4; ++i)
        text += fmt::format("mesh {} {{\n{}{}}}\n", mesh_at(i), steps[i], awaits[i]);
    return text + "}\n";
}

}  // namespace

// The cycles are those of KohakuTPU's RTL.
TEST_CASE("linked meshes: a lone move or drain is predicted to the cycle") {
    struct Case {
        std::string text;
        Count latency;
        Count delay;
        Count cycles;
    };
    const std::string local = fmt::format("round r {{\n{}}}\n", move_text(0, 0, 1024));
    for (const Case& each : std::vector<Case>{{rung_move(1, 1), 8, 0, 91},
                                              {rung_move(1, 64), 106, 0, 1377},
                                              {rung_move(1, 1024), 8, 0, 7504},
                                              {rung_move(2, 256), 106, 0, 4663},
                                              {rung_move(3, 256), 8, 9, 2153},
                                              {local, 8, 0, 1539},
                                              {local, 106, 0, 2421}}) {
        INFO(each.text);
        CHECK(predicted_on(linked_bench(each.latency, each.delay), each.text).figures.cycles ==
              Cycles(each.cycles));
    }
    CHECK(predicted_on(linked_bench(8), summed_on(1, 512)).figures.cycles.real() ==
          doctest::Approx(3014).epsilon(0.001));
}

TEST_CASE("linked meshes: packets count once for each link, and a far word takes a whole beat") {
    const Prediction moved = predicted_on(linked_bench(8), rung_move(2, 256));
    CHECK(moved.figures.counters.interlink_packets == 771);
    CHECK(moved.figures.counters.gmem_read_bytes == 8192);
    CHECK(moved.figures.counters.gmem_write_bytes == 16384);
    CHECK(moved.stages[0].bottleneck == "mesh 0 mover");
    CHECK_FALSE(moved.bracket.has_value());

    const Prediction summed = predicted_on(linked_bench(8), summed_on(3, 64));
    CHECK(summed.figures.counters.interlink_packets == 32);
    CHECK(summed.figures.counters.interlink_beats == 288);
    CHECK(summed.stages[0].bottleneck == "interlink 0>1");
}

TEST_CASE("linked meshes: long moves and loops of drains are multiplied out at their pace") {
    const Count words = Count{1} << 25;
    const auto per_word = [&](Count latency, const std::string& text) {
        return predicted_on(linked_bench(latency), text).figures.cycles.real() /
               static_cast<double>(words);
    };
    // A word lands every 7 cycles, and at most 8 in latency + 25.
    CHECK(per_word(8, rung_move(2, 1 << 15, 1 << 10)) == doctest::Approx(7).epsilon(0.002));
    CHECK(per_word(106, rung_move(1, 1 << 15, 1 << 10)) ==
          doctest::Approx(131.0 / 8).epsilon(0.002));
    // A run of 128 words is read in latency + 146.
    CHECK(per_word(8, fmt::format("round r {{\n{}}}\n", move_text(0, 0, 1 << 15, 1 << 10))) ==
          doctest::Approx(154.0 / 128).epsilon(0.002));
    // An accumulator takes a burst of 8 words in 23.
    CHECK(per_word(8, summed_on(1, 64, words / 128)) == doctest::Approx(23.0 / 8).epsilon(0.002));
}

TEST_CASE("linked meshes: arriving words wait for the bursts of the mesh's own mover") {
    for (const Count latency : {10, 100}) {
        const Json report = linked_bench(latency).report(fmt::format(
            "round r {{\nmesh 0 {{\n{}ring 1\n}}\nmesh 1 {{\n{}await_ring 0 1\n}}\n}}\n",
            move_text(0, 1, 1000), move_text(1, 1, 4000)));
        CHECK(std::abs(report["divergence"]["percent"].real()) < 3);
    }
}

TEST_CASE("linked meshes: random rounds have the simulator's counts, and nearly its cycles") {
    constexpr int kRounds = 16;
    double errors = 0;
    for (int seed = 1; seed <= kRounds; ++seed) {
        Random random(seed);
        const Count latency = random.between(4, 120);
        const Bench bench = linked_bench(latency, random.between(0, 12));
        const std::string text = random_chain_round(random);
        INFO(text);
        const Json report = bench.report(text);
        for (const CounterDeclaration& counter : counter_declarations()) {
            const std::string name(counter.name);
            INFO(name);
            CHECK(report["analytic"][name].integer() == report["simulated"][name].integer());
        }
        CHECK(report["analytic"]["ideal_ns"].real() <= report["simulated"]["time_ns"].real());
        const double error = std::abs(
            report["analytic"]["cycles"].real() / report["simulated"]["cycles"].real() - 1);
        CHECK(error < 0.15);
        errors += error;
    }
    CHECK(errors / kRounds < 0.03);
}
