#include "analytic/mesh/lane.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim::mesh {
namespace {

// Register stages, counted in the Verilog; docs/model-mesh.md lists them.
/// From the dispatcher's having read an instruction to the link.
constexpr double kDispatcherPath = 4;
/// From an instruction's arrival until it can start.
constexpr double kIntake = 6;
/// From the start of a sweep, or the last flit of a drain or a transfer, to its signal.
constexpr double kRetire = 6;
/// From the last word of a fill through the receive queue, and on to its signal.
constexpr double kFillReceive = 5;
constexpr double kFillRetire = 5;
/// A port takes the next fill this long before the last word of the one before has left.
constexpr double kFillOverlap = 3;
/// From a drain's start to its first flit, besides the accumulator and one burst of words.
constexpr double kReadOutPath = 9;
/// From a request's arrival at a port, or the last flit of a burst, to the engine.
constexpr double kReadQueue = 3;
constexpr double kWriteQueue = 6;
constexpr double kEnvelope = 3;
/// From a word's arrival until a vector core sees that it has landed.
constexpr double kLanding = 5;
/// From a vector core's halt to its signal, less the cycles by which its first fetch is early.
constexpr double kRunRetire = 5;
constexpr double kEarlyFetch = 2;

}  // namespace

void Tally::add(const Tally& other, double times) {
    for (const auto field : {&Tally::time, &Tally::starved, &Tally::flits, &Tally::handovers,
                             &Tally::ties, &Tally::shared_fills}) {
        this->*field += other.*field * times;
    }
    for (std::size_t i = 0; i < entry_work.size(); ++i) {
        entry_work[i] += other.entry_work[i] * times;
        word_work[i] += other.word_work[i] * times;
    }
}

MeanTrip::MeanTrip(const Mark& from, const Mark& to, double trips_between)
    : began(from.tally.time),
      first_charge(from.charges),
      end_charge(to.charges),
      trips(trips_between) {
    Tally difference = to.tally;
    difference.add(from.tally, -1);

    each.add(difference, 1 / trips);
}

Lane::Lane(Fabric& fabric, Unit* cluster, Unit* vector, Feed feed, Count seat,
           std::span<Unit* const> team)
    : fabric_(&fabric),
      rates_(&fabric.rates()),
      units_{cluster, vector},
      seat_(seat),
      team_(team),
      feed_(std::move(feed)) {}

Tally Lane::tally() const {
    Tally tally = tally_;
    tally.time = current_ != nullptr ? current_->clock : 0;
    for (std::size_t i = 0; i < units_.size(); ++i) {
        if (units_[i] == nullptr) continue;
        tally.entry_work[i] = units_[i]->entry_work;
        tally.word_work[i] = units_[i]->word_work;
    }
    return tally;
}

double Lane::arrival(const Unit& unit, double ahead) const {
    return feed_.read_out(ahead) + kDispatcherPath +
           rates_->hop * unit.site->routers_from_dispatcher + kIntake;
}

double Lane::handed_over() const {
    return std::max(current_->signalled(), acknowledged_) + rates_->kick;
}

bool Lane::asks_for(const Fill& fill) const {
    const Layout& layout = rates_->machine->layout;
    const int own = reading_order(units_[0]->site->cell, layout);
    return (fill.share == 1 || seat_ % fill.share == 0) &&
           std::ranges::all_of(fill.peers,
                               [&](Coord peer) { return own < reading_order(peer, layout); });
}

double Lane::ready(const Task& task) const {
    if (task.id < 0) return current_ != nullptr ? current_->clock : 0;
    const Unit& on = *unit(task.unit);
    if (current_ != nullptr && current_ != &on) return handed_over();
    const double time = task.flits > 0 ? std::max(on.clock, arrival(on, 0)) : on.clock;
    if (const auto* fill = std::get_if<FillEntries>(&task.action)) {
        if (asks_for(*fill->fill)) {
            return on.stream_from > time ? time : std::max(time, on.passage.entered - on.to_port);
        }
        return on.shared_fills.empty() ? std::numeric_limits<double>::infinity() : time;
    }
    if (std::holds_alternative<Sweep>(task.action) ||
        std::holds_alternative<ReadOut>(task.action)) {
        return std::max(time, on.array_free);
    }
    if (std::holds_alternative<AwaitWords>(task.action)) return std::max(time, on.passage.answered);
    if (std::holds_alternative<EndDrain>(task.action) ||
        std::holds_alternative<EndWalk>(task.action)) {
        return std::max(time, on.passage.released);
    }
    return time;
}

void Lane::price(const Task& task) {
    if (const auto* kick = std::get_if<KickAt>(&task.action)) {
        feed_.restart(kick->time);
        return;
    }
    Unit& on = *unit(task.unit);
    if (charges_.empty() || task.flits > 0 || charges_.back().id != task.id || sealed_) {
        charges_.push_back({task.id, task.unit});
        sealed_ = false;
    }
    if (task.flits > 0) take_instructions(task, on);
    std::visit([&](const auto& action) { step(action, on); }, task.action);
}

