#include "hw/network/packet/packet_network.hpp"

#include <fmt/format.h>

#include "isa/base/random.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

/// `link_transfers` counts words, whatever the width of a flit, and one for a packet with no data.
Count words_in(Bytes data) { return ceil_div(data.count(), kWordBytes.count()); }
constexpr Count kControlWords = 1;

}  // namespace

PacketNetwork::PlanePorts::PlanePorts(PacketNetwork& network, int number)
    : routers(network.context_.calendar, RouterShape::of(network.context_.machine, number), *this),
      network_(network),
      number_(number) {
    if (network.context_.observer != nullptr) routers.report_bursts();
}

bool PacketNetwork::PlanePorts::accept(const TilePacket& packet, Coord /*tile*/, Cycles now) {
    network_.context_.figures.counters.link_transfers += routers.take_transfers();
    if (packet.message_class == MessageClass::request) {
        return network_.reach_target(packet.payload, now);
    }
    network_.reach_core(packet.payload, now);
    return true;
}

void PacketNetwork::PlanePorts::burst(const TilePacket& /*packet*/, const FlitBurst& burst) {
    const Context& context = network_.context_;
    if (context.observer == nullptr) return;
    const Cycles from = burst.start - context.origin;
    context.observer->tile_link({from, from + Cycles(burst.flits), number_, burst.tile, burst.port,
                                 network_.tiles_.flit * burst.flits});
}

PacketNetwork::PacketNetwork(Context& context, Responder& memory)
    : Module("packet_network", context.calendar),
      Network(context.machine.cluster_count(), memory),
      context_(context),
      tiles_(context.machine.tiles),
      memory_(memory),
      choices_{tiles_.planes_for(false), tiles_.planes_for(true)},
      sent_(tiles_.cores.size()) {
    for (int plane = 0; plane < std::ssize(tiles_.planes); ++plane) {
        planes_.emplace_back(*this, plane);
    }
}

void PacketNetwork::inject(Handle handle, Cycles now) {
    const Request& request = context_.requests[handle];
    const std::size_t kind = request.write ? 1 : 0;
    // A core takes its planes in turn. Its ties are hashed, so as not to keep step with that.
    const Count turn = request.core + sent_[request.core][kind]++;
    const std::uint64_t ties = mix_bits(turn);
    if (handle >= transits_.size()) transits_.resize(handle + 1);
    const std::vector<int>& planes = planes_of(request);
    transits_[handle] = {.plane = planes[turn % planes.size()],
                         .tie_backward = {(ties & 1U) != 0, (ties & 2U) != 0}};
    send_at(cycle_of(request.head), handle, now);
}

void PacketNetwork::response(Handle handle, Cycles now) {
    const Request& request = context_.requests[handle];
    transits_[handle].leg = MessageClass::response;
    // Data cuts through from a bank, but starts late enough not to overtake a slow one.
    const Cycles all_there = cycle_after(request.tail);
    const Cycles length(request.write ? 0 : flits_of(request, MessageClass::response));
    send_at(std::max(cycle_of(request.head), all_there - length), handle, now);
}

void PacketNetwork::send_at(Cycles start, Handle handle, Cycles now) {
    if (start > now) return post(start, handle);
    receive(handle, now);
}

void PacketNetwork::receive(Handle handle, Cycles now) {
    Transit& transit = transits_[handle];
    transit.could_leave = now + Cycles(flits_of(context_.requests[handle], transit.leg) - 1);
    if (transit.leg == MessageClass::request) return send_request(handle, now);
    send_response(handle, now);
}

void PacketNetwork::send_request(Handle handle, Cycles now) {
    const Request& request = context_.requests[handle];
    const Transit& transit = transits_[handle];
    planes_[transit.plane].routers.send(
        {.source = tiles_.cores[request.core],
         .destination = tile_of_target(request.target),
         .flits = flits_of(request, MessageClass::request),
         .transfers = request.write ? words_in(request.size) : kControlWords,
         .payload = handle,
         .message_class = MessageClass::request,
         .tie_backward = transit.tie_backward},
        now);
}

