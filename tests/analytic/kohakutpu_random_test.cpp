#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/base/random.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

template <typename Value>
Value one_of(Random& random, std::initializer_list<Value> values) {
    return values.begin()[random.between(0, std::ssize(values) - 1)];
}

/// Up to 3 by 3 routers, with a port, a cluster and a vector core in fixed cells.
std::string random_layout(Random& random) {
    const Count width = random.between(3, 5);
    const Count height = random.between(3, 5);
    std::string picture;
    for (Count y = 0; y < height; ++y) {
        for (Count x = 0; x < width; ++x) {
            const int borders = int{x == 0 || x == width - 1} + int{y == 0 || y == height - 1};
            std::string_view cell = one_of(random, {"mat", "mat", "mat", "vec", "nul", "nul"});
            if (borders == 1 && random.chance(0.15)) cell = "mag";
            if (x == 1 && y <= 1) cell = y == 0 ? "vec" : "mat";
            if (x == 0 && y == 1) cell = "mag";
            picture += fmt::format("{} ", borders == 2 ? "xxx" : cell);
        }
        picture += '/';
    }
    return picture;
}

std::vector<std::string> random_mesh(Random& random) {
    std::vector<std::string> words = {"--config", "kohakutpu"};
    const auto set = [&](std::string_view key, const auto& value) {
        words.insert(words.end(), {"--set", fmt::format("{}={}", key, value)});
    };
    set("mesh.layout", random_layout(random));
    set("gmem.latency", fmt::format("{}cycles", random.between(1, 150)));
    set("noc.hop_cycles", fmt::format("{}cycles", random.between(2, 8)));
    set("noc.buffer_flits", one_of(random, {4, 16, 64, 512}));
    set("port.queue_flits", one_of(random, {12, 60, 60, 120}));
    set("dispatch.instruction_queue", one_of(random, {4, 32, 512, 512}));
    set("gmem.reads_in_flight", one_of(random, {1, 1, 1, 2, 4, 16}));
    set("gmem.model", one_of(random, {"ideal", "ideal", "banked"}));
    return words;
}

/// Fills and sweeps, of a tile of `side` by `side` sub-tiles.
std::string random_sweeps(Random& random, Count side) {
    const Count nk = one_of(random, {1, 2, 4});
    const Count trips = one_of(random, {1, 2, 5, 12});
    const char* format = one_of(random, {"fp16", "mxfp7"});
    const char* weights = random.chance(0.15) ? "0x8000000000" : "0x4a3000";
    return fmt::format(R"(for k < {0} {{
          fill side=a from=(i*{0} + k)*{1}*256 entries={1} format={2} to=256*(k%2)
          fill side=b from={3} + k*{1}*256 entries={1} format={2} to=256*(k%2)
          gemm gm={4} gn={4} nk={5} a=256*(k%2) b=256*(k%2) accumulate=k
        }})",
                       trips, side * nk, format, weights, side, nk);
}

std::string random_vector_pass(Random& random, Count words, bool fills) {
    return fmt::format(R"(code {{
          {0}
          vseti s1, {1}
          vloop s1, 3
          vld.fp16 v0, d1, 0
          vexp2 v1, v0
          vst.fp16 v1, d1, 0
          vdrain d0, 0
          vhalt
        }}
        desc_dim descriptor=0 dimension=0 stride=32 bound={2}
        desc_base descriptor=0 base=0x900000 + i*{2}*32
        run)",
                       fills ? "vfill d0, 0\nvbar" : "", random.between(1, 20), words);
}

std::string random_grid(Random& random) {
    const Count side = one_of(random, {1, 2, 4, 8, 16});
    const Count tile = side * side;
    const std::string sweeps = random_sweeps(random, side);
    const Count kind = random.between(0, 3);
    std::string body = random_vector_pass(random, tile, kind == 0);
    if (kind == 1)
        body = fmt::format("{}\ndrain subtiles={} to=send(offset=0)\n{}", sweeps, tile, body);
    if (kind > 1)
        body = fmt::format("{0}\ndrain subtiles={1} to=0x900000 + i*{1}*32", sweeps, tile);
    return fmt::format("grid g (i={}) {{\n{}\n}}\n", random.between(1, 40), body);
}

TEST_CASE("mesh model: random grids on random meshes follow the simulator") {
    constexpr int kPrograms = 100;
    const Scratch scratch;
    double sum = 0;
    double worst = 0;
    for (int seed = 0; seed < kPrograms; ++seed) {
        Random random(seed);
        std::vector<std::string> words = random_mesh(random);
        words.insert(words.begin(), "run");
        words.push_back(scratch.write("program.s", random_grid(random)));
        const Json report = cli_json(words);
        const auto cycles = [&](std::string_view model) {
            return static_cast<double>(report[model]["cycles"].integer());
        };
        const double error = 100 * std::abs(cycles("analytic") / cycles("simulated") - 1);
        sum += error;
        worst = std::max(worst, error);
    }
    INFO(fmt::format("mean error {:.2f}%, worst {:.1f}%", sum / kPrograms, worst));
    CHECK(sum / kPrograms < 3);
    CHECK(worst < 30);
}

}  // namespace
}  // namespace tpusim::test
