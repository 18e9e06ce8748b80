// The parts of scripts/benchmark that must be timed, or are quicker, inside one process.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <functional>
#include <iostream>
#include <numeric>

#include "analytic/mapping/evaluate.hpp"
#include "analytic/mapping/read.hpp"
#include "analytic/predict.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/binary.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/accuracy.hpp"
#include "workloads/compile.hpp"
#include "workloads/probes/probes.hpp"

namespace tpusim::test {
namespace {

/// CPU microseconds a call, in the best of five batches.
double microseconds_each(const std::function<void()>& work) {
    constexpr int kCalls = 200;
    double best = INFINITY;
    for (int batch = 0; batch < 5; ++batch) {
        const std::clock_t start = std::clock();
        for (int call = 0; call < kCalls; ++call) work();
        best = std::min(best,
                        1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kCalls);
    }
    return best;
}

void lengthen_loops(Body& body, Count factor) {
    for (Node& node : body) {
        if (auto* loop = std::get_if<Loop>(&node.content)) loop->trips = loop->trips * factor;
    }
}

void time_predictions() {
    const Machine machine = load_machine("h200");
    for (const Count side : {128, 1024, 8192, 32768}) {
        Program program =
            compile(lone_kernel("gemm", {{"m", side}, {"n", side}, {"k", side}}), machine).program;
        const auto time = [&] { return microseconds_each([&] { predict(program, machine); }); };
        fmt::print("predict a GEMM of {} cubed on h200: {:.1f} us\n", side, time());
        if (side != 8192) continue;
        lengthen_loops(std::get<Grid>(program.stages.front().work).body, 1000);
        fmt::print("  the same with 1000 times the trips: {:.1f} us\n", time());
    }
}

void time_tile_predictions() {
    for (const std::string size : {"8x8", "16x16"}) {
        const Machine machine = load_machine("h200", {"noc.topology=torus", "noc.size=" + size});
        const Program program =
            compile(lone_kernel("gemm", {{"m", 8192}, {"n", 8192}, {"k", 8192}}), machine).program;
        fmt::print("predict a GEMM of 8192 cubed on a torus of {}: {:.1f} us\n", size,
                   microseconds_each([&] { predict(program, machine); }));
    }
}

void time_mappings(const std::vector<std::string>& paths) {
    std::vector<double> times;
    for (const std::string& path : paths) {
        const mapping::Study study = mapping::Documents::load({path}).study();
        times.push_back(microseconds_each([&] { mapping::evaluate(study); }));
    }
    std::sort(times.begin(), times.end());
    fmt::print("evaluate a mapping: median {:.1f} us, slowest {:.1f} us, of {}\n",
               times[times.size() / 2], times.back(), times.size());
}

void study_random_programs(bool show_worst) {
    constexpr Count kPrograms = 500;
    for (const auto& [kind, name] :
         {std::pair{CoreKind::in_order, "meshes"}, std::pair{CoreKind::interlocked, "crossbars"}}) {
        std::vector<RandomTrial> trials = random_trials(kind, 1'000'000, kPrograms);
        std::sort(trials.begin(), trials.end(), [](const auto& a, const auto& b) {
            return std::abs(a.percent) < std::abs(b.percent);
        });
        const auto error_at = [&](Count rank) { return std::abs(trials[rank].percent); };
        fmt::print(
            "{} random programs on random {}: mean {:.2f}%, median {:.2f}%, 95th percentile "
            "{:.1f}%, "
            "worst {:.0f}%; {} under their floor, {} with unequal counts\n",
            kPrograms, name, mean_error(trials), error_at(kPrograms / 2),
            error_at(kPrograms * 95 / 100), error_at(kPrograms - 1),
            std::count_if(trials.begin(), trials.end(),
                          [](const auto& trial) { return !trial.floor_holds; }),
            std::count_if(trials.begin(), trials.end(),
                          [](const auto& trial) { return !trial.counts_agree; }));
        if (show_worst) fmt::print("{}\n", trials.back().description);
    }
}

void study_rankings() {
    struct Case {
        const char* config;
        Count m, n, k;
    };
    for (const Case& gemm : {Case{"kohakutpu", 256, 256, 256}, Case{"kohakutpu", 512, 128, 384},
                             Case{"kohakutpu", 100, 700, 90}, Case{"kohakutpu", 64, 64, 2048},
                             Case{"kohakutpu", 8, 1024, 512}, Case{"h200", 512, 512, 512},
                             Case{"h200", 2048, 2048, 2048}, Case{"h200", 16, 8192, 4096},
                             Case{"h200", 1000, 3000, 700}, Case{"h200", 256, 256, 16384}}) {
        const RankingTrial trial = ranking_trial(load_machine(gemm.config),
                                                 {{"m", gemm.m}, {"n", gemm.n}, {"k", gemm.k}}, 50);
        fmt::print("{} {}x{}x{}: the first of {} tilings is {:.2f}% behind the simulator's best\n",
                   gemm.config, gemm.m, gemm.n, gemm.k, trial.tilings, trial.regret);
    }
}

/// For scripts/compare-builds: each program, and beside it its machine's flags, one a line.
void write_probes(const std::string& folder, std::uint64_t count) {
    for (const CoreKind kind : {CoreKind::in_order, CoreKind::interlocked}) {
        for (std::uint64_t seed = 1; seed <= count; ++seed) {
            const MachineRecipe recipe = random_machine(kind, seed);
            const Probe probe = random_probe(recipe.load(), seed, {.data = seed % 2 == 0});
            const std::string stem = fmt::format("{}/{}-{}", folder, recipe.base, seed);
            std::string flags = "--config\n" + recipe.base;
            for (const std::string& each : recipe.assignments) flags += "\n--set\n" + each;
            write_file(stem + ".bin", encode_program(probe.program));
            write_file(stem + ".flags", flags);
        }
    }
}

/// Each line of standard input is a program's path, a config and its settings, between tabs. Gives
/// the kind of core of each, its predicted cycles, and the measures of its stages, from the longest
/// down to a fifth of that.
void print_measures() {
    for (std::string line; std::getline(std::cin, line);) {
        const std::vector<std::string_view> words = split(line, '\t');
        const std::string path(words.at(0));
        const Machine machine =
            load_machine(std::string(words.at(1)), {words.begin() + 2, words.end()});
        const Prediction prediction = predict(decode_program(read_file(path), path), machine);
        const std::vector<StageFigures>& stages = prediction.figures.stages;
        std::vector<std::size_t> by_length(stages.size());
        std::iota(by_length.begin(), by_length.end(), 0);
        std::ranges::stable_sort(by_length, std::greater{},
                                 [&](std::size_t i) { return stages[i].cycles; });
        fmt::print("{} {}", name(machine.core_kind), prediction.figures.cycles.count());
        for (const std::size_t i : by_length) {
            if (stages[i].cycles * 5 < stages[by_length.front()].cycles) break;
            fmt::print(" {:.6g}", fmt::join(prediction.stages.at(i).measures, " "));
        }
        fmt::print("\n");
    }
}

int run_benchmark(const std::vector<std::string>& words) {
    const std::string part = words.empty() ? "" : words[0];
    if (part == "predict") {
        time_predictions();
        time_tile_predictions();
    } else if (part == "mapping" && words.size() > 1) {
        time_mappings({words.begin() + 1, words.end()});
    } else if (part == "random") {
        study_random_programs(words.size() > 1);
    } else if (part == "ranking") {
        study_rankings();
    } else if (part == "measures") {
        print_measures();
    } else if (part == "probes" && words.size() == 3) {
        write_probes(words[1], std::stoull(words[2]));
    } else {
        fmt::print(stderr,
                   "usage: tpusim_benchmark predict | mapping FILE... | random [--worst] | ranking "
                   "| measures | probes FOLDER COUNT\n");
        return 2;
    }
    return 0;
}

}  // namespace
}  // namespace tpusim::test

int main(int argc, char** argv) {
    try {
        return tpusim::test::run_benchmark({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
