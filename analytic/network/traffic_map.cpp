#include "analytic/network/traffic_map.hpp"

#include <algorithm>
#include <array>

#include "analytic/network/link_loads.hpp"
#include "isa/base/real.hpp"

namespace tpusim {

TrafficMap::TrafficMap(const Machine& machine, const Pattern& pattern)
    : pattern_(pattern),
      links_(machine.tiles.planes.size() * machine.tiles.grid.tiles() * kTilePorts) {
    TileNetwork tiles = machine.tiles;
    if (pattern.at_cores) tiles.memories = tiles.cores;
    const std::vector<int> planes =
        pattern.writes ? tiles.planes_for(true) : planes_for_team(machine, pattern.team);
    planes_ = std::ssize(planes);
    only_on_write_planes_ =
        std::ranges::none_of(planes, [&](int plane) { return tiles.planes[plane].reads; });
    for (const int plane : planes) add_plane(tiles, plane);
    if (pattern.at_cores && pattern.writes) return;

    const TileNetwork::ByPosition along_x = tiles.round_trip_hops(TileAxis::x, pattern.writes);
    const TileNetwork::ByPosition along_y = tiles.round_trip_hops(TileAxis::y, pattern.writes);
    for (const Coord core : std::span(tiles.cores).first(pattern.cores)) {
        round_trip_hops_ = std::max(round_trip_hops_, along_x[core.x] + along_y[core.y]);
    }
}

std::size_t TrafficMap::busiest_link(double flits) const {
    return std::ranges::max(candidates_, {},
                            [&](std::size_t link) { return flits_on(link, flits); });
}

void TrafficMap::add_plane(const TileNetwork& tiles, int plane) {
    const auto [writes, count, team, at_cores] = pattern_;
    const LinkLoads::Tiles cores = std::span(tiles.cores).first(count);
    const double to_each = 1 / real(planes_ * std::ssize(tiles.memories));
    LinkLoads outward(tiles.grid, tiles.planes[plane]);
    LinkLoads back(tiles.grid, tiles.planes[plane]);
    if (at_cores && writes) {
        for (Count core = 0; core < count; ++core) {
            const LinkLoads::Tiles own = cores.subspan(core, 1);
            outward.add_unicasts(own, own, 1 / real(planes_));
            back.add_unicasts(own, own, 1 / real(planes_));
        }
    } else {
        outward.add_unicasts(cores, tiles.memories, to_each);
        if (team.size == 1) back.add_unicasts(tiles.memories, cores, to_each);
    }
    for (Count first = 0; team.size > 1 && first < count; ++first) {
        if (team.rank_of(first) != 0) continue;
        std::vector<Coord> members;
        for (Count rank = 0; rank < team.size && team.member(first, rank) < count; ++rank) {
            members.push_back(cores[team.member(first, rank)]);
        }
        back.add_multicasts(tiles.memories, members, to_each * real(std::ssize(members)));
    }

    const LinkLoads& data = writes ? outward : back;
    const std::vector<double> with_data = data.by_link();
    const std::vector<double> without = (writes ? back : outward).by_link();
    std::array<std::array<double, kTilePorts>, TileGrid::kLongestSide> by_line{};
    for (std::size_t each = 0; each < with_data.size(); ++each) {
        const std::size_t link = plane * with_data.size() + each;
        links_[link] = {with_data[each], without[each]};
        total_.with_data += with_data[each];
        total_.without += without[each];
        // Each packet that joins a link is a rival of each that goes straight on, and the reverse.
        const double joining = data.joining()[each];
        const double meetings = 2 * joining * (with_data[each] - joining);
        rivals_ += meetings / real(count);
        const auto port = static_cast<TilePort>(each % kTilePorts);
        if (meetings > 0 && joins_routers(port)) {
            const Coord tile = tiles.grid.tile(static_cast<int>(each / kTilePorts));
            double& in_line = by_line[along(other_axis(axis_of(port)), tile)][each % kTilePorts];
            meetings_in_line_ = std::max(meetings_in_line_, in_line += meetings);
        }
        if (port == TilePort::inject) most_sent_ = std::max(most_sent_, with_data[each]);
        most_on_link_ = std::max(most_on_link_, with_data[each]);
        consider_busiest(link);
    }
}

void TrafficMap::consider_busiest(std::size_t link) {
    // A packet with data is at least as long as one without.
    const auto covers = [&](std::size_t one, std::size_t other) {
        return links_[one].with_data >= links_[other].with_data &&
               flits_on(one, 1) >= flits_on(other, 1);
    };
    if (std::ranges::any_of(candidates_, [&](std::size_t known) { return covers(known, link); })) {
        return;
    }
    std::erase_if(candidates_, [&](std::size_t known) { return covers(link, known); });
    candidates_.push_back(link);
}

}  // namespace tpusim
