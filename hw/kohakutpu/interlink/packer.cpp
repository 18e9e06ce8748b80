#include "hw/kohakutpu/interlink/packer.hpp"

#include <fmt/format.h>

#include <utility>

#include "isa/base/text.hpp"

namespace tpusim::interlink {

void Packer::clock(Tick& tick) {
    for (std::size_t turn = 0; turn < ports_.size(); ++turn) {
        const std::size_t index = (favoured_ + turn) % ports_.size();
        MemoryPort& port = *ports_[index];
        if (!tick.reached(port.offered_at())) continue;
        // The port whose turn it is keeps it, even with a flit that must wait.
        const Flit offered = port.offered();
        if (!tick.reached(free_at_) || !continues_packet(offered)) return;
        tick.acted();
        favoured_ = index + 1;
        return take(port, offered, tick.now);
    }
}

bool Packer::continues_packet(const Flit& offered) const {
    if (packet_.flits.empty()) return true;
    const RemoteFlit& remote = fabric_.remote_flits[offered.record];
    return offered.from == sender_ && remote.mesh == packet_.destination &&
           remote.flit.to == packet_.flits.front().flit.to;
}

void Packer::take(MemoryPort& port, const Flit& offered, Cycles now) {
    port.take_offered(now);
    const RemoteFlit remote = fabric_.remote_flits.take(offered.record);
    if (packet_.flits.empty()) {
        packet_ = {.kind = PacketKind::flits, .destination = remote.mesh};
        sender_ = offered.from;
        first_flit_at_ = now;
    }
    CarriedFlit& carried = packet_.flits.emplace_back(CarriedFlit{remote.flit});
    carried.flit.from = sender_;
    if (remote.flit.record != kNoHandle) carried.header = fabric_.headers.take(remote.flit.record);
    if (remote.flit.data != kNoHandle) carried.word = fabric_.words.take(remote.flit.data);
    if (!remote.flit.last && packet_.beats() < fabric_.context.machine.interlink.packet_beats) {
        return;
    }
    closed_at_ = now + 1_cy;
    free_at_ = kNever;
}

Packet Packer::take_packet() {
    closed_at_ = kNever;
    return std::exchange(packet_, {});
}

void Packer::accepted(Cycles now) const {
    if (now >= first_flit_at_ + kQueueCycles) return;
    const Count beats = fabric_.context.machine.interlink.packet_beats;
    fabric_.context.fault(
        "fault", now,
        fmt::format("the last packet of a burst from {} is a single flit, which the packer sends "
                    "before its queue shows it, so wrong data arrives; to another mesh, send no "
                    "multiple of {} words at once",
                    fabric_.name(to_string(fabric_.mesh.cell(sender_))), beats));
}

std::string Packer::stuck_on() const {
    for (const auto& port : ports_) {
        if (port->offered_at() == kNever || continues_packet(port->offered())) continue;
        return fmt::format(
            "{} waits for the rest of a burst from {} behind a flit from {}; units that send to "
            "other meshes must take turns, so await one before kicking the next",
            fabric_.name("packer"), to_string(fabric_.mesh.cell(sender_)),
            to_string(fabric_.mesh.cell(port->offered().from)));
    }
    return {};
}

}  // namespace tpusim::interlink
