#pragma once

#include <limits>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "hw/stats/observer.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim::trace {

/// A mesh's units, in the order that the simulator numbers them. Several meshes follow one another
/// along their chain.
std::vector<Coord> unit_cells(const Layout& layout);

/// One direction of anything that carries data.
struct Link {
    enum class Kind : std::uint8_t { mesh, cluster, group, slice, channel, tile, interlink, chip };
    static constexpr int kShared = -1;

    Kind kind = Kind::mesh;
    /// "E1.1 to R1.1", "group 3 read".
    std::string name;
    double bytes_per_cycle = 0;
    /// The one unit that it serves.
    int unit = kShared;
    /// A mesh link has the two ends, and any other the number and the direction.
    LinkEnd from;
    LinkEnd to;
    Count index = 0;
    bool write = false;
    /// A link of a packet network has these, and its plane as its number.
    Coord tile;
    TilePort port = TilePort::inject;
    /// The one of KohakuTPU's meshes that it is in, or leaves. An interlink's number is the other.
    Count mesh = 0;

    /// Whether it leads to another mesh or chip.
    [[nodiscard]] bool is_outer() const { return kind == Kind::interlink || kind == Kind::chip; }
};

/// Numbers a machine's links, L2 slices and DRAM channels.
class Links {
public:
    explicit Links(const Machine& machine);

    [[nodiscard]] const std::vector<Link>& all() const { return links_; }
    [[nodiscard]] int of(const FlitCrossing& flit) const {
        return first_of_mesh_.at(flit.mesh) + by_ends_[slot(flit.from, flit.to)];
    }
    [[nodiscard]] int of(const PacketCrossing& packet) const;
    [[nodiscard]] int of(const TileCrossing& crossing) const {
        return by_ends_[slot(crossing.plane, crossing.tile, crossing.port)];
    }
    [[nodiscard]] int of(const DramBurst& burst) const;
    [[nodiscard]] int of(const InterlinkCrossing& crossing) const {
        return interlinks_.at(crossing.from).at(crossing.to);
    }
    /// A link between chips, or all gmem's channels, which an exchange loads evenly.
    [[nodiscard]] std::span<const int> of(const ChipCrossing& crossing) const;

private:
    void add_meshes(const Machine& machine);
    void add_mesh(const Layout& layout);
    void add_crossbar(const Machine::Crossbar& crossbar);
    void add_tiles(const TileNetwork& tiles);
    void add_memories(const Machine& machine);
    void add_chip_links(const Machine& machine);
    /// Returns the number of the first.
    int add_bank(Link::Kind kind, std::string_view name, Count count, double bytes_per_cycle);
    [[nodiscard]] std::size_t slot(LinkEnd from, LinkEnd to) const;
    [[nodiscard]] std::size_t slot(int plane, Coord tile, TilePort port) const;

    std::vector<Link> links_;
    int width_;
    TileGrid grid_;
    std::vector<int> by_ends_;
    /// By CrossbarLevel.
    std::array<int, 3> first_of_level_{};
    int first_channel_ = 0;
    /// By mesh: how far its links lie after those of the first, which `by_ends_` numbers.
    std::array<int, interlink::kMostMeshes> first_of_mesh_{};
    std::array<std::array<int, interlink::kMostMeshes>, interlink::kMostMeshes> interlinks_{};
    /// The number of memory ports, after which a burst's source is the mover or another mesh.
    Count ports_ = std::numeric_limits<Count>::max();
    /// By ChipCrossing::resource.
    std::map<std::string, std::vector<int>, std::less<>> of_exchanges_;
};

/// "R1.2" is a router, and "E1.2" a unit or a port.
std::string end_name(LinkEnd end);

}  // namespace tpusim::trace
