#include <fmt/format.h>

#include "hw/network/packet/router_plane.hpp"
#include "isa/base/text.hpp"

namespace tpusim {

std::string RouterPlane::stuck_on() const {
    constexpr std::size_t kMostNamed = 4;
    std::vector<std::string> holds;
    // A refusal is the cause of whatever else waits, so those come first.
    for (const Ring<Arrival>& arrivals : refused_) {
        if (arrivals.empty()) continue;
        const auto& [packet, tile] = arrivals.front();
        holds.push_back(fmt::format("tile {} has refused a packet from {}", to_string(tile),
                                    to_string(packet.source)));
    }
    for (int link = 0; link < std::ssize(links_); ++link) {
        const std::size_t waiting = links_[link].contenders.size();
        if (waiting == 0) continue;
        holds.push_back(fmt::format("{} waiting for link {}", waiting,
                                    link_name(shape_.grid.tile(link / kTilePorts), port_of(link))));
    }
    if (holds.size() > kMostNamed) {
        const std::size_t more = holds.size() - kMostNamed;
        holds.resize(kMostNamed);
        holds.push_back(fmt::format("and {} more", more));
    }
    return join(holds, "; ");
}

}  // namespace tpusim
