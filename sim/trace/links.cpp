#include "sim/trace/links.hpp"

#include <fmt/format.h>

#include <span>
#include <utility>

#include "isa/machine/chip_network.hpp"
#include "isa/program/instruction.hpp"

namespace tpusim::trace {
namespace {

/// A cell holds a router and an endpoint, and each could lead to any of the nine cells about it.
constexpr int kSlotsOfCell = 2 * 9;

}  // namespace

std::vector<Coord> unit_cells(const Layout& layout) {
    std::vector<Coord> cells = layout.cells_of(Cell::cluster);
    for (const Coord cell : layout.cells_of(Cell::vector)) cells.push_back(cell);
    return cells;
}

std::string end_name(LinkEnd end) {
    return fmt::format("{}{}.{}", end.router ? 'R' : 'E', end.cell.x, end.cell.y);
}

Links::Links(const Machine& machine) : width_(machine.layout.width()), grid_(machine.tiles.grid) {
    switch (machine.network_kind()) {
        case NetworkKind::flit_mesh: add_meshes(machine); return;
        case NetworkKind::crossbar: add_crossbar(machine.crossbar); break;
        case NetworkKind::packet: add_tiles(machine.tiles); break;
    }
    add_memories(machine);
    add_chip_links(machine);
}

void Links::add_crossbar(const Machine::Crossbar& crossbar) {
    first_of_level_ = {
        add_bank(Link::Kind::cluster, "cluster", crossbar.clusters, crossbar.cluster_bandwidth),
        add_bank(Link::Kind::group, "group", crossbar.groups, crossbar.group_bandwidth)};
}

void Links::add_tiles(const TileNetwork& tiles) {
    std::vector<int> lone_core(grid_.tiles(), Link::kShared);
    for (int core = 0; core < std::ssize(tiles.cores); ++core) {
        lone_core[grid_.index(tiles.cores[core])] = core;
    }
    for (const Coord memory : tiles.memories) lone_core[grid_.index(memory)] = Link::kShared;
    by_ends_.resize(tiles.planes.size() * grid_.tiles() * kTilePorts);
    for (int plane = 0; plane < std::ssize(tiles.planes); ++plane) {
        const std::string prefix = tiles.planes.size() > 1 ? fmt::format("plane {} ", plane) : "";
        for (int each = 0; each < grid_.tiles() * kTilePorts; ++each) {
            const Coord tile = grid_.tile(each / kTilePorts);
            const auto port = static_cast<TilePort>(each % kTilePorts);
            if (!tiles.has_link(tiles.planes[plane], tile, port)) continue;
            by_ends_[slot(plane, tile, port)] = static_cast<int>(links_.size());
            links_.push_back(
                {.kind = Link::Kind::tile,
                 .name = prefix + link_name(tile, port),
                 .bytes_per_cycle = tiles.flit.real(),
                 .unit = joins_routers(port) ? Link::kShared : lone_core[grid_.index(tile)],
                 .index = plane,
                 .tile = tile,
                 .port = port});
        }
    }
}

void Links::add_memories(const Machine& machine) {
    first_of_level_[static_cast<std::size_t>(CrossbarLevel::slice)] = add_bank(
        Link::Kind::slice, machine.has_cache() ? "slice" : "bank", machine.store_banks(),
        machine.store_bandwidth() / static_cast<double>(std::max<Count>(1, machine.store_banks())));
    first_channel_ = add_bank(Link::Kind::channel, "gmem channel", machine.gmem.channels,
                              machine.gmem.bandwidth / static_cast<double>(machine.gmem.channels));
}

void Links::add_chip_links(const Machine& machine) {
    for (int link = first_channel_; link < std::ssize(links_); ++link)
        of_exchanges_[links_[link].write ? "gmem write" : "gmem read"].push_back(link);
    const ChipNetwork network(machine);
    for (const ChipPort& port : std::span(network.ports()).subspan(ChipNetwork::kFirstLink)) {
        of_exchanges_[port.name].push_back(static_cast<int>(links_.size()));
        links_.push_back(
            {.kind = Link::Kind::chip, .name = port.name, .bytes_per_cycle = port.bandwidth});
    }
}

std::span<const int> Links::of(const ChipCrossing& crossing) const {
    const auto found = of_exchanges_.find(crossing.resource);
    return found == of_exchanges_.end() ? std::span<const int>() : found->second;
}

int Links::of(const PacketCrossing& packet) const {
    return first_of_level_[static_cast<std::size_t>(packet.level)] +
           2 * static_cast<int>(packet.index) + (packet.toward_memory ? 1 : 0);
}

int Links::of(const DramBurst& burst) const {
    const Count source = std::min(burst.source, ports_);
    return first_of_mesh_.at(burst.mesh) + first_channel_ + 2 * static_cast<int>(source) +
           (burst.write ? 1 : 0);
}

void Links::add_meshes(const Machine& machine) {
    ports_ = std::ssize(machine.layout.ports());
    add_mesh(machine.layout);
    first_channel_ = add_bank(Link::Kind::channel, "gmem port", ports_ + 1, machine.gmem.bandwidth);
    for (Link& link : std::span(links_).last(2)) {
        link.name = link.write ? "gmem mover write" : "gmem mover read";
    }
    const std::vector<Link> of_one = std::exchange(links_, {});
    const std::vector<Count>& chain = machine.interlink.chain;
    int first_unit = 0;
    for (const Count mesh : chain) {
        first_of_mesh_.at(mesh) = static_cast<int>(links_.size());
        for (Link link : of_one) {
            link.name = interlink::name_on_mesh(machine, mesh, link.name);
            link.mesh = mesh;
            if (link.unit != Link::kShared) link.unit += first_unit;
            links_.push_back(std::move(link));
        }
        first_unit += static_cast<int>(unit_cells(machine.layout).size());
    }
    for (std::size_t i = 1; i < chain.size(); ++i) {
        Count from = chain[i - 1];
        Count to = chain[i];
        for (int way = 0; way < 2; ++way, std::swap(from, to)) {
            interlinks_.at(from).at(to) = static_cast<int>(links_.size());
            links_.push_back({.kind = Link::Kind::interlink,
                              .name = interlink::link_resource_name(from, to),
                              .bytes_per_cycle = kWordBytes.real(),
                              .index = to,
                              .mesh = from});
        }
    }
}

void Links::add_mesh(const Layout& layout) {
    by_ends_.resize(layout.width() * layout.height() * kSlotsOfCell);
    const auto connect = [&](LinkEnd from, LinkEnd to, int unit) {
        for (int way = 0; way < 2; ++way, std::swap(from, to)) {
            by_ends_[slot(from, to)] = static_cast<int>(links_.size());
            links_.push_back({Link::Kind::mesh, end_name(from) + " to " + end_name(to),
                              kWordBytes.real(), unit, from, to});
        }
    };
    const auto attach = [&](Coord cell, int unit) {
        connect({cell, false}, {layout.router_of(cell), true}, unit);
    };
    for (const Coord port : layout.ports()) attach(port, Link::kShared);
    int unit = 0;
    for (const Coord cell : unit_cells(layout)) attach(cell, unit++);
    for (int y = 1; y < layout.height() - 1; ++y) {
        for (int x = 1; x < layout.width() - 1; ++x) {
            if (x > 1) connect({{x - 1, y}, true}, {{x, y}, true}, Link::kShared);
            if (y > 1) connect({{x, y - 1}, true}, {{x, y}, true}, Link::kShared);
        }
    }
}

int Links::add_bank(Link::Kind kind, std::string_view name, Count count, double bytes_per_cycle) {
    const int first = static_cast<int>(links_.size());
    for (int index = 0; index < count; ++index) {
        for (const bool write : {false, true}) {
            links_.push_back(
                {.kind = kind,
                 .name = fmt::format("{} {} {}", name, index, write ? "write" : "read"),
                 .bytes_per_cycle = bytes_per_cycle,
                 .unit = kind == Link::Kind::cluster ? index : Link::kShared,
                 .index = index,
                 .write = write});
        }
    }
    return first;
}

std::size_t Links::slot(LinkEnd from, LinkEnd to) const {
    const int direction = (to.cell.y - from.cell.y + 1) * 3 + to.cell.x - from.cell.x + 1;
    return (from.cell.y * width_ + from.cell.x) * kSlotsOfCell + 2 * direction +
           (from.router ? 1 : 0);
}

std::size_t Links::slot(int plane, Coord tile, TilePort port) const {
    return (plane * grid_.tiles() + grid_.index(tile)) * kTilePorts + static_cast<int>(port);
}

}  // namespace tpusim::trace
