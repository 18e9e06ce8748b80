#include "hw/kohakutpu/interlink/unpacker.hpp"

#include <fmt/format.h>

namespace tpusim::interlink {

Unpacker::Unpacker(Fabric& fabric, Module& owner, const MemoryPorts& ports, MemoryInterface& memory,
                   DispatchLink& dispatch)
    : fabric_(fabric), owner_(owner), ports_(ports), memory_(memory), dispatch_(dispatch) {}

void Unpacker::clock(Tick& tick, Switch& source) {
    while (tick.reached(acknowledgements_.ready_at())) unacknowledged_ -= acknowledgements_.pop();
    if (!packet_) {
        packet_ = source.take_arrival(tick);
        beat_ = 0;
        if (packet_) tick.acted();
        return;
    }
    const Packet& packet = *packet_;
    const bool taken = packet.kind == PacketKind::flits   ? inject(packet, tick)
                       : packet.kind == PacketKind::write ? land(packet, tick)
                                                          : count_ring(packet, tick);
    if (!taken) return;
    tick.acted();
    source.arrival_beat_taken(tick.now);
    if (++beat_ == packet.beats()) packet_.reset();
}

bool Unpacker::inject(const Packet& packet, Tick& tick) {
    if (port_ != nullptr && port_->holds_injected()) {
        // A port that cannot send wakes the owner when it can.
        if (port_->can_send()) tick.acted();
        return false;
    }
    CarriedFlit carried = packet.flits[beat_];
    Flit& flit = carried.flit;
    if (flit.data != kNoHandle) flit.data = fabric_.words.add(carried.word);
    flit.tag = 0;
    if (flit.record != kNoHandle) {
        carried.header.far_sender = static_cast<Handle>(packet.source);
        flit.record = fabric_.headers.add(carried.header);
    } else {
        flit.record = static_cast<Handle>(packet.source);
    }
    port_ = &port_for(ports_, fabric_, flit.to);
    port_->inject(flit, tick.now);
    return true;
}

bool Unpacker::land(const Packet& packet, Tick& tick) {
    if (unacknowledged_ == kLandingWrites || !tick.reached(word_taken_at_)) return false;
    word_taken_at_ = kNever;
    if (fabric_.context.values) fabric_.context.memory.write(packet.address, packet.word);
    memory_.write(channel_, {local_address(packet.address), 1}, tick.now + 1_cy);
    return true;
}

bool Unpacker::count_ring(const Packet& packet, Tick& tick) {
    if (unacknowledged_ > 0) return false;
    dispatch_.ring(packet.source, tick.now + 1_cy);
    return true;
}

void Unpacker::write_granted(Cycles first_word) {
    ++unacknowledged_;
    word_taken_at_ = first_word;
    owner_.wake_at(first_word - 1_cy);
}

void Unpacker::write_acknowledged(Cycles at) {
    acknowledgements_.push(1, at + 1_cy);
    owner_.wake_at(at);
}

std::string Unpacker::stuck_on() const {
    if (!packet_) return {};
    return fmt::format("{} cannot pass on a packet from mesh {}", fabric_.name("interlink"),
                       packet_->source);
}

}  // namespace tpusim::interlink
