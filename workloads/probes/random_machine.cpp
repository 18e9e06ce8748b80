#include <fmt/format.h>

#include "isa/base/error.hpp"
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

MachineRecipe random_in_order(Random& random) {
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

MachineRecipe random_interlocked(Random& random) {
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

void drop_keys(MachineRecipe& recipe, std::string_view prefix) {
    std::erase_if(recipe.assignments,
                  [&](const std::string& each) { return each.starts_with(prefix); });
}

void add_keys(MachineRecipe& recipe, const std::vector<std::string>& more) {
    recipe.assignments.insert(recipe.assignments.end(), more.begin(), more.end());
}

void choose_store(MachineRecipe& recipe, StoreKind store, Random& random) {
    add_keys(recipe, {fmt::format("store.kind={}", name(store))});
    switch (store) {
        case StoreKind::l2:
            add_keys(recipe, {fmt::format("l2.misses_in_flight={}", pick(random, {0, 0, 4, 32})),
                              fmt::format("l2.write_through={}", random.chance(0.2))});
            return;
        case StoreKind::scratchpad:
            add_keys(recipe,
                     {fmt::format("scratchpad.banks={}", random.between(1, 32)),
                      fmt::format("scratchpad.latency={}cycles", random.between(2, 80)),
                      fmt::format("scratchpad.bandwidth={}B/cycle", 256 << random.between(0, 4))});
            break;
        case StoreKind::staging:
        case StoreKind::none: break;
    }
    drop_keys(recipe, "l2.");
    add_keys(recipe, {fmt::format("gmem.interleave={}B", 512 << random.between(0, 3))});
}

/// One machine in eight has 256 cores.
void choose_network(MachineRecipe& recipe, Topology topology, Random& random) {
    constexpr Count kLongestSide = 16;
    const bool large = random.chance(0.125);
    const char* planes = "x y";
    switch (topology) {
        case Topology::crossbar:
            if (large)
                add_keys(recipe,
                         {fmt::format("crossbar.clusters={}", kLongestSide * kLongestSide)});
            return;
        case Topology::mesh: planes = pick(random, {"x y", "y x", "x y / y x"}); break;
        case Topology::torus:
            planes = pick(random, {"x y", "+x +y", "+x +y reads / -y -x writes"});
            break;
    }
    for (const char* key : {"crossbar.", "l2.slices", "scratchpad.banks", "gmem.channels"})
        drop_keys(recipe, key);
    const Count columns = large ? kLongestSide : random.between(2, 7);
    const Count rows = large ? kLongestSide : random.between(1, 6);
    add_keys(
        recipe,
        {fmt::format("noc.topology={}", name(topology)),
         fmt::format("noc.size={}x{}", columns, rows), fmt::format("noc.planes={}", planes),
         fmt::format("noc.hop_cycles={}cycles", random.between(2, 10)),
         fmt::format("noc.flit={}B", 32 << random.between(0, 2)),
         fmt::format("noc.header_flits={}", random.between(0, 1)),
         fmt::format("noc.virtual_channels={}", pick(random, {2, 4})),
         fmt::format("noc.buffer_flits={}", pick(random, {16, 64, 256})),
         fmt::format("gmem.channels={}", random.between(1, std::min<Count>(columns * rows, 12)))});
}

void add_systolic_arrays(MachineRecipe& recipe, Random& random) {
    drop_keys(recipe, "cluster.macs_per_cycle");
    add_keys(recipe,
             {fmt::format("array.dataflow={}-stationary",
                          pick(random, {"weight", "output", "input", "either"})),
              fmt::format("array.rows={}", pick(random, {12, 16, 32, 64})),
              fmt::format("array.columns={}", pick(random, {14, 16, 32, 64})),
              fmt::format("array.count={}", random.between(1, 3)),
              fmt::format("array.overlap={}", random.chance(0.7)), "cluster.macs_per_cycle=auto"});
}

}  // namespace

Machine MachineRecipe::load() const { return load_machine(base, assignments); }

std::string MachineRecipe::flags() const {
    std::string text = "--config " + base;
    for (const std::string& assignment : assignments) text += " --set '" + assignment + "'";
    return text;
}

MachineRecipe random_machine(CoreKind kind, std::uint64_t seed) {
    Random random(seed);
    switch (kind) {
        case CoreKind::in_order: return random_in_order(random);
        case CoreKind::interlocked: return random_interlocked(random);
    }
    unknown_kind();
}

MachineRecipe random_machine(Topology topology, StoreKind store, std::uint64_t seed) {
    Random random(seed);
    MachineRecipe recipe = random_interlocked(random);
    choose_store(recipe, store, random);
    choose_network(recipe, topology, random);
    if (random.chance(0.3)) add_systolic_arrays(recipe, random);
    return recipe;
}

}  // namespace tpusim
