#include "hw/kohakutpu/memory/write_slots.hpp"

#include <fmt/format.h>

#include <utility>

#include "isa/base/text.hpp"

namespace tpusim {

WriteSlots::WriteSlots(Fabric& fabric)
    : fabric_(fabric), slots_(fabric.context.machine.port.write_slots), free_(std::ssize(slots_)) {}

int WriteSlots::first_gathering(Endpoint sender) const {
    const auto slot = std::ranges::find_if(slots_, [&](const Slot& each) {
        return each.header.from == sender && std::ssize(each.words) < each.burst.words;
    });
    return static_cast<int>(slot - slots_.begin());
}

void WriteSlots::gather(const Flit& flit, Cycles now) {
    if (flit.kind == FlitKind::write_header) {
        Slot& slot =
            *std::ranges::find_if(slots_, [&](const Slot& each) { return each.free_at <= now; });
        --free_;
        const BurstHeader header = fabric_.headers.take(flit.record);
        slot.header = flit;
        slot.burst = {header.address, header.words};
        slot.words.clear();
        slot.far_sender = header.far_sender;
        slot.free_at = kNever;
        return;
    }
    const int open = first_gathering(flit.from);
    Slot& slot = slots_[open];
    if (flit.record != slot.far_sender) {
        fabric_.context.fault(
            "fault", now,
            fmt::format("the units at {} of two meshes write the memory of mesh {} at once, and "
                        "its port, which knows a sender by its cell, mixes their words; let them "
                        "take turns, or write from different cells",
                        to_string(fabric_.mesh.cell(flit.from)), fabric_.number));
    }
    slot.words.push_back(flit.data);
    if (std::ssize(slot.words) == slot.burst.words) full_.push(open, now + kQueueCycles);
}

MemoryInterface::Burst WriteSlots::write() {
    writing_ = full_.pop();
    const Slot& slot = slots_[writing_];
    if (slot.far_sender != kNoHandle) {
        fabric_.far_writes.land(slot.burst.address, kWordBytes * slot.burst.words);
    }
    if (fabric_.context.values) {
        for (Count i = 0; i < slot.burst.words; ++i) {
            fabric_.context.memory.write(slot.burst.address + (kWordBytes * i).count(),
                                         fabric_.words.take(slot.words[i]));
        }
    }
    return slot.burst;
}

Flit WriteSlots::acknowledge(Cycles now) {
    Slot& slot = slots_[std::exchange(writing_, kNoSlot)];
    const Flit& header = slot.header;
    ++free_;
    last_freed_at_ = slot.free_at = now + 2_cy;
    return {.to = header.from,
            .kind = FlitKind::write_acknowledgement,
            .last = true,
            .tag = header.tag};
}

}  // namespace tpusim