void PacketNetwork::send_response(Handle handle, Cycles now) {
    const Request& request = context_.requests[handle];
    Transit& transit = transits_[handle];
    RouterPlane& routers = planes_[transit.plane].routers;
    TilePacket packet{.source = tile_of_target(request.target),
                      .payload = handle,
                      .message_class = MessageClass::response};
    if (request.write || request.receivers == 1) {
        packet.destination = tiles_.cores[request.write ? request.core : request.first_receiver];
        packet.flits = flits_of(request, MessageClass::response);
        packet.transfers = request.write ? kControlWords : words_in(request.size);
        packet.tie_backward = transit.tie_backward;
        transit.arrivals_left = 1;
        return routers.send(packet, now);
    }
    packet.multicast = &tiles_of_receivers(request);
    const Bytes longest = tiles_.longest_multicast(context_.machine.noc.buffer_flits);
    for (Bytes begin; begin < request.size; begin += longest) {
        const Bytes end = std::min(begin + longest, request.size);
        packet.flits = tiles_.packet_flits(end - begin);
        packet.transfers = words_in(end) - words_in(begin);
        transit.arrivals_left += request.receivers;
        routers.send(packet, now);
    }
}

bool PacketNetwork::reach_target(Handle handle, Cycles now) {
    Request& request = context_.requests[handle];
    if (Transit& transit = transits_[handle]; !std::exchange(transit.offered, true)) {
        request.offered = now;
        request.delay.noc += (now - transit.could_leave).real();
    }
    request.head = request.tail = now.real();
    return memory_.request(handle, now);
}

void PacketNetwork::reach_core(Handle handle, Cycles now) {
    Transit& transit = transits_[handle];
    if (--transit.arrivals_left > 0) return;
    Request& request = context_.requests[handle];
    request.delay.noc += (now - transit.could_leave).real();
    request.head = request.tail = now.real();
    deliver(request.core, handle, now);
}

void PacketNetwork::retry(int target, Cycles now) {
    // The planes take turns to go first, or one could have all the room that is ever made.
    ++retries_;
    for (std::size_t each = 0; each < planes_.size(); ++each) {
        planes_[(retries_ + each) % planes_.size()].routers.resume(tile_of_target(target),
                                                                   MessageClass::request, now);
    }
}

std::string PacketNetwork::stuck_on() const {
    std::vector<std::string> holds;
    for (std::size_t plane = 0; plane < planes_.size(); ++plane) {
        if (const std::string held = planes_[plane].routers.stuck_on(); !held.empty()) {
            holds.push_back(fmt::format("on plane {} of the network, {}", plane, held));
        }
    }
    return join(holds, "\n  ");
}

Count PacketNetwork::flits_of(const Request& request, MessageClass leg) const {
    const bool has_data = request.write == (leg == MessageClass::request);
    return has_data ? tiles_.packet_flits(request.size) : TileNetwork::kControlFlits;
}

const std::vector<int>& PacketNetwork::planes_of(const Request& request) {
    if (request.receivers == 1) return choices_[request.write ? 1 : 0];
    const TeamShape shape{request.receivers, request.receiver_stride};
    const auto [planes, fresh] = team_planes_.try_emplace(shape);
    if (fresh) planes->second = planes_for_team(context_.machine, shape);
    return planes->second;
}

const TileSet& PacketNetwork::tiles_of_receivers(const Request& request) {
    const TeamShape shape{request.receivers, request.receiver_stride};
    const auto [team, fresh] = teams_.try_emplace({request.first_receiver, shape});
    for (int each = 0; fresh && each < request.receivers; ++each) {
        team->second.add(tiles_.cores[shape.member(request.first_receiver, each)]);
    }
    return team->second;
}

}  // namespace tpusim
