#include <fmt/core.h>

#include "isa/base/text.hpp"
#include "isa/machine/config.hpp"
#include "workloads/probes/pick.hpp"
#include "workloads/probes/probes.hpp"

namespace tpusim {
namespace {

using probes::pick;

/// Ports on the west and east borders, and at least one cluster among the routers.
std::string random_layout(Random& random) {
    const Count columns = random.between(1, 3);
    const Count rows = random.between(1, 3);
    const Count port_row = random.between(1, rows);
    const Count cluster_row = random.between(1, rows);
    std::vector<std::string> picture;
    for (Count y = 0; y <= rows + 1; ++y) {
        const bool border = y == 0 || y > rows;
        std::string row = !border && (y == port_row || random.chance(0.4)) ? "mag" : "xxx";
        for (Count x = 1; x <= columns; ++x) {
            const char* cell = border ? pick(random, {"xxx", "xxx", "vec", "mat"})
                                      : pick(random, {"mat", "mat", "mat", "vec", "nul"});
            row += fmt::format(" {}", x == 1 && y == cluster_row ? "mat" : cell);
        }
        row += !border && random.chance(0.15) ? " mag" : " xxx";
        picture.push_back(row);
    }
    return join(picture, " / ");
}

MachineRecipe random_mesh(Random& random) {
    return {"kohakutpu",
            {"mesh.layout=" + random_layout(random),
             fmt::format("noc.hop_cycles={}cycles", random.between(2, 10)),
             fmt::format("noc.buffer_flits={}", pick(random, {16, 64, 512, 512})),
             fmt::format("dispatch.flit_cycles={}cycles", random.between(2, 8)),
             fmt::format("dispatch.kick_cycles={}cycles", random.between(4, 40)),
             fmt::format("dispatch.slots={}", pick(random, {64, 128, 128, 256})),
             fmt::format("dispatch.instruction_queue={}", pick(random, {32, 128, 512, 512})),
             fmt::format("cluster.macs_per_cycle={}", pick(random, {256, 512, 512})),
             fmt::format("cluster.array_latency={}cycles", random.between(12, 32)),
             fmt::format("port.write_slots={}", pick(random, {16, 16, 32})),
             fmt::format("staging.word_cycles={}cycles", random.between(2, 8)),
             fmt::format("gmem.model={}", pick(random, {"ideal", "ideal", "ideal", "banked"})),
             fmt::format("gmem.latency={}cycles", random.between(4, 120)),
             fmt::format("gmem.reads_in_flight={}", pick(random, {1, 1, 2, 4, 8}))}};
}

MachineRecipe random_crossbar(Random& random) {
    const Count clusters = random.between(2, 48);
    const Count slices = random.between(clusters / 2 + 1, clusters + 2);
    const Count groups = random.between(1, 6);
    const auto rate = [&](const char* key, Count units, Count low, Count high) {
        return fmt::format("{}={}B/cycle", key, units * random.between(low, high));
    };
    return {"h200",
            {fmt::format("crossbar.clusters={}", clusters),
             fmt::format("crossbar.groups={}", groups),
             rate("crossbar.cluster_bandwidth", 32, 1, 4),
             rate("crossbar.group_bandwidth", clusters / groups + 1, 24, 80),
             fmt::format("noc.hop_cycles={}cycles", random.between(5, 40)),
             fmt::format("dispatch.launch={}cycles", random.between(0, 3000)),
             fmt::format("dispatch.instance_cycles={}cycles", pick(random, {0, 0, 100, 400})),
             fmt::format("dispatch.instruction_queue={}", pick(random, {8, 16, 64, 64, 256})),
             fmt::format("cluster.macs_per_cycle={}", 512 << random.between(0, 3)),
             fmt::format("cluster.sustained_share={}", pick(random, {0.7, 1.0})),
             fmt::format("cluster.bytes_in_flight={}KiB", pick(random, {8, 16, 32, 48, 96})),
             rate("cluster.drain_bandwidth", 32, 1, 4),
             rate("cluster.store_bandwidth", 12, 1, 12),
             fmt::format("cluster.reuse_cycles={}cycles", random.between(1, 60)),
             fmt::format("l2.size={}MiB", pick(random, {2, 4, 16, 60})),
             fmt::format("l2.line={}B", 512 << random.between(0, 2)),
             fmt::format("l2.slices={}", slices),
             fmt::format("l2.ways={}", pick(random, {8, 16})),
             fmt::format("l2.latency={}cycles", random.between(40, 250)),
             rate("l2.bandwidth", slices, 32, 80),
             fmt::format("l2.warm={}", random.chance(0.15)),
             fmt::format("gmem.model={}", pick(random, {"ideal", "ideal", "ideal", "banked"})),
             fmt::format("gmem.channels={}", random.between(clusters / 4 + 1, clusters)),
             fmt::format("gmem.latency={}cycles", random.between(100, 700)),
             rate("gmem.bandwidth", clusters, 8, 40)}};
}

}  // namespace

Machine MachineRecipe::load() const { return load_machine(base, assignments); }

std::string MachineRecipe::flags() const {
    std::string text = "--config " + base;
    for (const std::string& assignment : assignments) text += " --set '" + assignment + "'";
    return text;
}

MachineRecipe random_machine(Topology topology, std::uint64_t seed) {
    Random random(seed);
    return topology == Topology::mesh ? random_mesh(random) : random_crossbar(random);
}

}  // namespace tpusim
