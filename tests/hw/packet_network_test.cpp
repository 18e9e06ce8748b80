#include <fmt/format.h>

#include <map>

#include "hw/standalone/simulate.hpp"
#include "hw/stats/observer.hpp"
#include "isa/base/random.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/simulated.hpp"
#include "workloads/probes/probes.hpp"

namespace tpusim::test {
namespace {

/// Four cores in a row, and one memory at the far corner: 6 hops from core 0 on the mesh.
Bench plain_tiles(const char* topology = "mesh") {
    return {"h200",
            {"clock=1GHz", std::string("noc.topology=") + topology, "store.kind=none",
             "noc.size=4x4", "noc.core_tiles=(0-3,0)", "noc.memory_tiles=(3,3)", "noc.flit=32B",
             "noc.header_flits=1", "noc.hop_cycles=9cycles", "dispatch.launch=0cycles",
             "dispatch.startup_reads=0", "gmem.channels=1", "gmem.latency=100cycles",
             "gmem.bandwidth=8192B/cycle", "gmem.efficiency=1"}};
}

/// 256 bytes: a header and 8 flits.
constexpr std::string_view kOneRead = "grid g { fill format=fp8 }";

std::string tile_refusal(const std::vector<std::string>& settings) {
    std::vector<std::string> words = {"config", "--config", "h200", "--set", "noc.topology=mesh"};
    for (const std::string& setting : settings) words.insert(words.end(), {"--set", setting});
    return cli_error(words);
}

std::vector<std::string> random_tile_settings(Random& random) {
    const bool torus = random.chance(0.6);
    const Count header = random.between(0, 2);
    const std::array planes = {"x y", "y x / x y", "+x +y / -y -x", "+x y reads / -y -x writes"};
    const std::array stores = {"l2", "scratchpad", "none"};
    const Count store = random.between(0, 2);
    std::vector<std::string> settings = {
        fmt::format("noc.topology={}", torus ? "torus" : "mesh"),
        fmt::format("store.kind={}", stores[store]),
        fmt::format("noc.size={}x{}", random.between(1, 5), random.between(1, 5)),
        fmt::format("noc.planes={}", planes[random.between(0, torus ? 3 : 1)]),
        fmt::format("noc.flit={}B", 16 * random.between(1, 8)),
        fmt::format("noc.header_flits={}", header),
        fmt::format("noc.buffer_flits={}", header + random.between(1, 12)),
        fmt::format("noc.virtual_channels={}", random.between(torus ? 2 : 1, 3)),
        fmt::format("noc.hop_cycles={}cycles", random.between(2, 9)),
        fmt::format("gmem.channels={}", random.between(1, 9))};
    // Such a slice refuses often.
    if (store == 0) settings.push_back(fmt::format("l2.misses_in_flight={}", random.between(1, 3)));
    return settings;
}

/// Notes any link that is given two flits in one cycle.
class TileLinkWatch : public Observer {
public:
    void stage_begins(Count /*stage*/) override { free_at_.clear(); }
    void tile_link(const TileCrossing& crossing) override {
        Cycles& free_at =
            free_at_[{crossing.plane, crossing.tile.x, crossing.tile.y, crossing.port}];
        overlaps += crossing.from < free_at ? 1 : 0;
        free_at = crossing.to;
        ++crossings;
    }

