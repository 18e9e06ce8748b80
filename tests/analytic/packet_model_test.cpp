#include <cmath>

#include "analytic/network/link_loads.hpp"
#include "isa/base/random.hpp"
#include "isa/machine/config.hpp"
#include "sim/harness/findings.hpp"
#include "tests/support/cli.hpp"
#include "workloads/compile.hpp"

namespace tpusim::test {
namespace {

/// Walks a packet link by link, and marks each that it crosses.
void mark_route(std::vector<double>& marks, const TileGrid& grid, const Plane& plane, Coord from,
                Coord to, bool tie_backward) {
    const auto mark = [&](TilePort port) {
        marks[grid.index(from) * kTilePorts + static_cast<int>(port)] = 1;
    };
    mark(TilePort::inject);
    for (const TileAxis axis : {plane.first, other_axis(plane.first)}) {
        const bool backward = grid.offset(axis, plane.way(axis), along(axis, from), along(axis, to),
                                          tie_backward) < 0;
        while (along(axis, from) != along(axis, to)) {
            mark(port_along(axis, backward));
            from = grid.neighbour(from, axis, backward ? -1 : 1);
        }
    }
    mark(TilePort::eject);
}

struct TileStudy {
    /// The large GEMM is apart, as it alone shares its fills along rows and columns.
    double worst_gemm_error = 0;
    double mean_error = 0;
    double worst_error = 0;
    double worst_transfers_error = 0;
};

/// In percent, over six kernels on each machine.
TileStudy study_tiles(const std::vector<std::vector<std::string>>& machines) {
    const std::vector<std::pair<std::string, Dims>> kernels = {
        {"gemm", {{"m", 1536}, {"n", 1024}, {"k", 768}}},
        {"gemm", {{"m", 1}, {"n", 6144}, {"k", 2048}}},
        {"softmax", {{"m", 3072}, {"n", 1024}}},
        {"copy", {{"m", 1024}, {"n", 3072}}},
        {"attention_prefill", {{"tokens", 512}, {"heads", 16}, {"kv_heads", 4}, {"head_size", 64}}},
        {"attention_decode",
         {{"batch", 8}, {"context", 1024}, {"heads", 8}, {"kv_heads", 4}, {"head_size", 128}}}};
    TileStudy study;
    for (const std::vector<std::string>& settings : machines) {
        const Machine machine = load_machine("h200", settings);
        for (const auto& [kernel, dims] : kernels) {
            const Program program = compile(lone_kernel(kernel, dims), machine).program;
            Findings findings(program, machine);
            findings.simulate({.values = false});
            const double error = std::abs(findings.divergence->percent);
            const auto simulated = static_cast<double>(findings.best().counters.link_transfers);
            const auto predicted =
                static_cast<double>(findings.prediction.figures.counters.link_transfers);
            if (dims == kernels.front().second) {
                study.worst_gemm_error = std::max(study.worst_gemm_error, error);
            } else {
                const auto runs = static_cast<double>(machines.size() * (kernels.size() - 1));
                study.mean_error += error / runs;
                study.worst_error = std::max(study.worst_error, error);
            }
            study.worst_transfers_error =
                std::max(study.worst_transfers_error, 100 * std::abs(predicted / simulated - 1));
            const bool floor_holds =
                findings.prediction.ideal_ns <= machine.nanoseconds(findings.best().cycles.real());
            CHECK((floor_holds && findings.divergence->counts_agree()));
        }
    }
    return study;
}

/// A mesh and a torus, each with every kind of store.
std::vector<std::vector<std::string>> with_every_store(const std::vector<std::string>& common) {
    std::vector<std::vector<std::string>> machines;
    for (const char* topology : {"noc.topology=mesh", "noc.topology=torus"}) {
        for (const char* store : {"store.kind=l2", "store.kind=scratchpad", "store.kind=none"}) {
            machines.push_back(common);
            machines.back().insert(machines.back().end(), {topology, store});
        }
    }
    return machines;
}

}  // namespace

TEST_CASE("packet model: the loads of links are those of walking every route") {
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        Random random(seed);
        const auto side = [&] { return static_cast<int>(random.between(1, 6)); };
        const TileGrid grid{side(), side(), random.chance(0.7)};
        Plane plane{.first = random.chance(0.5) ? TileAxis::x : TileAxis::y};
        for (LinkWay& way : plane.ways) {
            if (grid.wraps) way = static_cast<LinkWay>(random.between(0, 2));
        }
        std::vector<Coord> sources;
        std::vector<Coord> ends;
        for (int tile = 0; tile < grid.tiles(); ++tile) {
            if (random.chance(0.3)) sources.push_back(grid.tile(tile));
            if (tile == 0 || random.chance(0.4)) ends.push_back(grid.tile(tile));
        }
        const std::vector<double> none(static_cast<std::size_t>(grid.tiles()) * kTilePorts);
        std::vector<double> walked = none;
        const auto add = [&](const std::vector<double>& marks) {
            for (std::size_t link = 0; link < marks.size(); ++link) walked[link] += marks[link];
        };
        for (const Coord source : sources) {
            std::vector<double> tree = none;
            for (const Coord end : ends) {
                mark_route(tree, grid, plane, source, end, false);
                for (const bool tie_backward : {false, true}) {
                    std::vector<double> route = none;
                    mark_route(route, grid, plane, source, end, tie_backward);
                    add(route);
                }
            }
            add(tree);
        }
        LinkLoads loads(grid, plane);
        loads.add_unicasts(sources, ends, 2);
        loads.add_multicasts(sources, ends, 1);
        INFO("seed ", seed);
        CHECK((loads.by_link() == walked));
    }
}

TEST_CASE("packet model: kernels on links as wide as the channels") {
    const TileStudy study =
        study_tiles(with_every_store({"noc.size=16x16", "noc.hop_cycles=5cycles"}));
    CHECK(study.worst_gemm_error < 15);
    CHECK(study.mean_error < 8);
    CHECK(study.worst_error < 20);
    CHECK(study.worst_transfers_error < 3);
}

TEST_CASE("packet model: kernels on narrow links") {
    const TileStudy study =
        study_tiles(with_every_store({"noc.size=7x6", "noc.hop_cycles=4cycles", "noc.flit=64B",
                                      "noc.header_flits=1", "gmem.channels=8"}));
    CHECK(study.worst_gemm_error < 13);
    CHECK(study.mean_error < 4);
    CHECK(study.worst_error < 9);
    CHECK(study.worst_transfers_error < 1);
}

TEST_CASE("packet model: kernels on one-way tori whose buffers are smaller than a packet") {
    std::vector<std::vector<std::string>> machines;
    for (const char* planes :
         {"noc.planes=+x +y reads / -y -x writes", "noc.planes=+x +y / -y -x"}) {
        machines.push_back({planes, "noc.topology=torus", "store.kind=none", "noc.size=17x12",
                            "noc.core_tiles=(1-7 10-15, 2-11)", "gmem.channels=8",
                            "noc.memory_tiles=(0, 11 2 9 5) (9, 11 3 8 6)",
                            "gmem.bandwidth=380B/cycle", "noc.flit=64B", "noc.header_flits=1",
                            "noc.hop_cycles=9cycles", "noc.buffer_flits=16"});
    }
    const TileStudy study = study_tiles(machines);
    CHECK(study.worst_gemm_error < 22);
    CHECK(study.mean_error < 4);
    CHECK(study.worst_error < 7);
    CHECK(study.worst_transfers_error < 1);
}

}  // namespace tpusim::test
