#include "hw/kohakutpu/interlink/adapter.hpp"

#include <utility>

namespace tpusim::interlink {

Adapter::Adapter(Fabric& fabric, const MemoryPorts& ports, MemoryInterface& memory,
                 DispatchLink& dispatch)
    : Module("interlink", fabric.context.calendar),
      fabric_(fabric),
      dispatch_(dispatch),
      mover_(fabric, *this, memory, dispatch),
      packer_(fabric, ports),
      unpacker_(fabric, *this, ports, memory, dispatch),
      switch_(fabric, *this) {
    // A mesh alone pays for no channel that it does not use.
    if (mesh_count(fabric.context.machine) == 1) return;
    mover_.attach();
    unpacker_.attach();
    for (const auto& port : ports) port->join_interlink(*this);
}

void Adapter::ring(Count mesh, Cycles at) {
    rung_mesh_ = mesh;
    ring_at_ = at;
    fabric_.show({.at = at, .kind = "ring"});
    wake_at(std::max(at - 1_cy, fabric_.context.calendar.now()));
}

Cycles Adapter::step(Cycles now) {
    if (std::exchange(queued_in_, now) != now) post(now, 0);
    return ran_in_ == now ? now + 1_cy : kNever;
}

void Adapter::receive(Handle /*message*/, Cycles now) {
    ran_in_ = now;
    Tick tick{now};
    mover_.clock(tick);
    // No cycle comes before a round's first, so a ring that opens one has not been seen ahead.
    if (ring_at_ == now && now == fabric_.context.origin) clock_links(now);
    if (const Cycles next = clock_links(now + 1_cy); next < kNever) tick.reached(next - 1_cy);
    wake_at(tick.next);
}

Cycles Adapter::clock_links(Cycles cycle) {
    Tick tick{cycle};
    follow(switch_.clock(tick), cycle);
    choose_packet(tick);
    packer_.clock(tick);
    unpacker_.clock(tick, switch_);
    return tick.next;
}

void Adapter::choose_packet(Tick& tick) {
    for (int turn = 0; turn < kPacketKinds; ++turn) {
        const auto kind =
            static_cast<PacketKind>((static_cast<int>(sending_) + turn) % kPacketKinds);
        if (!tick.reached(std::max(packet_at(kind), choose_at_))) continue;
        tick.acted();
        Packet packet = take_packet(kind);
        packet.source = fabric_.number;
        packet.ready = tick.now + 1_cy;
        switch_.send(std::move(packet));
        sending_ = kind;
        choose_at_ = kNever;
        return;
    }
}

Cycles Adapter::packet_at(PacketKind kind) const {
    switch (kind) {
        case PacketKind::write: return mover_.packet_at();
        case PacketKind::flits: return packer_.packet_at();
        case PacketKind::ring: break;
    }
    return ring_at_;
}

Packet Adapter::take_packet(PacketKind kind) {
    switch (kind) {
        case PacketKind::write: return mover_.take_packet();
        case PacketKind::flits: return packer_.take_packet();
        case PacketKind::ring: break;
    }
    ring_at_ = kNever;
    return {.kind = PacketKind::ring, .destination = rung_mesh_};
}

void Adapter::follow(const Switch::OwnProgress& progress, Cycles now) {
    if (progress.accepted && sending_ == PacketKind::write) mover_.accepted(now);
    if (progress.accepted && sending_ == PacketKind::flits) packer_.accepted(now);
    if (!progress.gone_at) return;
    choose_at_ = *progress.gone_at;
    if (sending_ == PacketKind::flits) packer_.gone(choose_at_);
    if (sending_ == PacketKind::ring) dispatch_.step_done(choose_at_);
}

Cycles Adapter::last_beat_at() const {
    return std::max(switch_.ends()[0].last_beat_at(), switch_.ends()[1].last_beat_at());
}

void Adapter::add_waits(std::vector<std::string>& waits) const {
    waits.push_back(packer_.stuck_on());
    waits.push_back(unpacker_.stuck_on());
    for (const Transceiver& end : switch_.ends()) waits.push_back(end.stuck_on());
}

void Adapter::collect(SettledFigures& settled) {
    mover_.collect();
    for (Transceiver& end : switch_.ends()) end.collect(settled);
}

}  // namespace tpusim::interlink
