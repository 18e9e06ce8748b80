#include "isa/machine/consistency.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/chip_network.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim {
namespace {

using Finding = std::optional<Contradiction>;

bool is_power_of_two(Bytes size) {
    return std::has_single_bit(static_cast<std::uint64_t>(size.count()));
}

Finding in_order_contradiction(const Machine& machine) {
    const Machine::Cluster& cluster = machine.cluster;
    if (cluster.formats != std::vector{NumberFormat::mxfp7}) {
        return {{"cluster.formats",
                 "the memory ports of in-order cores deliver mxfp7 alone; use [mxfp7]"}};
    }
    if (cluster.subtile != 4) return {{"cluster.subtile", "an mxfp7 entry has 4 rows; use 4"}};
    if (cluster.entry_depth != 32) {
        return {{"cluster.entry_depth", "an mxfp7 block has 32 elements; use 32"}};
    }
    if (machine.step_macs() % cluster.macs_per_cycle != 0) {
        return {
            {"cluster.macs_per_cycle", "a step takes whole cycles; use 512, 256, 128 and so on"}};
    }
    if (!is_power_of_two(machine.port.path_width)) {
        return {{"port.path_width", "it carries whole words; use 32 B, 64 B, 128 B and so on"}};
    }
    if (machine.interlink.credits < machine.interlink.packet_beats) {
        return {{"interlink.credits",
                 "a packet starts only with credit for all its beats; use interlink.packet_beats "
                 "or more"}};
    }
    if (interlink::is_linked(machine) && machine.gmem.size > interlink::kMostGmem) {
        return {{"gmem.size", "bits 37:36 of an address name a linked mesh; use 64 GiB or less"}};
    }
    return std::nullopt;
}

Finding l2_contradiction(const Machine& machine) {
    const Machine::L2& l2 = machine.l2;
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
    return std::nullopt;
}

Finding interlocked_contradiction(const Machine& machine) {
    const Machine::Cluster& cluster = machine.cluster;
    if (std::count(cluster.formats.begin(), cluster.formats.end(), NumberFormat::mxfp7) > 0) {
        return {{"cluster.formats",
                 "interlocked cores have no quantiser; use another format, such as bf16"}};
    }
    if (cluster.subtile % 16 != 0 || cluster.entry_depth != cluster.subtile) {
        return {{cluster.subtile % 16 != 0 ? "cluster.subtile" : "cluster.entry_depth",
                 "in an interlocked core an entry and a sub-tile are the same square of whole "
                 "words; give cluster.subtile and cluster.entry_depth one multiple of 16"}};
    }
    for (const NumberFormat format : cluster.formats) {
        if (cluster.subtile % traits(format).block == 0) continue;
        return {{"cluster.subtile", fmt::format("{} has blocks of {}; use a multiple of that",
                                                name(format), traits(format).block)}};
    }
    const Bytes block = machine.request_block();
    if (machine.has_cache()) {
        if (Finding found = l2_contradiction(machine)) return found;
    } else if (!is_power_of_two(block) || block < machine.gmem.beat) {
        return {{"gmem.interleave", "use a power of two, at least gmem.beat"}};
    }
    if (cluster.bytes_in_flight < block) {
        return {
            {"cluster.bytes_in_flight",
             fmt::format("one request is up to {}; use {} or more",
                         machine.has_cache() ? "l2.line" : "gmem.interleave", binary_size(block))}};
    }
    return std::nullopt;
}

/// Each of these would let the routers deadlock.
Finding packet_network_contradiction(const Machine& machine) {
    if (machine.network_kind() != NetworkKind::packet) return std::nullopt;
    const TileNetwork& tiles = machine.tiles;
    if (tiles.virtual_channels < tiles.grid.least_virtual_channels()) {
        return {{"noc.virtual_channels", "a torus's rings can deadlock with one; use 2 or more"}};
    }
    if (tiles.response_channels < tiles.grid.least_virtual_channels()) {
        return {{"noc.response_channels", "a torus's rings can deadlock with one; use 2 or more"}};
    }
    if (machine.noc.buffer_flits <= tiles.header_flits) {
        return {{"noc.buffer_flits",
                 fmt::format("a multicast can deadlock unless a buffer holds its header and a flit "
                             "of data; use {} or more",
                             tiles.header_flits + 1)}};
    }
    return std::nullopt;
}

Finding vector_contradiction(const Machine& machine) {
    const Machine::Vector& vector = machine.vector;
    if (vector.max_length % 16 != 0) return {{"vector.max_length", "use whole chunks of 16"}};
    if (vector.lanes % 16 != 0) return {{"vector.lanes", "use whole chunks of 16"}};
    if (machine.core().streamed_instructions && vector.max_walk > 256) {
        return {{"vector.max_walk",
                 "the tags and burst lengths of in-order cores have 8 bits; use 256 or less"}};
    }
    return std::nullopt;
}

Finding dram_contradiction(const Machine& machine) {
    if (!is_power_of_two(machine.gmem.beat)) return {{"gmem.beat", "use a power of two"}};
    if (machine.gmem.model == GmemModel::ideal) return std::nullopt;
    if (!is_power_of_two(machine.dram.row) || machine.dram.row < machine.gmem.beat) {
        return {{"dram.row", "use a power of two, at least gmem.beat"}};
    }
    if (!is_power_of_two(machine.dram.burst) || machine.dram.burst > machine.dram.row) {
        return {{"dram.burst", "use a power of two, at most dram.row"}};
    }
    if (!is_power_of_two(machine.dram.interleave) || machine.dram.interleave < machine.dram.burst) {
        return {{"dram.interleave", "use a power of two, at least dram.burst"}};
    }
    if (machine.dram.low_watermark > machine.dram.high_watermark) {
        return {{"dram.low_watermark", "keep it at or under dram.high_watermark"}};
    }
    if (machine.dram.refresh * 2 > machine.dram.refresh_interval) {
        return {{"dram.refresh", "keep it under half of dram.refresh_interval"}};
    }
    return std::nullopt;
}

}  // namespace

std::optional<Contradiction> find_contradiction(const Machine& machine) {
    if (Finding found = dram_contradiction(machine)) return found;
    if (Finding found = chips_contradiction(machine)) return found;
    if (Finding found = vector_contradiction(machine)) return found;
    if (Finding found = packet_network_contradiction(machine)) return found;
    switch (machine.core_kind) {
        case CoreKind::in_order: return in_order_contradiction(machine);
        case CoreKind::interlocked: return interlocked_contradiction(machine);
    }
    unknown_kind();
}

std::optional<Contradiction> find_unsupported_mix(const Machine& machine) {
    switch (machine.core_kind) {
        case CoreKind::in_order:
            if (machine.noc.topology != Topology::mesh) {
                return {{"noc.topology",
                         fmt::format("in-order cores cannot run on a {}, as their handshakes are "
                                     "single flits on a mesh; use mesh, or start from a machine "
                                     "with interlocked cores, such as h200",
                                     name(machine.noc.topology))}};
            }
            if (machine.store_kind == StoreKind::staging) return std::nullopt;
            return {{"store.kind",
                     fmt::format("in-order cores cannot use '{}', as their memory ports lead to a "
                                 "staging store; use staging, with a staging.size of 0 for none",
                                 name(machine.store_kind))}};
        case CoreKind::interlocked:
            if (machine.store_kind != StoreKind::staging) return std::nullopt;
            return {{"store.kind",
                     "interlocked cores cannot use a staging store, which lies behind the memory "
                     "ports of in-order cores; use scratchpad, l2 or none"}};
    }
    unknown_kind();
}

}  // namespace tpusim
