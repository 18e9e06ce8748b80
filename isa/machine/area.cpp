#include "isa/machine/area.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/machine/interlink.hpp"
#include "isa/machine/process.hpp"
#include "isa/program/instruction.hpp"
#include "isa/vector/instruction.hpp"

namespace tpusim {
namespace {

// At 7 nm, from the floor plan of the TPU v4i, so with their wiring and their ports.
constexpr double kFloorPlanMm2 = 400;
constexpr double kMacMm2 = 0.11 * kFloorPlanMm2 / (4 * 128 * 128);
constexpr double kSramByteMm2 = 0.28 * kFloorPlanMm2 / (128 << 20);

// For a byte's width: a flip-flop has 24 transistors a bit, and an input of a multiplexer 6.
constexpr double kRegisterTransistors = 8 * 24;
constexpr double kCrosspointTransistors = 8 * 6;

double sram_mm2(double bytes, const Machine& machine) {
    return bytes * kSramByteMm2 * process_scale(machine.process.node_nm).sram_area;
}

double multipliers_mm2(double count, NumberFormat format, const Machine& machine) {
    return count * kMacMm2 * relative_mac_cost(format) *
           process_scale(machine.process.node_nm).logic_area;
}

/// The formats share one datapath, which the most demanding of them sizes.
double array_mm2(const Machine& machine) {
    double most = 0;
    for (const NumberFormat format : machine.cluster.formats) {
        const double a_pass =
            machine.peak_macs_per_cycle(format) * static_cast<double>(machine.cluster.passes);
        most = std::max(most, multipliers_mm2(a_pass, format, machine));
    }
    return most;
}

/// Each level has a register for each cycle of a hop, and joins every input to every output.
double crossbar_mm2(const Machine& machine) {
    const Machine::Crossbar& crossbar = machine.crossbar;
    const auto groups = static_cast<double>(crossbar.groups);
    const double lower = static_cast<double>(crossbar.clusters) * crossbar.cluster_bandwidth;
    const double upper = groups * crossbar.group_bandwidth;
    constexpr double kDirections = 2;
    const double registers = (lower + upper) * machine.noc.hop_cycles.real();
    const double crosspoints = lower + upper * groups;
    return logic_mm2(
        kDirections * (registers * kRegisterTransistors + crosspoints * kCrosspointTransistors),
        machine.process.node_nm);
}

double routers_mm2(Count routers, Bytes flit, Count queues_a_port, const Machine& machine) {
    constexpr double kPorts = 5;
    const double width = static_cast<double>(routers) * kPorts * flit.real();
    const double transistors = width * (kRegisterTransistors + kPorts * kCrosspointTransistors);
    return logic_mm2(transistors, machine.process.node_nm) +
           sram_mm2(width * static_cast<double>(queues_a_port * machine.noc.buffer_flits), machine);
}

double network_mm2(const Machine& machine) {
    switch (machine.network_kind()) {
        case NetworkKind::crossbar: return crossbar_mm2(machine);
        case NetworkKind::flit_mesh: {
            const Count routers = Count{machine.layout.width() - 2} * (machine.layout.height() - 2);
            return routers_mm2(routers, kWordBytes, 1, machine);
        }
        case NetworkKind::packet: {
            // Requests and responses each have their own virtual channels.
            const TileNetwork& tiles = machine.tiles;
            return routers_mm2(tiles.grid.tiles() * std::ssize(tiles.planes), tiles.flit,
                               2 * tiles.virtual_channels, machine);
        }
    }
    unknown_kind();
}

}  // namespace

Bytes l1_capacity(const Machine& machine) {
    const Machine::Cluster& cluster = machine.cluster;
    if (!machine.core().banked_l1) return cluster.l1_size;
    constexpr Count kSides = 2;
    return machine.entry_bytes(machine.held_format(cluster.formats.front())) * kSides *
           cluster.l1_banks * cluster.l1_bank_entries;
}

Bytes accumulator_capacity(const Machine& machine) {
    return machine.subtile_bytes(NumberFormat::fp32) * machine.cluster.accumulator_subtiles;
}

Bytes vector_l1_capacity(const Machine& machine) { return kWordBytes * machine.vector.l1_words; }

std::vector<AreaPart> area_by_part(const Machine& machine) {
    const auto clusters = static_cast<double>(machine.cluster_count());
    const auto cores = static_cast<double>(machine.vector_core_count());
    const Bytes registers = 4_B * machine.vector.max_length * vec::kRegisters;
    const auto lanes = static_cast<double>(machine.vector.lanes);
    std::vector<AreaPart> parts = {
        {"arrays", clusters * array_mm2(machine)},
        {"vector_lanes", cores * multipliers_mm2(lanes, NumberFormat::fp32, machine)},
        {"l1", clusters * sram_mm2(l1_capacity(machine).real(), machine)},
        {"accumulator", clusters * sram_mm2(accumulator_capacity(machine).real(), machine)},
        {"vector_memory",
         cores * sram_mm2((vector_l1_capacity(machine) + registers).real(), machine)},
        {"shared_store", sram_mm2(machine.shared_store_size().real(), machine)},
        {"network", network_mm2(machine)},
        {"memory_interfaces", dram_interface_mm2(machine)}};
    double counted = 0;
    for (const AreaPart& part : parts) counted += part.mm2;
    const double share = machine.process.other_share;
    parts.push_back({"other", counted * share / (1 - share)});
    // Linked meshes share one die, and a run's figures cover them all.
    for (AreaPart& part : parts) part.mm2 *= static_cast<double>(interlink::mesh_count(machine));
    return parts;
}

double area_mm2(const Machine& machine) {
    double sum = 0;
    for (const AreaPart& part : area_by_part(machine)) sum += part.mm2;
    return sum;
}

}  // namespace tpusim
