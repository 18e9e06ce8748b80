#include "hw/standalone/replay/targets.hpp"

#include "hw/memory/dram/channel.hpp"

namespace tpusim {

TransferTargets::TransferTargets(ReplayFabric& fabric)
    : Module("transfer_targets", fabric.calendar),
      fabric_(fabric),
      tiles_(fabric.machine.tiles),
      next_address_(tiles_.memories.size()),
      by_tile_(tiles_.grid.tiles()),
      interfaces_(tiles_.planes.size() * tiles_.grid.tiles()) {
    for (const Coord tile : tiles_.memories) {
        by_tile_[tiles_.grid.index(tile)].channels.push_back(static_cast<int>(channels_.size()));
        channels_.push_back(make_dram_channel(fabric.machine, fabric.calendar, requests_,
                                              MemoryChannel::Bus::shared));
        channels_.back()->connect(*this);
    }
}

bool TransferTargets::accept(const TilePacket& packet, Coord tile, Cycles now) {
    Transaction& exchange = fabric_.exchanges[packet.payload];
    const int plane = exchange.line->plane;
    if (fabric_.planes[plane].queued_at(tile, MessageClass::response) >=
        tiles_.mover.response_queue) {
        interfaces_[interface_of(plane, tile)].refused = true;
        return false;
    }
    if (exchange.line->dram) return ask_dram(packet, tile, now);
    if (exchange.reads() && !read_l1(interface_of(plane, tile), exchange.size, now)) return false;
    if (exchange.pieces == 1 ||
        ++exchange.pieces_arrived[tiles_.grid.index(tile)] == exchange.pieces) {
        answer(packet.payload, tile, now);
    }
    return true;
}

/// False while the L1 is busy with the read before.
bool TransferTargets::read_l1(Handle interface, Bytes size, Cycles now) {
    double& free_at = interfaces_[interface].l1_free_at;
    if (cycle_of(free_at) > now) {
        post(cycle_of(free_at), interface);
        return false;
    }
    free_at = std::max(free_at, now.real()) + size.real() / tiles_.mover.read_bandwidth;
    return true;
}

bool TransferTargets::ask_dram(const TilePacket& packet, Coord tile, Cycles now) {
    const Machine::Gmem& gmem = fabric_.machine.gmem;
    const Transaction& exchange = fabric_.exchanges[packet.payload];
    TileChannels& here = by_tile_[tiles_.grid.index(tile)];
    const int channel = here.channels[here.taken % here.channels.size()];
    const Bytes size(round_up(exchange.size.count(), gmem.beat.count()));
    // A write's data cuts through to the channel, from the time when its first flit came.
    const Cycles head = now - Cycles(packet.flits - 1);
    const Handle request = requests_.add({.size = size,
                                          .write = !exchange.reads(),
                                          .target = channel,
                                          .local_address = next_address_[channel],
                                          .tag = packet.payload,
                                          .head = head.real(),
                                          .tail = now.real(),
                                          .offered = now});
    if (!channels_[channel]->request(request, now)) {
        requests_.release(request);
        return false;
    }
    ++here.taken;
    next_address_[channel] += size.count();
    if (next_address_[channel] >= gmem.size.count() / gmem.channels) next_address_[channel] = 0;
    return true;
}

void TransferTargets::response(Handle handle, Cycles now) {
    const Request request = requests_.take(handle);
    // A read's data cuts through too, but starts late enough not to overtake the channel.
    const Cycles length(response_flits(fabric_.exchanges[request.tag]) - 1);
    post(std::max({now, cycle_of(request.head), cycle_after(request.tail) - length}),
         static_cast<Handle>(interfaces_.size()) + request.tag);
}

void TransferTargets::answer(Handle handle, Coord tile, Cycles now) {
    const Transaction& exchange = fabric_.exchanges[handle];
    fabric_.planes[exchange.line->plane].send({.source = tile,
                                               .destination = exchange.source,
                                               .flits = response_flits(exchange),
                                               .payload = handle,
                                               .message_class = MessageClass::response,
                                               .tie_backward = exchange.tie_backward},
                                              now);
}

void TransferTargets::departs(const TilePacket& packet, Cycles at) {
    const Handle interface =
        interface_of(fabric_.exchanges[packet.payload].line->plane, packet.source);
    if (!interfaces_[interface].refused) return;
    interfaces_[interface].refused = false;
    post(at, interface);
}

/// A message is an interface that has room again, or past those an exchange whose DRAM is done.
void TransferTargets::receive(Handle message, Cycles now) {
    if (message >= interfaces_.size()) {
        const Handle exchange = message - static_cast<Handle>(interfaces_.size());
        return answer(exchange, fabric_.exchanges[exchange].line->peer.first, now);
    }
    const TileGrid& grid = tiles_.grid;
    const auto interface = static_cast<int>(message);
    fabric_.planes[interface / grid.tiles()].resume(grid.tile(interface % grid.tiles()),
                                                    MessageClass::request, now);
}

void TransferTargets::retry(int channel, Cycles now) {
    // The planes take turns to go first, or one could have all the room that is ever made.
    ++retries_;
    for (std::size_t each = 0; each < fabric_.planes.size(); ++each) {
        fabric_.planes[(retries_ + each) % fabric_.planes.size()].resume(
            tiles_.memories[channel], MessageClass::request, now);
    }
}

}  // namespace tpusim
