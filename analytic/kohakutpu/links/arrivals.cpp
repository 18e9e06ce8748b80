#include "analytic/kohakutpu/links/arrivals.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/kohakutpu/handshakes.hpp"

namespace tpusim::kohakutpu {
namespace {

/// A packet's header takes a cycle of its own.
constexpr double kHeaderCycles = 1;
/// A lone word's way through the DRAM port's arbiter.
constexpr double kLandingCycles = 7;

/// The receiver's time for one burst.
double cycles_per_burst(const FlitStream& flits) {
    return flits.delivery ? flits.delivery->burst_cycles : flits.work / flits.bursts;
}

}  // namespace

Arrivals::Arrivals(Fabric& fabric, Packer& packer)
    : fabric_(&fabric),
      packer_(&packer),
      write_cycles_(
          Rates(*fabric.rates().machine).write_burst({.stride = kWordBytes.real()}).cycles),
      word_pace_(std::max(kLandingCycles, fabric.rates().on_dram_bus(1))),
      last_word_(-word_pace_) {}

void Arrivals::share_dram(const MoverWrites& writes) {
    if (writes.bursts > 0) own_moves_.push_back(writes);
}

double Arrivals::next_change(double time) const {
    const auto move = std::ranges::upper_bound(own_moves_, time, {}, &MoverWrites::end);
    if (move == own_moves_.end()) return std::numeric_limits<double>::infinity();
    return move->first > time ? move->first : move->end();
}

double Arrivals::behind_own_mover(double time) {
    while (!own_moves_.empty() && own_moves_.front().end() <= time) own_moves_.pop_front();
    if (own_moves_.empty() || time < own_moves_.front().first) return time;
    const MoverWrites& move = own_moves_.front();
    return time + std::max(0.0, move.held - std::fmod(time - move.first, move.period));
}

double Arrivals::land_word(double time) {
    double& oldest = acknowledged_[oldest_write_];
    oldest_write_ = (oldest_write_ + 1) % acknowledged_.size();
    last_word_ = behind_own_mover(std::max({time, last_word_ + word_pace_, oldest}));
    oldest = last_word_ + write_cycles_;
    free_ = last_word_ + 1 + kHeaderCycles;
    return last_word_;
}

double Arrivals::count_ring(Count from, double time) {
    time = std::max(time, std::ranges::max(acknowledged_));
    doorbells_[from].push_back(time);
    free_ = time + 1 + kHeaderCycles;
    return time;
}

double Arrivals::transit_to(Coord cell) const {
    const Rates& rates = fabric_->rates();
    return rates.transit(rates.machine->layout.dispatch_port(cell), cell);
}

double Arrivals::room_for(const FarStream& stream) const {
    const Rates& rates = fabric_->rates();
    const FlitStream& flits = stream.flits;
    const double queued = transit_to(stream.end.cell) / rates.hop * rates.router_flits +
                          (flits.delivery ? real(rates.machine->dispatch.receive_queue) : 0);
    return queued / stream.end.burst_flits * cycles_per_burst(flits) + flits.held;
}

double Arrivals::inject(const FlitPacket& packet, double time) {
    const FarStream& stream = *packet.stream;
    const int receiver = reading_order(stream.end.cell, fabric_->rates().machine->layout);
    time = std::max(time, receivers_done_[receiver] - room_for(stream));
    free_ = time + real(packet.flits) + kHeaderCycles;
    if (!packet.ends_burst) return time;
    const double first = time + transit_to(stream.end.cell);
    const Bursts burst{1, first, first + real(packet.flits - 1)};
    stream.flits.delivery ? hand_over(stream, burst) : write(stream, burst);
    return time;
}

void Arrivals::skip_bursts(const FarStream& stream, Count bursts, double time, double cycles) {
    const double first = time + transit_to(stream.end.cell);
    const Bursts skipped{real(bursts), first, first + cycles};
    stream.flits.delivery ? hand_over(stream, skipped) : write(stream, skipped);
}

void Arrivals::hand_over(const FarStream& stream, const Bursts& bursts) {
    const Delivery delivery = stream.flits.delivery.value_or(Delivery{});
    Unit& receiver = fabric_->unit(stream.end.cell);
    const double earlier = receiver.intake_done > 0 ? receiver.intake_done + kRetire : 0;
    double done = std::max(bursts.last + kRetire, earlier + bursts.count * delivery.burst_cycles);
    if (delivery.adds) {
        done = std::max(
            done, std::max(bursts.first, receiver.accumulator_free) + 2 * stream.flits.first_burst);
        receiver.array_free = receiver.accumulator_free = done;
    }
    receiver.intake_done = done - kRetire;
    receivers_done_[reading_order(stream.end.cell, fabric_->rates().machine->layout)] = done;
    if (!delivery.signals) return;
    const double first = done - (done - bursts.first) * (bursts.count - 1) / bursts.count;
    fabric_->signal(receiver,
                    {bursts.count, first + receiver.to_dispatcher, done + receiver.to_dispatcher});
}

// The bursts turn back into the port from its own router, and queue with those of its units.
void Arrivals::write(const FarStream& stream, const Bursts& bursts) {
    FlitStream flits = stream.flits;
    const double each = cycles_per_burst(flits);
    double& done =
        receivers_done_[reading_order(stream.end.cell, fabric_->rates().machine->layout)];
    if (bursts.count == 1) {
        packer_->note_arriving_write(stream.end.cell, bursts.first,
                                     std::max(bursts.first, done - flits.held + each),
                                     stream.end.burst_flits);
    }
    const double begin = bursts.first + flits.first_burst + kWriteQueue;
    done = std::max(std::max(done, begin) + bursts.count * each, bursts.last);

    flits.bursts = bursts.count;
    flits.flits = bursts.count * stream.end.burst_flits;
    flits.work = bursts.count * each;
    flits.sending = bursts.last - bursts.first;
    Unit& port = fabric_->unit(stream.end.cell);
    port.port->send(*port.route, port.progress, flits, false, bursts.first, begin);
    port.word_work += flits.work;
}

// While the queues on the way are still filling, words are sent faster than they land.
void Arrivals::skip(Count words, double cycles) {
    const double pace = std::max(word_pace_, write_cycles_ / real(interlink::kLandingWrites));
    cycles = std::max(cycles, real(words) * pace);
    free_ += cycles;
    last_word_ += cycles;
    for (double& time : acknowledged_) time += cycles;
}

}  // namespace tpusim::kohakutpu
