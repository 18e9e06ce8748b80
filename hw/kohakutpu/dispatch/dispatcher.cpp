#include "hw/kohakutpu/dispatch/dispatcher.hpp"

#include <utility>

namespace tpusim {

Dispatcher::Dispatcher(Fabric& fabric, DispatchLink& link, interlink::Adapter& adapter,
                       std::vector<Module*> ports, std::function<void()> on_end)
    : Module("dispatcher", fabric.context.calendar),
      fabric_(fabric),
      timing_(fabric.context.machine.dispatch),
      link_(link),
      adapter_(adapter),
      ports_(std::move(ports)),
      on_end_(std::move(on_end)),
      self_(fabric.mesh.endpoint(fabric.context.machine.layout.dispatcher())) {
    link.set_dispatcher(*this);
}

void Dispatcher::start() {
    tally_ = {.units = std::vector<DispatchTally::PerUnit>(fabric_.mesh.endpoint_count())};
    schedule_ = Schedule::make(fabric_, tally_);
    end_ = kNever;
    wake_at(fabric_.context.origin);
}

Cycles Dispatcher::step(Cycles now) {
    if (link_.signals().ready_at() <= now) hear(link_.signals().pop(), now);
    if (link_.rings().ready_at() <= now) hear_ring(link_.rings().pop(), now);
    if (push_at() <= now) push(now);
    if (read_at_ == kNever && end_ == kNever && link_.step_done_at() <= now) consult_schedule(now);
    return std::min({push_at(), link_.signals().ready_at(), link_.rings().ready_at(),
                     link_.step_done_at() > now ? link_.step_done_at() : kNever});
}

void Dispatcher::hear(const Flit& signal, Cycles now) {
    if (fabric_.context.observer != nullptr) {
        fabric_.show({.at = now, .kind = "retire", .unit = fabric_.mesh.cell(signal.from)});
    }
    ++tally_[signal.from].signals;
    if (signal.kind == FlitKind::receipt) {
        Count& due = fabric_.receipts_due[static_cast<std::size_t>(signal.from)];
        due = std::max<Count>(due - 1, 0);
        return;
    }
    --tally_[signal.from].unfinished;
    --tally_.unfinished;
    const bool ends_kick = signal.record != 0;
    // Reading out stalls while there is no credit, one word into the instruction. A kick that
    // starts with none has yet to read that word.
    if (tally_.credits && !ends_kick && (*tally_.credits)++ == 0 && read_at_ != kNever) {
        read_at_ = std::max(read_at_, now + timing_.flit_cycles + (opens_kick_ ? 1_cy : 0_cy));
    }
}

void Dispatcher::hear_ring(Count sender, Cycles now) {
    fabric_.show({.at = now, .kind = "doorbell", .sender = sender});
    ++tally_.rings.at(sender);
}

void Dispatcher::consult_schedule(Cycles now) {
    // The host has a kick's time to set up a stage's first step before the clock starts.
    const Cycles done = now == fabric_.context.origin ? now - timing_.kick_cycles : now;
    switch (schedule_->poll()) {
        case Schedule::Next::kick: {
            const Cycles kick = done + timing_.kick_cycles;
            fabric_.show({.at = kick, .kind = "kick"});
            read_at_ = kick + timing_.flit_cycles;
            opens_kick_ = true;
            busy_ += kick - now;
            break;
        }
        case Schedule::Next::move: {
            const Schedule::Action action = schedule_->action();
            const Cycles setup = interlink::move_setup(std::ssize(action.move->dimensions));
            link_.begin_step();
            adapter_.move(*action.move, action.from, action.to, std::max(now, done + setup));
            break;
        }
        case Schedule::Next::ring:
            link_.begin_step();
            adapter_.ring(schedule_->action().mesh, done + timing_.kick_cycles);
            break;
        case Schedule::Next::wait: break;
        case Schedule::Next::end:
            end_ = now + 1_cy;
            on_end_();
            break;
    }
}

Cycles Dispatcher::push_at() const {
    if (read_at_ == kNever || !link_.has_room()) return kNever;
    if (tally_.credits) return *tally_.credits > 0 ? read_at_ : kNever;
    // Unseeded, it sends no more than the unit can queue: the rest would block its data.
    const auto unit = static_cast<std::size_t>(fabric_.mesh.endpoint(schedule_->kicked_unit()));
    return tally_.units[unit].unfinished < timing_.instruction_queue ? read_at_ : kNever;
}

void Dispatcher::push(Cycles now) {
    const Endpoint unit = fabric_.mesh.endpoint(schedule_->kicked_unit());
    const auto [issued, last] = schedule_->take();
    link_.queue_instruction(
        {.to = unit, .from = self_, .last = last, .record = fabric_.instructions.add(issued)},
        *ports_[static_cast<std::size_t>(unit)], now + kQueueCycles);
    ++tally_[unit].unfinished;
    ++tally_.unfinished;
    if (tally_.credits) --*tally_.credits;
    busy_ += timing_.flit_cycles;
    opens_kick_ = false;
    read_at_ = last ? kNever : now + timing_.flit_cycles;
}

std::string Dispatcher::stuck_on() const {
    if (end_ != kNever) return {};
    const std::string who = "the " + fabric_.name("dispatcher");
    if (link_.step_done_at() == kNever) return who + " waits for a move or a ring to leave";
    if (read_at_ == kNever) return who + " waits for " + schedule_->waits_for();
    if (!link_.has_room()) return who + " cannot send, as the mesh is full";
    if (!tally_.credits) return who + " waits for room in a unit's instruction queue";
    return who + " has no credit left, and a kick's last instruction returns none; seed more";
}

void Dispatcher::collect() {
    fabric_.context.figures.resources.push_back(
        {fabric_.name(std::string(kDispatcherResource)), std::exchange(busy_, {})});
}

}  // namespace tpusim