    Count overlaps = 0;
    Count crossings = 0;

private:
    std::map<std::tuple<int, int, int, TilePort>, Cycles> free_at_;
};

}  // namespace

TEST_CASE("packet network: one read takes its hops, four endpoint links, the DRAM and its length") {
    const auto expected = [](Count hops) { return hops * 9 + 4 * 5 + 100 + 8; };
    CHECK(plain_tiles().cycles(kOneRead) == expected(6 + 6));
    CHECK(plain_tiles("torus").cycles(kOneRead) == expected(2 + 2));
    // A request and its response together go right round both rings.
    CHECK(plain_tiles("torus").with("noc.planes=+x +y").cycles(kOneRead) == expected(4 + 4));
}

TEST_CASE("packet network: both models count each word once for each link of its route or tree") {
    const auto check = [](const Bench& bench, std::string_view text, Count transfers) {
        const Json report = bench.report(text);
        CHECK(report["simulated"]["link_transfers"].integer() == transfers);
        CHECK(report["analytic"]["link_transfers"].integer() == transfers);
    };
    check(plain_tiles(), kOneRead, (1 + 8) * (6 + 2));
    check(plain_tiles().with("noc.flit=128B"), kOneRead, (1 + 8) * (6 + 2));
    check(plain_tiles("torus").with("noc.planes=-y -x"), kOneRead, 1 * (2 + 2) + 8 * (6 + 2));
    // Each of four cores asks for a quarter. The tree runs along the memory's row and up each
    // column.
    const std::string shared = "grid g (u=4) { fill format=fp8 entries=4 share=4 }";
    const Count requests = (6 + 5 + 4 + 3) + 4 * 2;
    const Count tree = 1 + 3 + 4 * 3 + 4;
    check(plain_tiles(), shared, requests + 4 * 8 * tree);
    check(plain_tiles().with("noc.buffer_flits=3"), shared, requests + 4 * 8 * tree);
}

TEST_CASE("packet network: a stream runs at a flit a cycle on each plane") {
    const std::string stream =
        "grid g (u=4) { for i < 16 { fill from=16384*(16*u + i) entries=32 format=bf16 "
        "to=32*(i%4) } }";
    // 512 packets of 2 KiB and a header leave the memory's tile.
    constexpr Count kFlits = 512 * 65;
    constexpr Count kLeastTrip = 300;
    const Count one = plain_tiles().cycles(stream);
    CHECK(one >= kFlits);
    CHECK(one <= kFlits + kLeastTrip);
    const Count two = plain_tiles().with("noc.planes=x y / y x").cycles(stream);
    CHECK(two >= kFlits / 2);
    CHECK(two <= kFlits / 2 + kLeastTrip);
}

TEST_CASE("packet network: random programs on random tiles end, and compute as on a crossbar") {
    Count crossings = 0;
    for (std::uint64_t seed = 1; seed <= 60; ++seed) {
        Random random(seed);
        const std::vector<std::string> settings = random_tile_settings(random);
        const Machine machine = load_machine("h200", settings);
        const Probe probe = random_probe(machine, seed, {.data = true});
        INFO("seed ", seed, "\n", probe.text);
        TileLinkWatch watch;
        const Simulation timed =
            simulate(probe.program, machine, {.values = false, .observer = &watch});
        const Simulation computed = simulate(probe.program, machine, {.read_back = {probe.output}});
        REQUIRE(computed.complete);
        CHECK(timed.figures.cycles == computed.figures.cycles);
        CHECK(watch.overlaps == 0);
        crossings += watch.crossings;

        const Machine crossbar = load_machine(
            "h200", {settings[1], fmt::format("crossbar.clusters={}", machine.cluster_count())});
        CHECK(simulate(probe.program, crossbar, {.read_back = {probe.output}}).read_back ==
              computed.read_back);
    }
    CHECK(crossings > 0);
}

TEST_CASE("packet network: a size alone gives a core on each tile, and memories spread out") {
    const Machine machine = load_machine("h200", {"noc.topology=torus", "noc.size=32x32"});
    CHECK(machine.cluster_count() == 1024);
    CHECK(machine.tiles.flit.real() >= machine.gmem.bandwidth / 6);
    CHECK(machine.l2.slices == 6);
    const std::vector<Coord>& memories = machine.tiles.memories;
    for (std::size_t each = 1; each < memories.size(); ++each) {
        CHECK((memories[each].x > memories[each - 1].x && memories[each].y > memories[each - 1].y));
    }
    CHECK((parse_tiles("(1-2 4, 3 0)\n(0,0)", {5, 5}) ==
           std::vector<Coord>{{1, 3}, {2, 3}, {4, 3}, {1, 0}, {2, 0}, {4, 0}, {0, 0}}));
}

TEST_CASE("packet network: bad tiles, and routers that could deadlock, are refused with a fix") {
    CHECK(contains(tile_refusal({"noc.size=33x2"}), "each from 1 to 32"));
    CHECK(contains(tile_refusal({"noc.core_tiles=(0,8)"}), "use rows from 0 to 7"));
    CHECK(contains(tile_refusal({"noc.core_tiles=(0-3,1) (2,1)"}), "(2,1) is named twice"));
    CHECK(contains(tile_refusal({"noc.core_tiles=1,2"}), "write (column,row)"));
    CHECK(contains(tile_refusal({"noc.memory_tiles=(0,0-1)"}), "set gmem.channels to 2"));
    CHECK(contains(tile_refusal({"noc.planes=+x +y"}), "set noc.topology to torus"));
    CHECK(contains(tile_refusal({"noc.planes=x y reads"}), "no plane carries writes"));
    CHECK(
        contains(tile_refusal({"noc.topology=torus", "noc.virtual_channels=1"}), "use 2 or more"));
    CHECK(contains(tile_refusal({"noc.header_flits=2", "noc.buffer_flits=2"}), "use 3 or more"));
}

TEST_CASE("packet network: traces and the page name the links that were crossed") {
    const Scratch scratch;
    std::vector<std::string> words = plain_tiles().words(scratch.write("read.s", kOneRead));
    words.insert(words.end(),
                 {"--trace", scratch.path("trace.json"), "--html", scratch.path("page.html")});
    cli_json(words);
    const std::string trace = read_file(scratch.path("trace.json"));
    CHECK(contains(trace, "(3,3) west"));
    CHECK(contains(read_file(scratch.path("page.html")), R"json("(0,1) north","bytes":288)json"));
}

}  // namespace tpusim::test
