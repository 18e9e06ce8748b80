#include "analytic/kohakutpu/links/packet_order.hpp"

#include <algorithm>

#include "analytic/counts/interlink_traffic.hpp"

namespace tpusim::kohakutpu {
namespace {

// Register stages, counted in the traces.
/// From a ring's start to the link.
constexpr double kRingPath = 4;
/// From a beat on a link until the far mesh can take it, and until it is on the next link.
constexpr double kArrivalPath = 6;
constexpr double kPassingPath = 7;
/// From a beat's leaving its queue until the credit is on the link, and until it can be used.
constexpr double kCreditSent = 2;
constexpr double kCreditUsed = 3;
/// A credit takes two cycles, so a packet that finds them going waits one on average.
constexpr double kBehindCredit = 1;

/// The senders' rates are measured over the second so many packets.
constexpr Count kWarmPackets = 512;
constexpr Count kMeasuredPackets = 2048;

std::size_t direction_to(Count from, Count to) { return to > from ? 0 : 1; }

}  // namespace

double PacketOrder::Channel::credited(Count beats) const {
    Count missing = beats - credits;
    if (missing <= 0) return 0;
    for (const Return& back : returns) {
        missing -= back.beats;
        // Beats leave a queue one a cycle.
        if (missing <= 0) return back.time + real(back.beats + missing - 1);
    }
    return kNever;
}

void PacketOrder::Channel::spend(Count beats) {
    for (credits -= beats; credits < 0; returns.pop_front()) credits += returns.front().beats;
}

PacketOrder::End::End(Fabric& fabric, Count credits)
    : packer(fabric.rates()), arrivals(fabric, packer) {
    for (Link& link : out) link.ending.credits = link.passing.credits = credits;
}

PacketOrder::PacketOrder(std::span<Fabric* const> fabrics)
    : machine_(fabrics.front()->rates().machine) {
    for (Fabric* fabric : fabrics) ends_.emplace_back(*fabric, machine_->interlink.credits);
}

void PacketOrder::move(Count from, Count to, MoverClock mover) {
    End& end = ends_[from];
    end.step = Packet{Kind::word, from, to, 1, mover.ready()};
    end.mover = std::move(mover);
    end.done.reset();
    settling_ = 0;
}

void PacketOrder::ring(Count from, Count to, double start) {
    ends_[from].step = Packet{Kind::ring, from, to, 1, start + kRingPath};
    ends_[from].done.reset();
    settling_ = 0;
}

const PacketOrder::Link* PacketOrder::link_into(Count mesh, std::size_t direction) const {
    const Count sender = direction == 0 ? mesh - 1 : mesh + 1;
    return sender >= 0 && sender < std::ssize(ends_) ? &ends_[sender].out[direction] : nullptr;
}

PacketOrder::Link& PacketOrder::link_into(Count mesh, std::size_t direction) {
    return ends_[direction == 0 ? mesh - 1 : mesh + 1].out[direction];
}

// The last winner keeps priority, but only the mover is ready again at once, within a run.
std::optional<PacketOrder::Packet> PacketOrder::own_packet(Count mesh) const {
    const End& end = ends_[mesh];
    std::optional<Packet> packet = end.step;
    if (const std::optional<FlitPacket>& flits = end.packer.packet();
        flits && !(end.mover && end.mover->is_within_run()) &&
        (!packet || flits->ready < packet->ready)) {
        const Count to = interlink::position_of(*machine_, flits->stream->end.mesh);
        packet = Packet{Kind::flits, mesh, to, flits->flits, flits->ready, *flits};
    }
    if (packet) packet->ready = std::max(packet->ready, end.own_free);
    return packet;
}

double PacketOrder::start_on_link(Count mesh, const Packet& packet) const {
    const Link& link = ends_[mesh].out[direction_to(mesh, packet.to)];
    const Channel& channel = std::abs(packet.to - mesh) == 1 ? link.ending : link.passing;
    return std::max({packet.ready, link.free, channel.credited(packet.beats)});
}

PacketOrder::Turn PacketOrder::next_turn() const {
    Turn first;
    double waiting_since = kNever;
    // Of two that want one thing, the one that has waited longer did not have it last.
    const auto offer = [&](const Turn& turn, double since) {
        if (turn.time > first.time || (turn.time == first.time && since >= waiting_since)) return;
        first = turn;
        waiting_since = since;
    };
    for (Count mesh = 0; mesh < std::ssize(ends_); ++mesh) {
        const End& end = ends_[mesh];
        offer({end.packer.next_time(), Action::collect, mesh}, 0);
        if (const std::optional<Packet> own = own_packet(mesh))
            offer({start_on_link(mesh, *own), Action::send, mesh}, own->ready);
        for (std::size_t direction = 0; direction < kDirections; ++direction) {
            const Link* link = link_into(mesh, direction);
            if (link == nullptr) continue;
            if (!link->passing.queue.empty()) {
                const Packet& passing = link->passing.queue.front();
                offer({start_on_link(mesh, passing), Action::pass_on, mesh, direction},
                      passing.ready);
            }
            if (link->ending.queue.empty()) continue;
            offer({std::max(link->ending.queue.front().ready, end.arrivals.free()), Action::take,
                   mesh, direction},
                  direction == end.last_side ? 1 : 0);
        }
    }
    return first;
}

/// Returns when its first beat is on the link.
double PacketOrder::put_on_link(Count mesh, Packet packet, double time) {
    Link& link = ends_[mesh].out[direction_to(mesh, packet.to)];
    const bool ends = std::abs(packet.to - mesh) == 1;
    if (time > link.credits_from && time < link.credits_until) time += kBehindCredit;
    link.free = time + real(packet.beats + kPacketOverhead);
    packet.ready = time + machine_->interlink.delay.real() + (ends ? kArrivalPath : kPassingPath);
    Channel& channel = ends ? link.ending : link.passing;
    channel.spend(packet.beats);
    channel.queue.push_back(packet);
    return time;
}

/// The first beat of the channel's oldest packet has left its queue at `left`.
void PacketOrder::return_credits(Count mesh, std::size_t direction, Channel& channel, double left) {
    const Count beats = channel.queue.front().beats;
    channel.queue.pop_front();
    channel.returns.push_back({left + kCreditUsed + machine_->interlink.delay.real(), beats});
    if (!channel.queue.empty()) {
        double& ready = channel.queue.front().ready;
        ready = std::max(ready, left + real(beats + 1));
    }
    Link& back = ends_[mesh].out[1 - direction];
    back.credits_from = left + kCreditSent - 1;
    back.credits_until = left + kCreditSent + real(beats + 1);
}

void PacketOrder::send_own(Count mesh, double time) {
    End& end = ends_[mesh];
    const Packet packet = own_packet(mesh).value_or(Packet{});
    time = put_on_link(mesh, packet, time);
    end.own_free = time + real(packet.beats + kPacketOverhead);
    ++settling_;
    if (packet.kind == Kind::flits) return end.packer.release(time);
    if (end.mover && end.step) {
        end.mover->send(time);
        end.step->ready = end.mover->ready();
        if (end.mover->words_left() > 0) return;
        end.reads = end.mover->reads();
    }
    end.done = time + (packet.kind == Kind::word ? 1 : 0);
    end.mover.reset();
    end.step.reset();
    settling_ = 0;
}

void PacketOrder::take(Count mesh, std::size_t direction, double time) {
    End& end = ends_[mesh];
    Channel& channel = link_into(mesh, direction).ending;
    const Packet& packet = channel.queue.front();
    switch (packet.kind) {
        case Kind::word: time = end.arrivals.land_word(time); break;
        case Kind::flits: time = end.arrivals.inject(packet.flits, time); break;
        case Kind::ring: time = end.arrivals.count_ring(packet.from, time); break;
    }
    end.last_side = direction;
    return_credits(mesh, direction, channel, time);
}

void PacketOrder::advance(double quiet_until) {
    const auto [time, action, mesh, direction] = next_turn();
    switch (action) {
        case Action::collect:
            if (ends_[mesh].packer.collect()) settling_ = 0;
            return;
        case Action::pass_on: {
            Channel& channel = link_into(mesh, direction).passing;
            return_credits(mesh, direction, channel,
                           put_on_link(mesh, channel.queue.front(), time));
            return;
        }
        case Action::take: return take(mesh, direction, time);
        case Action::send: send_own(mesh, time); break;
    }
    if (settling_ == kWarmPackets + kMeasuredPackets) {
        multiply_out(time, quiet_until);
        settling_ = 0;
    }
    if (settling_ != kWarmPackets) return;
    measured_from_ = time;
    for (End& end : ends_) {
        end.words_before = end.mover ? end.mover->words_written() : 0;
        end.bursts_before = end.packer.bursts_taken();
    }
}

// The skip ends before any sender does, or starts. What is on its way stays as it is.
void PacketOrder::multiply_out(double now, double quiet_until) {
    const double measured = now - measured_from_;
    for (const End& end : ends_)
        quiet_until = std::min(quiet_until, end.arrivals.next_change(measured_from_));
    double times = (quiet_until - now) / measured;
    const auto limit_by = [&](Count sent, Count spare, double next) {
        times = std::min(times, sent > 0 ? real(spare) / real(sent) : (next - now) / measured);
    };
    const auto words_sent = [](const End& end) {
        return end.mover ? end.mover->words_written() - end.words_before : 0;
    };
    const auto bursts_sent = [](const End& end) {
        return end.packer.bursts_taken() - end.bursts_before;
    };
    for (const End& end : ends_) {
        const Count spare = end.mover ? end.mover->words_left() - end.mover->words_in_flight() : 0;
        limit_by(words_sent(end), spare, end.step ? end.step->ready : kNever);
        limit_by(bursts_sent(end), end.packer.bursts_left() - 2, end.packer.next_time());
    }
    if (times < 1 || times == kNever) return;
    const double cycles = times * measured;
    const auto in_skip = [&](Count sent) { return static_cast<Count>(real(sent) * times); };

    std::vector<Count> landing(ends_.size());
    for (End& end : ends_) {
        if (const Count words = in_skip(words_sent(end)); words > 0 && end.mover && end.step) {
            end.mover->skip(words, cycles);
            end.step->ready = end.mover->ready();
            landing[end.step->to] += words;
        }
        if (const Count bursts = in_skip(bursts_sent(end)); bursts > 0) {
            const FarStream& stream = *end.packer.stream();
            ends_[interlink::position_of(*machine_, stream.end.mesh)].arrivals.skip_bursts(
                stream, bursts, now, cycles);
            end.packer.skip(bursts, cycles);
        }
    }
    for (std::size_t mesh = 0; mesh < ends_.size(); ++mesh)
        ends_[mesh].arrivals.skip(landing[mesh], cycles);
    shift_links(cycles);
}

void PacketOrder::shift_links(double cycles) {
    for (End& end : ends_) {
        end.own_free += cycles;
        for (Link& link : end.out) {
            for (double* time : {&link.free, &link.credits_from, &link.credits_until})
                *time += cycles;
            for (Channel* channel : {&link.ending, &link.passing}) {
                for (Channel::Return& back : channel->returns) back.time += cycles;
                for (Packet& packet : channel->queue) packet.ready += cycles;
            }
        }
    }
}

}  // namespace tpusim::kohakutpu
