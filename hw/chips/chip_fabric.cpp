#include "hw/chips/chip_fabric.hpp"

#include <algorithm>

namespace tpusim {
namespace {

bool uses_switch(const ChipMessage& message) {
    return message.kind == ChipMessage::Kind::multicast ||
           message.kind == ChipMessage::Kind::reduce;
}

}  // namespace

ChipFabric::ChipFabric(const ExchangePlan& plan, Client& client, ExchangeTally& tally,
                       const ExchangeValues* values, Observer* observer)
    : plan_(plan),
      client_(client),
      tally_(tally),
      values_(values),
      observer_(observer),
      ports_(tally.busy.size()) {}

void ChipFabric::resume_at(Count chip, Count number, double time) {
    events_.push({.time = time, .number = number, .chip = chip});
}

void ChipFabric::start(ChipMessage message, double now) {
    Port& port = ports_[plan_.place_of(message.source, message.route.front().port)];
    Event first{.time = std::max(now, port.left_at),
                .number = message.number,
                .step = Step::leave,
                .chip = message.source};
    first.message = messages_.add(std::move(message));
    if (first.message >= behind_.size()) behind_.resize(first.message + 1);
    behind_[first.message] = kNoHandle;
    const Handle ahead = std::exchange(port.last_waiting, first.message);
    if (ahead == kNoHandle) return events_.push(first);
    behind_[ahead] = first.message;
}

void ChipFabric::serve_next() {
    const Event event = events_.top();
    events_.pop();
    switch (event.step) {
        case Step::resume: return client_.resume(event.chip, event.time);
        case Step::leave: return leave(event);
        case Step::cross: return cross(event);
        case Step::land: return land(event);
    }
}

ChipFabric::Service ChipFabric::hold(ChipHop at, double now, Bytes size, double pace) {
    const std::size_t place = plan_.place_of(at.chip, at.port);
    const double from = std::max(now, ports_[place].free_at);
    tally_.busy[place] += size.real() * pace;
    ports_[place].free_at = from + size.real() * pace;
    return {from, ports_[place].free_at};
}

ChipFabric::Service ChipFabric::carry(ChipHop at, const ChipMessage& message, double now,
                                      Bytes size) {
    const Service service =
        hold(at, now, size, uses_switch(message) ? plan_.switch_pace() : plan_.pace(at.port));
    tally_.bytes[at.port] += size.count();
    if (at.port >= ChipNetwork::kFirstLink)
        show(at.chip, plan_.network().ports()[at.port].name, message, service, size);
    return service;
}

void ChipFabric::show(Count chip, std::string_view resource, const ChipMessage& message,
                      Service service, Bytes size) const {
    if (observer_ == nullptr || chip % plan_.period() != plan_.runners().front()) return;
    observer_->chip_link({Cycles(checked_round(service.from)), Cycles(checked_round(service.to)),
                          resource, message.instruction, size});
}

// A piece streams from memory to its link, so it has left when the slowest of them is done.
void ChipFabric::leave(const Event& event) {
    ChipMessage& message = messages_[event.message];
    if (values_ != nullptr && message.sent == 0_B) {
        message.data = values_->sum(message.sources, message.size);
    }
    Event piece = event;
    piece.size = std::min(plan_.chips().chunk, message.size - message.sent);
    message.sent += piece.size;

    const ChipHop first = message.route.front();
    Service service = carry(first, message, event.time, piece.size * message.crossings);
    const auto also_hold = [&](int port, Bytes size) {
        const Service held = hold({first.chip, port}, event.time, size, plan_.pace(port));
        if (port == ChipNetwork::kGmem) show(first.chip, "gmem read", message, held, size);
        service.to = std::max(service.to, held.to);
    };
    for (const ChipMessage::Read& read : message.reads) {
        if (read.times == 0) continue;
        also_hold(read.port, piece.size * read.times);
        tally_.bytes[read.port] += (piece.size * read.times).count();
    }
    if (message.kind == ChipMessage::Kind::send) also_hold(ChipNetwork::kSender, piece.size);
    pass_on(piece, first, service);

    Port& port = ports_[plan_.place_of(first.chip, first.port)];
    port.left_at = service.to;
    const Handle next = message.sent < message.size ? event.message : behind_[event.message];
    if (next == kNoHandle) {
        port.last_waiting = kNoHandle;
        return;
    }
    events_.push({.time = service.to,
                  .number = messages_[next].number,
                  .offset = messages_[next].sent.count(),
                  .step = Step::leave,
                  .chip = event.chip,
                  .message = next});
}

void ChipFabric::pass_on(Event piece, ChipHop from, Service service) {
    const ChipMessage& message = messages_[piece.message];
    const bool at_switch = uses_switch(message) && piece.hop == 0;
    const double latency = (plan_.network().ports()[from.port].latency +
                            (at_switch ? plan_.chips().fabric_switch.latency : 0_cy))
                               .real();
    piece.step = Step::cross;
    piece.time = service.from + latency;
    piece.tail = std::max(piece.tail, service.to) + latency;
    ++piece.hop;
    if (message.kind != ChipMessage::Kind::multicast) {
        piece.chip =
            piece.hop < std::ssize(message.route) ? message.route[piece.hop].chip : message.target;
        return events_.push(piece);
    }
    if (!at_switch) return events_.push(piece);
    for (Count index = 0; index < plan_.exchange().axes[message.axis].size; ++index) {
        piece.chip = plan_.along(message.source, message.axis, index);
        events_.push(piece);
    }
}

void ChipFabric::cross(Event piece) {
    const ChipMessage& message = messages_[piece.message];
    if (piece.hop < std::ssize(message.route)) {
        const ChipHop at{piece.chip, message.route[piece.hop].port};
        return pass_on(piece, at, carry(at, message, piece.time, piece.size));
    }
    const int port = message.written_port;
    const Service written = hold({piece.chip, port}, piece.time, piece.size, plan_.pace(port));
    if (port == ChipNetwork::kGmem) show(piece.chip, "gmem write", message, written, piece.size);
    tally_.written.at(port) += piece.size.count();
    if (Bytes(piece.offset) + piece.size < message.size) return;
    piece.step = Step::land;
    piece.time =
        std::max(written.to, piece.tail) +
        (message.kind == ChipMessage::Kind::sum ? plan_.sum_latency(port) : plan_.signal_cycles());
    events_.push(piece);
}

void ChipFabric::land(const Event& event) {
    ChipMessage& message = messages_[event.message];
    if (values_ != nullptr) values_->write(event.chip, message.to, message.data);
    client_.landed(event.chip % plan_.period(), message, event.time);
    if (--message.landings_left > 0) return;
    message.data = {};
    messages_.release(event.message);
}

}  // namespace tpusim
