#include "hw/kohakutpu/interlink/switch.hpp"

#include <utility>

namespace tpusim::interlink {

Switch::Switch(Fabric& fabric, Module& owner)
    : fabric_(fabric), ends_{{{fabric, owner}, {fabric, owner}}} {}

void Switch::join(Switch& next) {
    ends_[up].connect(next.ends_[down]);
    next.ends_[down].connect(ends_[up]);
}

Switch::OwnProgress Switch::clock(Tick& tick) {
    OwnProgress progress;
    for (const Side side : {down, up}) {
        if (!ends_[side].connected()) continue;
        transmit(side, tick, progress);
        admit(side, ends_at_neighbour, tick, progress);
        admit(side, passes_on, tick, progress);
    }
    return progress;
}

void Switch::transmit(Side side, Tick& tick, OwnProgress& progress) {
    const std::optional<Transceiver::Sent> sent = ends_[side].transmit(tick);
    if (!sent) return;
    const Cycles gone_at = tick.now + Cycles(sent->beats + 1);
    if (last_was_own_[side][sent->pool]) {
        progress.gone_at = gone_at;
        return;
    }
    pass_on_at_[side] = gone_at;
    for (Cycles at = tick.now + 1_cy; at < gone_at; at += 1_cy) {
        ends_[opposite(side)].beat_leaves_queue(passes_on, at);
    }
}

void Switch::admit(Side side, CreditClass pool, Tick& tick, OwnProgress& progress) {
    Transceiver& out = ends_[side];
    Transceiver& in = ends_[opposite(side)];
    const Machine& machine = fabric_.context.machine;
    const auto side_of = [&](const Packet& packet) {
        return position_of(machine, packet.destination) > position_of(machine, fabric_.number)
                   ? up
                   : down;
    };
    const Packet* through = in.arrival(passes_on, tick);
    const bool passes =
        through != nullptr && out.class_of(*through) == pool && tick.reached(pass_on_at_[side]);
    const bool own =
        own_ && side_of(*own_) == side && out.class_of(*own_) == pool && tick.reached(own_->ready);
    if ((!passes && !own) || !out.takes(pool, tick)) return;
    tick.acted();
    bool& sends_own = last_was_own_[side][pool];
    sends_own = own && !(passes && sends_own);
    if (own_ && sends_own) {
        out.take(std::move(*own_), tick.now);
        own_.reset();
        progress.accepted = true;
    } else {
        out.take(in.take_arrival(passes_on), tick.now);
        pass_on_at_[side] = kNever;
    }
}

std::optional<Packet> Switch::take_arrival(Tick& tick) {
    for (const Side side : {opposite(arrival_side_), arrival_side_}) {
        if (ends_[side].arrival(ends_at_neighbour, tick) == nullptr) continue;
        arrival_side_ = side;
        return ends_[side].take_arrival(ends_at_neighbour);
    }
    return std::nullopt;
}

}  // namespace tpusim::interlink
