#include "analytic/kohakutpu/stream_timeline.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/kohakutpu/handshakes.hpp"
#include "analytic/kohakutpu/links/packer.hpp"

namespace tpusim::kohakutpu {

void StreamTotals::add(const StreamTotals& other, double times) {
    for (const auto field : {&StreamTotals::time, &StreamTotals::starved, &StreamTotals::flits,
                             &StreamTotals::handovers, &StreamTotals::ties,
                             &StreamTotals::shared_fills, &StreamTotals::far_streams}) {
        this->*field += other.*field * times;
    }
    for (std::size_t i = 0; i < entry_work.size(); ++i) {
        entry_work[i] += other.entry_work[i] * times;
        word_work[i] += other.word_work[i] * times;
    }
}

MeanTrip::MeanTrip(const Snapshot& from, const Snapshot& to, double trips_between)
    : began(from.totals.time),
      first_charge(from.charges),
      end_charge(to.charges),
      trips(trips_between) {
    StreamTotals difference = to.totals;
    difference.add(from.totals, -1);
    each.add(difference, 1 / trips);
}

StreamTimeline::StreamTimeline(Fabric& fabric, Unit* cluster, Unit* vector_core,
                               DispatchClock dispatch_clock, Count core,
                               std::span<Unit* const> team)
    : fabric_(&fabric),
      rates_(&fabric.rates()),
      units_{cluster, vector_core},
      core_(core),
      team_(team),
      dispatch_clock_(std::move(dispatch_clock)) {
    constexpr std::size_t kUsualCharges = 128;
    charges_.reserve(kUsualCharges);
}

StreamTotals StreamTimeline::totals() const {
    StreamTotals totals = totals_;
    totals.time = current_ != nullptr ? current_->clock : 0;
    for (std::size_t i = 0; i < units_.size(); ++i) {
        if (units_[i] == nullptr) continue;
        totals.entry_work[i] = units_[i]->entry_work;
        totals.word_work[i] = units_[i]->word_work;
    }
    return totals;
}

double StreamTimeline::arrival(const Unit& unit, double ahead) const {
    const double read_out = kicks() != nullptr ? kicks()->read_out(core_, static_cast<Count>(ahead))
                                               : dispatch_clock_.read_out(ahead);
    return read_out + kDispatcherPath + rates_->hop * unit.route->routers_from_dispatcher + kIntake;
}

double StreamTimeline::handed_over() const {
    return std::max(current_->signalled(), acknowledged_) + rates_->kick;
}

bool StreamTimeline::asks_for(const Fill& fill) const {
    if (fill.share == 1 && fill.peers.empty()) return true;
    const Layout& layout = rates_->machine->layout;
    const int own = reading_order(units_[0]->route->cell, layout);
    return core_ % fill.share == 0 && std::ranges::all_of(fill.peers, [&](Coord peer) {
               return own < reading_order(peer, layout);
           });
}

double StreamTimeline::ready(const Task& task) const {
    if (task.id < 0) return current_ != nullptr ? current_->clock : 0;
    const Unit& on = *unit(task.unit);
    if (must_offer(task)) return offered_from(on);
    if (current_ != nullptr && current_ != &on) return handed_over();
    const double time = task.flits > 0 ? std::max(on.clock, arrival(on, 0)) : on.clock;
    if (const auto* fill = std::get_if<FillEntries>(&task.action)) {
        if (asks_for(*fill->fill)) {
            return on.stream_from > time ? time : std::max(time, on.progress.entered - on.to_port);
        }
        return on.shared_fills.empty() ? std::numeric_limits<double>::infinity() : time;
    }
    if (std::holds_alternative<Sweep>(task.action) ||
        std::holds_alternative<ReadOut>(task.action)) {
        return std::max(time, on.array_free);
    }
    if (std::holds_alternative<EndFill>(task.action) && asked_) {
        return on.fill.pending > 0 ? std::numeric_limits<double>::infinity() : on.fill.read;
    }
    if (std::holds_alternative<AwaitWords>(task.action))
        return std::max({time, on.progress.answered, on.fill.read});
    if (std::holds_alternative<EndDrain>(task.action) ||
        std::holds_alternative<EndWalk>(task.action)) {
        return std::max(time, on.progress.released);
    }
    return time;
}

const int* StreamTimeline::awaited(const Task& task) const {
    if (task.flits > 0) {
        if (kicks() == nullptr || kicks()->kicked(core_) > 0 || must_offer(task)) return nullptr;
        return &kicks()->await(core_);
    }
    if (!asked_ && !std::holds_alternative<AwaitWords>(task.action)) return nullptr;
    const int& pending = unit(task.unit)->fill.pending;
    return pending > 0 ? &pending : nullptr;
}

bool StreamTimeline::awaits_packer(const Task& task) const {
    return fabric_->packer() != nullptr &&
           (std::holds_alternative<EndDrain>(task.action) ||
            std::holds_alternative<EndWalk>(task.action)) &&
           unit(task.unit)->far_streams > 0;
}

bool StreamTimeline::price(const Task& task) {
    if (const auto* kick = std::get_if<KickAt>(&task.action)) {
        dispatch_clock_.restart(kick->time);
        return true;
    }
    if (std::holds_alternative<ReturnCredit>(task.action)) {
        fabric_->returned_credits().insert(current_->signalled());
        return true;
    }
    Unit& on = *unit(task.unit);
    if (charges_.empty() || task.flits > 0 || charges_.back().id != task.id || sealed_) {
        charges_.push_back({task.id, task.unit});
        sealed_ = false;
    }
    if (task.flits > 0 && !take_instructions(task, on)) return false;
    std::visit([&](const auto& action) { step(action, on); }, task.action);
    return true;
}

bool StreamTimeline::must_offer(const Task& task) const {
    return kicks() != nullptr && task.flits > 0 &&
           (current_ != unit(task.unit) || kicks()->is_spent(core_));
}

double StreamTimeline::offered_from(const Unit& unit) const {
    if (current_ == nullptr) return -rates_->kick;
    if (current_ == &unit) return unit.clock;
    return std::max(current_->signalled(), acknowledged_);
}

void StreamTimeline::offer(const Task& task, double instructions) {
    Unit& on = *unit(task.unit);
    double from = offered_from(on);
    if (current_ != nullptr && current_ != &on) {
        from += fabric_->signal_delay(*current_, from - current_->to_dispatcher);
        totals_.handovers += 1;
    }
    kicks()->offer(core_, checked_round(instructions - taken_of_task_), from,
                   on.route->dispatch_port);
    current_ = &on;
}

void StreamTimeline::await_dispatcher(const Unit& unit) {
    if (current_ != nullptr && current_ != &unit) {
        dispatch_clock_.restart(handed_over());
        totals_.handovers += 1;
        totals_.ties += 1;
    } else if (dispatch_clock_.await_room()) {
        totals_.ties += 1;
    }
}

bool StreamTimeline::take_instructions(const Task& task, Unit& unit) {
    double flits = task.flits - taken_of_task_;
    if (kicks() != nullptr) {
        flits = std::min(flits, real(kicks()->kicked(core_)));
    } else {
        await_dispatcher(unit);
    }
    current_ = &unit;
    if (std::holds_alternative<Envelopes>(task.action)) {
        take_envelopes(flits, unit);
    } else {
        const double start = std::max(unit.clock, arrival(unit, 0));
        totals_.starved += start - unit.clock;
        wait(unit, start, Cause::dispatch);
        take(flits);
    }
    taken_of_task_ = taken_of_task_ + flits < task.flits ? taken_of_task_ + flits : 0;
    return taken_of_task_ == 0;
}

void StreamTimeline::take(double flits) {
    if (kicks() != nullptr) {
        kicks()->take(core_, checked_round(flits));
    } else {
        dispatch_clock_.take(flits);
    }
    totals_.flits += flits;
}

void StreamTimeline::take_envelopes(double flits, Unit& unit) {
    const double first = std::max(unit.clock, arrival(unit, 0));
    const auto done = [&](double ahead) {
        return std::max(first + ahead * kEnvelope, arrival(unit, ahead)) + kEnvelope;
    };
    const double end = done(flits - 1);
    totals_.starved += end - flits * kEnvelope - unit.clock;
    wait(unit, end, Cause::dispatch);
    for (Count i = 0; kicks() != nullptr && real(i + 1) < flits; ++i) {
        unit.signal_sent = done(real(i));
        note_signal(unit.signalled());
    }
    take(flits);
    unit.signal_sent = unit.clock;
    note_signal(unit.signalled());
    fabric_->signal(unit, {flits, first + kEnvelope + unit.to_dispatcher, unit.signalled()});
}

void StreamTimeline::note_signal(double time) {
    if (kicks() != nullptr) return kicks()->signalled(core_, time);
    dispatch_clock_.signalled(time);
}

// The sweep was charged whole when it started, so a wait counts only outside it.
void StreamTimeline::wait(Unit& unit, double until, Cause cause) {
    if (until <= unit.clock) return;
    const double swept = std::min(until, unit.sweep_until) - std::max(unit.clock, unit.sweep_from);
    charges_.back().cycles[static_cast<std::size_t>(cause)] +=
        until - unit.clock - std::max(swept, 0.0);
    unit.clock = until;
}

void StreamTimeline::work(Unit& unit, double cycles) {
    wait(unit, unit.clock + cycles, Cause::working);
}

void StreamTimeline::signal(Unit& unit) {
    unit.signal_sent = unit.clock;
    const double time = unit.signalled();
    note_signal(time);
    fabric_->signal(unit, {1, time, time});
}

Snapshot StreamTimeline::snapshot() {
    sealed_ = true;
    return {totals(), charges_.size()};
}

void StreamTimeline::repeat(const MeanTrip& trip, double times, double cycles) {
    const StreamTotals& each = trip.each;
    for (std::size_t i = 0; i < units_.size(); ++i) {
        Unit* on = units_[i];
        if (on == nullptr || (on != current_ && each.handovers == 0)) continue;
        if (on == current_ && units_[1 - i] == nullptr) {
            const double first = on->clock + on->to_dispatcher;
            const double signals = each.flits * times;
            fabric_->signal(*on,
                            {signals, first + cycles / std::max(signals, 1.0), first + cycles});
        }
        if (each.far_streams > 0) fabric_->packer()->repeat(*on, each.far_streams, times, cycles);
        on->shift(cycles);
        if (each.word_work[i] > 0) on->progress.shift(cycles);
        on->entry_work += each.entry_work[i] * times;
        on->word_work += each.word_work[i] * times;
    }
    if (each.handovers > 0) acknowledged_ += cycles;
    dispatch_clock_.skip(std::round(each.flits * times), cycles, each.ties > 0);
    StreamTotals sums = each;
    sums.starved = 0;
    totals_.add(sums, times);

    repeat_charges(trip, times);
}

void StreamTimeline::repeat_charges(const MeanTrip& trip, double times) {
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

}  // namespace tpusim::kohakutpu
