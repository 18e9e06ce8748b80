#include <algorithm>
#include <utility>

#include "analytic/kohakutpu/handshakes.hpp"
#include "analytic/kohakutpu/links/packer.hpp"
#include "analytic/kohakutpu/stream_timeline.hpp"

// What each kind of task does to the clocks.

namespace tpusim::kohakutpu {

void StreamTimeline::send(Unit& unit, const FlitStream& stream, double first_flit, bool reads) {
    unit.stream_from = first_flit;
    unit.stream_until = first_flit + stream.sending;
    if (stream.far && fabric_->packer() != nullptr) {
        totals_.far_streams += 1;
        return fabric_->packer()->queue(unit, stream, first_flit);
    }
    if (stream.delivery) return deliver(unit, stream, *stream.delivery);
    const double begin =
        first_flit + stream.first_burst + unit.to_port + (reads ? kReadQueue : kWriteQueue);
    if (reads) unit.answered_alone = std::max(begin, unit.progress.entered) + stream.work;
    unit.word_work += unit.port->send(*unit.route, unit.progress, stream, reads, unit.clock, begin);
    if (stream.on_bus) {
        fabric_->reads()->write(unit.route->port, begin,
                                std::max(stream.work, stream.sending) / stream.bursts,
                                checked_round(stream.bursts), *stream.on_bus);
    }
}

void StreamTimeline::deliver(Unit& unit, const FlitStream& stream, const Delivery& delivery) {
    Unit* receiver = delivery.unit ? &fabric_->unit(*delivery.unit) : units_[1];
    if (receiver == nullptr) return;
    const double transit = rates_->transit(unit.route->cell, receiver->route->cell);
    const double sent = fabric_->book_links(unit.route->cell, receiver->route->cell,
                                            unit.stream_from, stream.flits);
    double start = std::max(sent + transit, receiver->intake_done);
    if (delivery.adds) start = std::max(start, receiver->accumulator_free);
    // The first burst finds an accumulator open.
    const double first =
        start + std::max(stream.first_burst + kRetire, delivery.adds ? 2 * stream.first_burst : 0);
    const double last = std::max(first + (stream.bursts - 1) * delivery.burst_cycles,
                                 unit.stream_until + transit + kRetire);
    receiver->intake_done = last - kRetire;
    if (delivery.adds) receiver->array_free = receiver->accumulator_free = last;

    const double on_the_way = real(rates_->machine->dispatch.receive_queue) +
                              transit / rates_->hop * rates_->router_flits;
    if (stream.flits > on_the_way) {
        const double released = last - (last - start) * on_the_way / stream.flits;
        unit.progress.released = std::max(unit.progress.released, released);
    }
    if (!delivery.signals) return;
    const double back = receiver->to_dispatcher;
    fabric_->signal(*receiver, {stream.bursts, first + back, last + back});
    acknowledged_ = std::max(acknowledged_, last + back);
}

void StreamTimeline::ask_for_entries(const FillEntries& task, Unit& unit) {
    const Fill& fill = *task.fill;
    const double sent = std::max(unit.clock, unit.signal_sent + 1);
    const double unhindered = sent + unit.to_port;
    // A request waits behind the writes that have left the unit, and overtakes the rest.
    const double own = unit.stream_from > sent ? 0 : unit.progress.entered;
    const double arrival = unit.port->admit_request(*unit.route, sent, std::max(unhindered, own));
    const double others = real(fill.share - 1 + std::ssize(fill.peers));
    const double open = task.service + task.tail + others * task.entry_words - kFillOverlap;
    const double busy =
        std::max(open / real(rates_->machine->gmem.reads_in_flight), task.streaming);
    wait(unit, arrival, Cause::noc);
    if (ReadOrder* reads = fabric_->reads()) {
        asked_ = task;
        reads->ask(unit.route->port, unit.port->expect_entries(arrival, task.streaming), task.read,
                   fill.entries, unit.fill);
        return;
    }
    const double start = unit.port->read_entries(task, arrival, busy);
    unit.entry_work += busy;
    unit.entries_read = start + busy;
    receive_entries(task, unit, start, start + task.service);
}

/// The port took the fill up at `start`, and had its last entry at `read`.
void StreamTimeline::receive_entries(const FillEntries& task, Unit& unit, double start,
                                     double read) {
    const Fill& fill = *task.fill;
    if (const double held_up =
            task.read.staged ? 0 : fabric_->behind_mover(start, read - start, real(fill.entries));
        held_up > 0) {
        start += held_up;
        read += held_up;
        unit.port->shift_entries(held_up);
    }
    double own_copy = read + task.tail;
    if (kicks() != nullptr)
        own_copy += kicks()->link_delay(unit.route->port, own_copy, task.entry_words);
    const Coord port = rates_->machine->layout.ports()[unit.route->port];
    double copy = own_copy;
    const auto send_copy = [&](Unit& peer) {
        copy += task.entry_words;
        peer.shared_fills.push_back(copy + rates_->transit(port, peer.route->cell));
    };
    for (Count i = 1; i < fill.share && i < std::ssize(team_); ++i) send_copy(*team_[i]);
    for (const Coord peer : fill.peers) send_copy(fabric_->unit(peer));

    wait(unit, start, Cause::bandwidth);
    wait(unit, own_copy, Cause::latency);
    wait(unit, own_copy + unit.to_port, Cause::noc);
    retire_fill(unit);
}

void StreamTimeline::retire_fill(Unit& unit) {
    wait(unit, unit.clock + kFillReceive, Cause::noc);
    wait(unit, unit.clock + kFillRetire, Cause::dispatch);
    signal(unit);
}

void StreamTimeline::step(const FillEntries& task, Unit& unit) {
    if (task.fill->share > 1 || !task.fill->peers.empty()) totals_.shared_fills += 1;
    if (asks_for(*task.fill)) return ask_for_entries(task, unit);
    double last_word = unit.clock + real(task.fill->entries) * task.entry_words - kIntake;
    if (!unit.shared_fills.empty()) {
        last_word = std::max(last_word, unit.shared_fills.front());
        unit.shared_fills.erase(unit.shared_fills.begin());
    }
    wait(unit, std::min(unit.clock + 1 + unit.to_port, last_word), Cause::noc);
    wait(unit, last_word - unit.to_port - task.service - task.tail, Cause::bandwidth);
    wait(unit, last_word - unit.to_port, Cause::latency);
    wait(unit, last_word, Cause::noc);
    retire_fill(unit);
}

void StreamTimeline::step(const EndFill& /*task*/, Unit& unit) {
    const std::optional<FillEntries> task = std::exchange(asked_, std::nullopt);
    if (!task) return;
    unit.entry_work += unit.fill.at_head;
    unit.entries_read = unit.fill.read;
    unit.port->note_entries_read(unit.fill.read, task->streaming);
    fabric_->delay_writes();
    receive_entries(*task, unit, unit.fill.started, unit.fill.read);
}

void StreamTimeline::step(const Sweep& task, Unit& unit) {
    wait(unit, task.narrow ? unit.accumulator_free : unit.array_free, Cause::hazard);
    const Machine::Cluster& cluster = rates_->machine->cluster;
    const double start = unit.clock;
    unit.sweep_from = start;
    unit.sweep_until = start + task.stepping;
    charges_.back().cycles[static_cast<std::size_t>(Cause::working)] += task.stepping;
    if (task.emit) send(unit, *task.emit, start + task.emit_after, false);
    unit.array_free = start + task.cycles + rates_->sweep_gap;
    unit.accumulator_free =
        unit.array_free + (cluster.accumulator_latency + cluster.reuse_cycles).real();
    wait(unit, start + kRetire, Cause::dispatch);
    signal(unit);
}

void StreamTimeline::step(const ReadOut& task, Unit& unit) {
    wait(unit, unit.accumulator_free, Cause::hazard);
    const double path = rates_->machine->cluster.accumulator_latency.real() + kReadOutPath;
    send(unit, task.stream, unit.clock + path + task.stream.first_burst, false);
    work(unit, task.words);
}

void StreamTimeline::step(const EndDrain& /*task*/, Unit& unit) {
    wait(unit, unit.stream_until, Cause::hazard);
    wait(unit, unit.progress.released, Cause::bandwidth);
    wait(unit, unit.clock + kRetire, Cause::dispatch);
    signal(unit);
}

void StreamTimeline::step(const StartRun& /*task*/, Unit& unit) {
    unit.clock -= kEarlyFetch;
    charges_.back().cycles[static_cast<std::size_t>(Cause::working)] -= kEarlyFetch;
}

void StreamTimeline::step(const Compute& task, Unit& unit) {
    work(unit, task.cycles - task.stalled);
    wait(unit, unit.clock + task.stalled, Cause::hazard);
}

void StreamTimeline::step(const WalkWords& task, Unit& unit) {
    double first_flit = std::max(unit.clock + task.lead, unit.stream_until);
    if (task.reads)
        first_flit += fabric_->behind_mover(first_flit, task.stream.work, task.stream.bursts);
    send(unit, task.stream, first_flit, task.reads);
    if (task.read && !task.stream.far) {
        fabric_->reads()->ask(unit.route->port, unit.answered_alone - task.stream.work, *task.read,
                              checked_round(task.stream.bursts), unit.fill);
    }
    work(unit, task.cycles);
}

void StreamTimeline::step(const EndWalk& /*task*/, Unit& unit) {
    wait(unit, unit.progress.released, Cause::bandwidth);
}

void StreamTimeline::step(const AwaitWords& /*task*/, Unit& unit) {
    if (unit.progress.answered == 0) return;
    const double answered = std::max(unit.progress.answered, unit.fill.read);
    wait(unit, std::min(unit.answered_alone, answered), Cause::latency);
    wait(unit, answered, Cause::bandwidth);
    wait(unit, answered + unit.to_port + kLanding, Cause::noc);
}

void StreamTimeline::step(const EndRun& /*task*/, Unit& unit) {
    wait(unit, unit.stream_until - kRunRetire, Cause::noc);
    wait(unit, unit.clock + kRunRetire, Cause::dispatch);
    signal(unit);
}

}  // namespace tpusim::kohakutpu
