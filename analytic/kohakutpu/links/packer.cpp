#include "analytic/kohakutpu/links/packer.hpp"

#include <algorithm>

namespace tpusim::kohakutpu {
namespace {

/// From a packet's last flit at the port until its first beat is on the link.
constexpr double kPackerPath = 5;

Count bursts_of(const FarStream& stream) { return checked_round(stream.flits.bursts); }

}  // namespace

void Packer::queue(Unit& unit, const FlitStream& stream, double first_flit) {
    const FarEnd end = stream.far.value_or(FarEnd{});
    const Coord via = end.via.value_or(rates_->machine->layout.ports()[unit.route->port]);
    streams_.push_back(
        {&unit, stream, end, via, first_flit + rates_->transit(unit.route->cell, via)});
    ++unit.far_streams;
}

// The trips' streams are taken kind by kind, each in its share of the time.
void Packer::repeat(Unit& unit, double streams, double times, double cycles) {
    std::vector<FarStream> trip;
    double flits = 0;
    for (auto each = streams_.rbegin(); each != streams_.rend() && streams > 0.5; ++each) {
        if (each->sender != &unit) continue;
        trip.push_back(*each);
        streams -= real(each->copies);
        flits += each->flits.flits * real(each->copies);
    }
    double start = unit.clock;
    for (FarStream& stream : trip) {
        const double share = cycles * stream.flits.flits * real(stream.copies) / flits;
        stream.copies = checked_mul(stream.copies, checked_round(times));
        if (stream.copies == 0) continue;
        stream.period = share / real(stream.copies);
        stream.arrival = start + std::max(0.0, stream.period - stream.flits.sending);
        start += share;
        streams_.push_back(stream);
        ++unit.far_streams;
    }
}

void Packer::note_arriving_write(Coord port, double arrival, double taken, double flits) {
    while (stream() == nullptr && !arriving_.empty() && arriving_.front().taken < arrival)
        arriving_.pop_front();
    arriving_.push_back({port, arrival, taken, flits});
}

const FarStream* Packer::stream() const {
    return current_ < streams_.size() ? &streams_[current_] : nullptr;
}

Count Packer::bursts_left() const {
    return stream() != nullptr ? checked_mul(bursts_of(*stream()), stream()->copies) - bursts_ : 0;
}

Count Packer::flits_of_burst() const {
    const FarStream& sent = *stream();
    const double before = real(bursts_ % bursts_of(sent)) * sent.end.burst_flits;
    return checked_round(std::min(sent.end.burst_flits, sent.flits.flits - before));
}

double Packer::arrival_of(Count flit) const {
    const FarStream& sent = *stream();
    const FlitStream& flits = sent.flits;
    const Count copy = bursts_ / bursts_of(sent);
    const double part = real(bursts_ % bursts_of(sent)) / std::max(flits.bursts - 1, 1.0);
    const double last = sent.arrival + real(copy) * sent.period + flits.first_burst +
                        part * (flits.sending - flits.first_burst);
    return last - real(flits_of_burst() - 1 - flit) * flits.first_burst /
                      std::max(sent.end.burst_flits - 1, 1.0);
}

double Packer::next_time() const {
    if (packet_ || stream() == nullptr) return std::numeric_limits<double>::infinity();
    return std::max(free_, arrival_of(flits_));
}

// The router passes the two kinds of flit in turn, and one that the port refuses holds up both.
double Packer::behind_arriving_writes(Coord port, double start, double closed, double flits) {
    const double waiting = std::max(closed_ + 1, arrival_of(flits_));
    std::erase_if(arriving_,
                  [&](const ArrivingWrite& write) { return write.taken + write.flits <= waiting; });
    const auto write = std::ranges::find(arriving_, port, &ArrivingWrite::port);
    if (write == arriving_.end() || write->arrival > closed) return closed;
    closed = std::max(closed, std::max(start, write->taken) + flits - 1 + write->flits);
    arriving_.erase(write);
    return closed;
}

bool Packer::collect() {
    const double start = next_time();
    const bool first = bursts_ == 0 && flits_ == 0;
    if (first) began_ = start;
    const Count flits =
        std::min(flits_of_burst() - flits_, rates_->machine->interlink.packet_beats);
    closed_ = behind_arriving_writes(
        stream()->via, start, std::max(start + real(flits - 1), arrival_of(flits_ + flits - 1)),
        real(flits));
    flits_ += flits;
    const bool ends_burst = flits_ == flits_of_burst();
    packet_ = {stream(), flits, ends_burst, closed_ + kPackerPath};
    if (!ends_burst) return first;
    flits_ = 0;
    ++bursts_;
    if (bursts_left() > 0) return first;
    finish_stream();
    return true;
}

// The last flit left each router's queue when as many flits as the later queues hold were to go.
void Packer::finish_stream() {
    const FarStream& sent = *stream();
    const Layout& layout = rates_->machine->layout;
    Unit& unit = *sent.sender;
    const std::vector<Hop> route = route_between(unit.route->cell, sent.via, layout);
    const std::vector<Hop> signals = route_between(unit.route->cell, layout.dispatcher(), layout);
    const auto shared = std::ranges::mismatch(route, signals).in1 - route.begin();
    const double per_flit = (closed_ + 1 - began_) / (sent.flits.flits * real(sent.copies));
    const double per_router = rates_->router_flits * per_flit + rates_->hop;

    FlitProgress& progress = unit.progress;
    progress.released = std::max(progress.released, closed_ - real(std::ssize(route)) * per_router);
    // Unit::signalled() goes on from where the signals part from the way to the unit's own port.
    const double clear = closed_ - real(std::ssize(route) - shared) * per_router -
                         real(shared - unit.route->shared_with_signals) * rates_->hop;
    progress.signals_clear = std::max(progress.signals_clear, clear);
    if (sent.via == layout.ports()[unit.route->port])
        progress.entered = std::max(progress.entered, closed_);
    --unit.far_streams;
    ++current_;
    bursts_ = 0;
}

void Packer::release(double time) {
    if (packet_) free_ = time + real(packet_->flits - 1);
    packet_.reset();
}

void Packer::skip(Count bursts, double cycles) {
    bursts_ += bursts;
    closed_ += cycles;
    free_ += cycles;
    if (packet_) packet_->ready += cycles;
    for (ArrivingWrite& write : arriving_) {
        write.arrival += cycles;
        write.taken += cycles;
    }
}

}  // namespace tpusim::kohakutpu
