#include "hw/kohakutpu/interlink/transceiver.hpp"

#include <fmt/format.h>

#include <utility>

namespace tpusim::interlink {
namespace {

/// From the choice of a packet or a credit until its first beat is on the link.
constexpr Cycles kLaunchCycles{2};
/// The far end's input register.
constexpr Cycles kCaptureCycles{1};
/// A credit packet counts in 8 bits.
constexpr Count kMostReturned = 255;

std::string_view wire_name(PacketKind kind) {
    return std::array{"link_write", "link_flits", "link_ring"}.at(static_cast<std::size_t>(kind));
}

}  // namespace

Transceiver::Transceiver(Fabric& fabric, Module& owner)
    : fabric_(fabric), owner_(owner), delay_(fabric.context.machine.interlink.delay) {
    for (ClassState& pool : pools_) pool.credits = fabric.context.machine.interlink.credits;
}

void Transceiver::take(Packet packet, Cycles now) {
    packet.ready = now + 1_cy;
    const CreditClass pool = class_of(packet);
    pools_[pool].waiting = std::move(packet);
}

std::optional<Transceiver::Sent> Transceiver::transmit(Tick& tick) {
    if (stalled_since_ != kNever) {
        counted_.interlink_stall_cycles += tick.now - std::exchange(stalled_since_, kNever);
    }
    if (!tick.reached(idle_at_)) return std::nullopt;
    bool holds_packet = false;
    std::optional<CreditClass> chosen;
    for (const CreditClass each : {passes_on, ends_at_neighbour}) {
        ClassState& pool = pools_[each];
        while (tick.reached(pool.returning.ready_at())) pool.credits += pool.returning.pop();
        while (tick.reached(pool.leaving.ready_at())) pool.owed += pool.leaving.pop();
        if (!pool.waiting || !tick.reached(pool.waiting->ready)) continue;
        holds_packet = true;
        if (pool.waiting->beats() <= pool.credits) chosen = each;
    }
    if (holds_packet && !chosen) stalled_since_ = tick.now;
    if (const std::optional<CreditClass> due = credit_due(holds_packet)) {
        tick.acted();
        return_credit(*due, tick.now);
        return std::nullopt;
    }
    if (!chosen) return std::nullopt;
    tick.acted();
    return start(*chosen, tick.now);
}

std::optional<CreditClass> Transceiver::credit_due(bool holds_packet) const {
    for (const Count least : {kCreditBatch, holds_packet ? kCreditBatch : 1}) {
        for (const CreditClass each : {ends_at_neighbour, passes_on}) {
            if (pools_[each].owed >= least) return each;
        }
    }
    return std::nullopt;
}

void Transceiver::return_credit(CreditClass pool, Cycles now) {
    const Count returned = std::min(pools_[pool].owed, kMostReturned);
    pools_[pool].owed -= returned;
    last_beat_at_ = idle_at_ = now + kLaunchCycles;
    ++counted_.interlink_credit_packets;
    const Cycles counted = last_beat_at_ + delay_ + kCaptureCycles + 1_cy;
    far_end_->pools_[pool].returning.push(returned, counted);
    far_end_->owner_.wake_at(counted - 1_cy);
    show({.at = last_beat_at_,
          .kind = "link_credit",
          .source = fabric_.number,
          .destination = far_end_->fabric_.number,
          .credit_class = pool,
          .credits = returned});
}

Transceiver::Sent Transceiver::start(CreditClass pool, Cycles now) {
    ClassState& state = pools_[pool];
    Packet packet = std::exchange(state.waiting, std::nullopt).value_or(Packet{});
    const Count beats = packet.beats();
    const Cycles first_beat = now + kLaunchCycles;
    state.credits -= beats;
    last_beat_at_ = state.free_at = idle_at_ = now + Cycles(beats + 1);
    busy_ += Cycles(beats) + kLaunchCycles;
    Counters& counters = fabric_.context.figures.counters;
    ++counters.interlink_packets;
    counters.interlink_beats += beats;
    show({.at = first_beat,
          .kind = wire_name(packet.kind),
          .source = packet.source,
          .destination = packet.destination,
          .beats = beats,
          .address = packet.kind == PacketKind::write ? packet.address : -1});
    packet.ready = first_beat + delay_ + kCaptureCycles + kQueueCycles;
    far_end_->owner_.wake_at(packet.ready - 1_cy);
    far_end_->pools_[pool].arrived.push_back(std::move(packet));
    return {pool, beats};
}

const Packet* Transceiver::arrival(CreditClass pool, Tick& tick) const {
    const std::deque<Packet>& arrived = pools_[pool].arrived;
    return !arrived.empty() && tick.reached(arrived.front().ready) ? &arrived.front() : nullptr;
}

Packet Transceiver::take_arrival(CreditClass pool) {
    Packet packet = std::move(pools_[pool].arrived.front());
    pools_[pool].arrived.pop_front();
    return packet;
}

void Transceiver::show(InterlinkCrossing crossing) const {
    const Context& context = fabric_.context;
    if (context.observer == nullptr) return;
    crossing.at -= context.origin;
    crossing.from = fabric_.number;
    crossing.to = far_end_->fabric_.number;
    context.observer->interlink(crossing);
}

std::string Transceiver::stuck_on() const {
    for (const ClassState& pool : pools_) {
        if (!pool.waiting) continue;
        return fmt::format("{} holds a packet of {} beats for mesh {}, and has credit for {}",
                           link_resource_name(fabric_.number, far_end_->fabric_.number),
                           pool.waiting->beats(), pool.waiting->destination, pool.credits);
    }
    return {};
}

void Transceiver::collect(SettledFigures& settled) {
    settled.add(std::exchange(counted_, {}));
    if (busy_ == 0_cy) return;
    fabric_.context.figures.resources.push_back(
        {link_resource_name(fabric_.number, far_end_->fabric_.number), std::exchange(busy_, {})});
}

}  // namespace tpusim::interlink
