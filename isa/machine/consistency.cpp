#include "isa/machine/consistency.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "isa/base/text.hpp"

namespace tpusim {
namespace {

using Finding = std::optional<Contradiction>;

bool is_power_of_two(Bytes size) {
    return std::has_single_bit(static_cast<std::uint64_t>(size.count()));
}

Finding mesh_contradiction(const Machine& machine) {
    const Machine::Cluster& cluster = machine.cluster;
    if (cluster.formats != std::vector{NumberFormat::mxfp7}) {
        return {{"cluster.formats", "a mesh's memory ports deliver mxfp7 alone; use [mxfp7]"}};
    }
    if (cluster.subtile != 4) return {{"cluster.subtile", "an mxfp7 entry has 4 rows; use 4"}};
    if (cluster.entry_depth != 32) {
        return {{"cluster.entry_depth", "an mxfp7 block has 32 elements; use 32"}};
    }
    if (machine.step_macs() % cluster.macs_per_cycle != 0) {
        return {
            {"cluster.macs_per_cycle", "a step takes whole cycles; use 512, 256, 128 and so on"}};
    }
    return std::nullopt;
}

Finding crossbar_contradiction(const Machine& machine) {
    const Machine::Cluster& cluster = machine.cluster;
    const Machine::L2& l2 = machine.l2;
    if (std::count(cluster.formats.begin(), cluster.formats.end(), NumberFormat::mxfp7) > 0) {
        return {{"cluster.formats", "a crossbar has no quantiser; use fp16, bf16 or fp8"}};
    }
    if (cluster.subtile % 16 != 0 || cluster.entry_depth != cluster.subtile) {
        return {{cluster.subtile % 16 != 0 ? "cluster.subtile" : "cluster.entry_depth",
                 "on a crossbar an entry and a sub-tile are the same square of whole words; give "
                 "cluster.subtile and cluster.entry_depth one multiple of 16"}};
    }
    if (!is_power_of_two(l2.line) || l2.line < machine.gmem.beat ||
        l2.line > machine.gmem.beat * 64) {
        return {{"l2.line", "a line is 1, 2, 4 ... 64 times gmem.beat"}};
    }
    if (const Bytes least = l2.line * l2.slices * l2.ways; l2.size < least) {
        return {
            {"l2.size", fmt::format("one set in each slice takes {}; raise it, or lower l2.ways "
                                    "or l2.slices",
                                    binary_size(least))}};
    }
    if (cluster.bytes_in_flight < l2.line) {
        return {
            {"cluster.bytes_in_flight",
             fmt::format("one request is up to l2.line; use {} or more", binary_size(l2.line))}};
    }
    return std::nullopt;
}

Finding vector_contradiction(const Machine& machine) {
    const Machine::Vector& vector = machine.vector;
    if (vector.max_length % 16 != 0) return {{"vector.max_length", "use whole chunks of 16"}};
    if (vector.lanes % 16 != 0) return {{"vector.lanes", "use whole chunks of 16"}};
    if (machine.is_mesh() && vector.max_walk > 256) {
        return {
            {"vector.max_walk", "a mesh's tags and burst lengths have 8 bits; use 256 or less"}};
    }
    return std::nullopt;
}

Finding dram_contradiction(const Machine& machine) {
    if (!is_power_of_two(machine.gmem.beat)) return {{"gmem.beat", "use a power of two"}};
    if (machine.gmem.model == GmemModel::ideal) return std::nullopt;
    if (!is_power_of_two(machine.dram.row) || machine.dram.row < machine.gmem.beat) {
        return {{"dram.row", "use a power of two, at least gmem.beat"}};
    }
    if (machine.dram.refresh * 2 > machine.dram.refresh_interval) {
        return {{"dram.refresh", "keep it under half of dram.refresh_interval"}};
    }
    return std::nullopt;
}

}  // namespace

std::optional<Contradiction> find_contradiction(const Machine& machine) {
    if (Finding found = dram_contradiction(machine)) return found;
    if (Finding found = vector_contradiction(machine)) return found;
    return machine.is_mesh() ? mesh_contradiction(machine) : crossbar_contradiction(machine);
}

}  // namespace tpusim
