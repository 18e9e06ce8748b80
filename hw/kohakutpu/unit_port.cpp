#include "hw/kohakutpu/unit_port.hpp"

#include <fmt/format.h>

#include "isa/base/text.hpp"

namespace tpusim {

UnitPort::UnitPort(Fabric& fabric, Unit& owner, Coord cell)
    : fabric_(fabric),
      owner_(owner),
      cell_(cell),
      self_(fabric.mesh.endpoint(cell)),
      memory_(fabric.mesh.endpoint(fabric.context.machine.layout.port_of(cell))),
      instruction_room_(fabric.context.machine.dispatch.instruction_queue + kQueueStages),
      data_room_(fabric.context.machine.dispatch.receive_queue + kQueueStages) {
    fabric.mesh.attach(cell, owner, link_, *this);
}

Issued UnitPort::take_instruction(Cycles now) {
    in_flight_ = instructions_.pop();
    idle_at_ = kNever;
    made_room(now);
    ++fabric_.context.figures.counters.instructions;
    return fabric_.instructions.take(in_flight_.record);
}

void UnitPort::retire(Cycles done) {
    // The record tells the dispatcher whether a kick has ended, which returns no credit.
    completions_.push({.to = in_flight_.from,
                       .from = self_,
                       .kind = FlitKind::completion,
                       .last = true,
                       .record = in_flight_.last ? Handle{1} : Handle{0}},
                      done + kQueueCycles);
    idle_at_ = done + 1_cy;
}

Flit UnitPort::take_data(Cycles now) {
    const Flit flit = data_.pop();
    data_free_at_ = now + 1_cy;
    made_room(now);
    return flit;
}

std::string UnitPort::backlog() const {
    if (link_.free_at() == kNever) return "cannot send, as its router's queue is full";
    if (data_.empty()) return {};
    return fmt::format("holds {} flits from {} that no instruction takes", data_.size(),
                       to_string(fabric_.mesh.cell(data_.front().from)));
}

bool UnitPort::has_room(const Flit& flit) const {
    return drops(flit) || (instructions_.size() < instruction_room_ && data_.size() < data_room_);
}

void UnitPort::deliver(const Flit& flit, Cycles at) {
    if (drops(flit)) return;
    const bool instruction = flit.kind == FlitKind::instruction;
    TimedQueue<Flit>& queue = instruction ? instructions_ : data_;
    queue.push(flit, at + kQueueCycles);
    if (queue.size() == 1) owner_.wake_at(instruction ? instruction_at() : data_at());
}

}  // namespace tpusim