void Lane::take_instructions(const Task& task, Unit& unit) {
    if (current_ != nullptr && current_ != &unit) {
        feed_.restart(handed_over());
        tally_.handovers += 1;
        tally_.ties += 1;
    } else if (feed_.await_room()) {
        tally_.ties += 1;
    }
    current_ = &unit;
    double start = std::max(unit.clock, arrival(unit, 0));
    double busy = 0;
    const bool envelopes = std::holds_alternative<Envelopes>(task.action);
    const double first_signal = start + kEnvelope + unit.to_dispatcher;
    if (envelopes) {
        busy = task.flits * kEnvelope;
        start = std::max(start, arrival(unit, task.flits - 1) + kEnvelope - busy);
    }
    tally_.starved += start - unit.clock;
    wait(unit, start + busy, Cause::dispatch);
    feed_.take(task.flits);
    tally_.flits += task.flits;
    if (!envelopes) return;
    unit.signal_sent = unit.clock;
    feed_.signalled(unit.signalled());
    fabric_->signal(unit, {task.flits, first_signal, unit.signalled()});
}

// The sweep was charged whole when it started, so a wait counts only outside it.
void Lane::wait(Unit& unit, double until, Cause cause) {
    if (until <= unit.clock) return;
    const double swept = std::min(until, unit.sweep_until) - std::max(unit.clock, unit.sweep_from);
    charges_.back().cycles[static_cast<std::size_t>(cause)] +=
        until - unit.clock - std::max(swept, 0.0);
    unit.clock = until;
}

void Lane::work(Unit& unit, double cycles) { wait(unit, unit.clock + cycles, Cause::working); }

void Lane::signal(Unit& unit) {
    unit.signal_sent = unit.clock;
    const double time = unit.signalled();
    feed_.signalled(time);
    fabric_->signal(unit, {1, time, time});
}

void Lane::send(Unit& unit, const Stream& stream, double first_flit, bool reads) {
    unit.stream_from = first_flit;
    unit.stream_until = first_flit + stream.sending;
    if (stream.delivery) return deliver(unit, stream, *stream.delivery);
    const double begin =
        first_flit + stream.first_burst + unit.to_port + (reads ? kReadQueue : kWriteQueue);
    unit.port->send(*unit.site, unit.passage, stream, reads, unit.clock, begin);
    unit.word_work += stream.work;
    if (reads) unit.answered_alone = begin + stream.work;
}

void Lane::deliver(Unit& unit, const Stream& stream, const Delivery& delivery) {
    Unit* receiver = delivery.unit ? &fabric_->unit(*delivery.unit) : units_[1];
    if (receiver == nullptr) return;
    const double transit = rates_->transit(unit.site->cell, receiver->site->cell);
    double start = std::max(unit.stream_from + transit, receiver->intake_done);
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
        unit.passage.released = std::max(unit.passage.released, released);
    }
    if (!delivery.signals) return;
    const double back = receiver->to_dispatcher;
    fabric_->signal(*receiver, {stream.bursts, first + back, last + back});
    acknowledged_ = std::max(acknowledged_, last + back);
}

/// Returns when the last word reaches the unit that asks.
double Lane::ask_for_entries(const FillEntries& task, Unit& unit) {
    const Fill& fill = *task.fill;
    const double sent = std::max(unit.clock, unit.signal_sent + 1);
    const double unhindered = sent + unit.to_port;
    // A request waits behind the writes that have left the unit, and overtakes the rest.
    const double own = unit.stream_from > sent ? 0 : unit.passage.entered;
    const double arrival = unit.port->admit_request(*unit.site, sent, std::max(unhindered, own));
    const double others = real(fill.share - 1 + std::ssize(fill.peers));
    const double open = task.service + task.tail + others * task.entry_words - kFillOverlap;
    const double busy =
        std::max(open / real(rates_->machine->gmem.reads_in_flight), task.streaming);
    const double start = unit.port->read_entries(task, arrival, busy);
    unit.entry_work += busy;
    unit.entries_read = start + busy;

    const double own_copy = start + task.service + task.tail;
    const Coord port = rates_->machine->layout.ports()[unit.site->port];
    double copy = own_copy;
    const auto send_copy = [&](Unit& peer) {
        copy += task.entry_words;
        peer.shared_fills.push_back(copy + rates_->transit(port, peer.site->cell));
    };
    for (Count i = 1; i < fill.share && i < std::ssize(team_); ++i) send_copy(*team_[i]);
    for (const Coord peer : fill.peers) send_copy(fabric_->unit(peer));

    wait(unit, unhindered, Cause::noc);
    wait(unit, start, Cause::bandwidth);
    wait(unit, own_copy, Cause::latency);
    return own_copy + unit.to_port;
}

