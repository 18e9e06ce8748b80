#include "hw/kohakutpu/memory/memory_port.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tpusim {
namespace {

bool is_signal(const Flit& flit) {
    return flit.kind == FlitKind::completion || flit.kind == FlitKind::receipt;
}

}  // namespace

MemoryPort::MemoryPort(Fabric& fabric, MemoryInterface& memory, DispatchLink& dispatch, Coord cell)
    : Module("memory_port", fabric.context.calendar),
      fabric_(fabric),
      memory_(memory),
      dispatch_(dispatch),
      cell_(cell),
      self_(fabric.mesh.endpoint(cell)),
      number_(memory.attach(*this, MemoryInterface::Kind::port)),
      queue_flits_(fabric.context.machine.port.queue_flits),
      reads_(fabric, memory, number_),
      writes_(fabric) {
    fabric.mesh.attach(cell, *this, link_, *this);
}

bool MemoryPort::has_room(const Flit& flit) const {
    if (flit.kind == FlitKind::remote) return takes_offered_;
    return is_signal(flit) || std::max(read_queue_.size(), write_queue_.size()) < queue_flits_;
}

void MemoryPort::deliver(const Flit& flit, Cycles at) {
    if (is_signal(flit)) {
        dispatch_.signal(flit, at);
    } else if (flit.kind == FlitKind::read_request) {
        fabric_.requests[flit.record].arrived = at;
        read_queue_.push(flit, at + kQueueCycles);
        if (read_queue_.size() == 1) wake_at(start_read_at());
    } else if (flit.kind == FlitKind::write_header || flit.kind == FlitKind::write_data) {
        write_queue_.push(flit, at + kQueueCycles);
        if (write_queue_.size() == 1) wake_at(gather_at());
    } else if (flit.kind != FlitKind::remote) {
        fabric_.context.fault("fault", at, label() + " was sent a transfer; name a unit");
    }
}

void MemoryPort::refused(const Flit& flit, Cycles now) {
    if (flit.kind != FlitKind::remote) return;
    offered_ = flit;
    offered_at_ = now + 1_cy;
    adapter_->wake_at(now);
}

void MemoryPort::join_interlink(Module& adapter) {
    adapter_ = &adapter;
    link_.set_feeder(adapter);
}

void MemoryPort::take_offered(Cycles at) {
    offered_at_ = kNever;
    takes_offered_ = true;
    made_room(at - 1_cy);
    takes_offered_ = false;
}

void MemoryPort::inject(const Flit& flit, Cycles at) {
    if (!can_send() && last_sent_ == Sender::memory) {
        // It overtakes the port's own flit, which waits for room in the router.
        last_sent_ = Sender::interlink;
        output_ = link_.replace(flit);
        return;
    }
    injected_ = flit;
    injected_at_ = at;
    wake_at(at);
}

void MemoryPort::read_arrives(Cycles at) {
    reads_.burst_arrives(at);
    wake_at(at);
}

void MemoryPort::write_acknowledged(Cycles at) {
    acknowledge_at_ = at;
    wake_at(at);
}

Cycles MemoryPort::start_read_at() const {
    const Cycles ready = std::max(read_queue_.ready_at(), reads_.start_at());
    if (ready >= kNever || fabric_.requests[read_queue_.front().record].entries > 0) return ready;
    return writes_.writing() ? kNever : std::max(ready, reads_.holds_port() ? 0_cy : idle_at_);
}

Cycles MemoryPort::gather_at() const {
    if (write_queue_.empty()) return kNever;
    return std::max(write_queue_.ready_at(), writes_.gather_at(write_queue_.front()));
}

Cycles MemoryPort::send_at() const {
    return std::max(link_.free_at(),
                    output_ ? 0_cy : std::min(dispatch_.instruction_at(*this), injected_at_));
}

Cycles MemoryPort::step(Cycles now) {
    if (load_output_at() <= now) load_output(now);
    if (reads_.advance_at() <= now) reads_.advance(now);
    if (start_read_at() <= now) {
        reads_.start(read_queue_.pop().record, now);
        made_room(now);
    }
    if (start_write_at() <= now) memory_.write(number_, writes_.write(), now + 1_cy);
    if (gather_at() <= now) {
        writes_.gather(write_queue_.pop(), now);
        made_room(now);
    }
    if (send_at() <= now) send(now);

    const bool busy = reads_.busy() || writes_.writing();
    if (busy_since_ != kNever) busy_ += now - busy_since_;
    busy_since_ = busy ? now : kNever;
    return std::min({load_output_at(), reads_.advance_at(), start_read_at(), start_write_at(),
                     gather_at(), send_at()});
}

void MemoryPort::load_output(Cycles now) {
    if (reads_.respond_at() <= now) {
        if (reads_.holds_port()) idle_at_ = now + 1_cy;
        output_ = reads_.respond(now);
    } else {
        output_ = writes_.acknowledge(now);
        acknowledge_at_ = kNever;
        idle_at_ = now + 1_cy;
    }
    output_->from = self_;
}

void MemoryPort::send(Cycles now) {
    if (dispatch_.instruction_at(*this) <= now) {
        last_sent_ = Sender::dispatcher;
        link_.send(dispatch_.take_instruction(now), now);
    } else if (injected_at_ <= now) {
        last_sent_ = Sender::interlink;
        injected_at_ = kNever;
        link_.send(injected_, now);
    } else {
        last_sent_ = Sender::memory;
        link_.send(*std::exchange(output_, std::nullopt), now);
    }
}

std::string MemoryPort::stuck_on() const {
    const std::string name = label();
    if (!can_send()) {
        const bool far_writes = !write_queue_.empty() && writes_.holds_far_burst();
        return name + " cannot send, as its router's queue is full" +
               (far_writes
                    ? " of another mesh's writes, which wait for the port to acknowledge "
                      "earlier ones; drain fewer sub-tiles there in a round, or use the mover"
                    : "");
    }
    if (!writes_.all_incomplete()) {
        if (!reads_.busy() || has_room({.kind = FlitKind::read_request})) return {};
        return name +
               " is full, and its reads are behind those of a port that cannot send; requests and "
               "responses share the routers' queues, so raise noc.buffer_flits and "
               "port.queue_flits";
    }
    const Machine& machine = fabric_.context.machine;
    const auto served = [&](Cell kind) {
        return std::ranges::count_if(machine.layout.cells_of(kind), [&](Coord unit) {
            return machine.layout.port_of(unit) == cell_;
        });
    };
    return fmt::format(
        "{0} has given each of its {1} write slots to a burst whose data is queued behind one more "
        "burst; let at most {1} of its units write at once, or raise port.write_slots to {2}, a "
        "slot for each",
        name, machine.port.write_slots, served(Cell::cluster) + served(Cell::vector));
}

void MemoryPort::collect() {
    fabric_.context.figures.resources.push_back({label(), std::exchange(busy_, {})});
}

MemoryPort& port_for(const MemoryPorts& ports, const Fabric& fabric, Endpoint to) {
    const Layout& layout = fabric.context.machine.layout;
    const Coord cell = layout.dispatch_port(fabric.mesh.cell(to));
    return *ports[std::ranges::find(layout.ports(), cell) - layout.ports().begin()];
}

}  // namespace tpusim