void Lane::step(const FillEntries& task, Unit& unit) {
    if (task.fill->share > 1 || !task.fill->peers.empty()) tally_.shared_fills += 1;
    if (asks_for(*task.fill)) {
        wait(unit, ask_for_entries(task, unit), Cause::noc);
    } else {
        double last_word = unit.clock + real(task.fill->entries) * task.entry_words - kIntake;
        if (!unit.shared_fills.empty()) {
            last_word = std::max(last_word, unit.shared_fills.front());
            unit.shared_fills.erase(unit.shared_fills.begin());
        }
        wait(unit, std::min(unit.clock + 1 + unit.to_port, last_word), Cause::noc);
        wait(unit, last_word - unit.to_port - task.service - task.tail, Cause::bandwidth);
        wait(unit, last_word - unit.to_port, Cause::latency);
        wait(unit, last_word, Cause::noc);
    }
    wait(unit, unit.clock + kFillReceive, Cause::noc);
    wait(unit, unit.clock + kFillRetire, Cause::dispatch);
    signal(unit);
}

void Lane::step(const Sweep& task, Unit& unit) {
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

void Lane::step(const ReadOut& task, Unit& unit) {
    wait(unit, unit.accumulator_free, Cause::hazard);
    const double path = rates_->machine->cluster.accumulator_latency.real() + kReadOutPath;
    send(unit, task.stream, unit.clock + path + task.stream.first_burst, false);
    work(unit, task.words);
}

void Lane::step(const EndDrain& /*task*/, Unit& unit) {
    wait(unit, unit.stream_until, Cause::hazard);
    wait(unit, unit.passage.released, Cause::bandwidth);
    wait(unit, unit.clock + kRetire, Cause::dispatch);
    signal(unit);
}

void Lane::step(const StartRun& /*task*/, Unit& unit) {
    unit.clock -= kEarlyFetch;
    charges_.back().cycles[static_cast<std::size_t>(Cause::working)] -= kEarlyFetch;
}

void Lane::step(const Compute& task, Unit& unit) {
    work(unit, task.cycles - task.stalled);
    wait(unit, unit.clock + task.stalled, Cause::hazard);
}

void Lane::step(const WalkWords& task, Unit& unit) {
    send(unit, task.stream, std::max(unit.clock + task.lead, unit.stream_until), task.reads);
    work(unit, task.cycles);
}

void Lane::step(const EndWalk& /*task*/, Unit& unit) {
    wait(unit, unit.passage.released, Cause::bandwidth);
}

void Lane::step(const AwaitWords& /*task*/, Unit& unit) {
    if (unit.passage.answered == 0) return;
    const double answered = unit.passage.answered;
    wait(unit, std::min(unit.answered_alone, answered), Cause::latency);
    wait(unit, answered, Cause::bandwidth);
    wait(unit, answered + unit.to_port + kLanding, Cause::noc);
}

void Lane::step(const EndRun& /*task*/, Unit& unit) {
    wait(unit, unit.stream_until - kRunRetire, Cause::noc);
    wait(unit, unit.clock + kRunRetire, Cause::dispatch);
    signal(unit);
}

Mark Lane::mark() {
    sealed_ = true;
    return {tally(), charges_.size()};
}

void Lane::repeat(const MeanTrip& trip, double times, double cycles) {
    const Tally& each = trip.each;
    for (std::size_t i = 0; i < units_.size(); ++i) {
        Unit* on = units_[i];
        if (on == nullptr || (on != current_ && each.handovers == 0)) continue;
        if (on == current_ && units_[1 - i] == nullptr) {
            const double first = on->clock + on->to_dispatcher;
            fabric_->signal(*on, {each.flits * times, first, first + cycles});
        }
        on->shift(cycles);
        if (each.word_work[i] > 0) on->passage.shift(cycles);
        on->entry_work += each.entry_work[i] * times;
        on->word_work += each.word_work[i] * times;
    }
    if (each.handovers > 0) acknowledged_ += cycles;
    feed_.leap(std::round(each.flits * times), cycles, each.ties > 0);
    Tally sums = each;
    sums.starved = 0;
    tally_.add(sums, times);

    repeat_charges(trip, times);
}

void Lane::repeat_charges(const MeanTrip& trip, double times) {
    const auto first_new = std::ssize(charges_);
    for (std::size_t i = trip.first_charge; i < trip.end_charge; ++i) {
        const Charge charge = charges_[i];
        auto sum =
            std::ranges::find(charges_.begin() + first_new, charges_.end(), charge.id, &Charge::id);
        if (sum == charges_.end()) sum = charges_.insert(sum, {charge.id, charge.unit});
        for (std::size_t cause = 0; cause < kChargedCauses; ++cause) {
            sum->cycles[cause] += charge.cycles[cause] * times / trip.trips;
        }
    }
    sealed_ = true;
}

}  // namespace tpusim::mesh
