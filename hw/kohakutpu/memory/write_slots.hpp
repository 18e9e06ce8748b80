#pragma once

#include <vector>

#include "hw/kohakutpu/fabric.hpp"
#include "hw/kohakutpu/memory/memory_interface.hpp"

namespace tpusim {

/// The write side of a memory port. Bursts from different senders interleave on the mesh, so each
/// is gathered in a slot; whole ones are written one at a time, in the order that they filled.
class WriteSlots {
public:
    explicit WriteSlots(Fabric& fabric);

    /// When a header would find a free slot. Data always finds its own.
    [[nodiscard]] Cycles gather_at(const Flit& flit) const {
        if (flit.kind == FlitKind::write_data || free_ > 1) return {};
        return free_ == 0 ? kNever : last_freed_at_;
    }
    void gather(const Flit& flit, Cycles now);

    [[nodiscard]] bool writing() const { return writing_ != kNoSlot; }
    [[nodiscard]] Cycles write_at() const { return writing() ? kNever : full_.ready_at(); }
    /// Stores the oldest full slot's values, and returns the burst to be timed.
    MemoryInterface::Burst write();
    /// Frees the slot being written, and returns the acknowledgement for its sender.
    Flit acknowledge(Cycles now);

    /// Whether every slot holds a burst that lacks words, so that none can be written and freed.
    [[nodiscard]] bool all_incomplete() const { return free_ == 0 && full_.empty() && !writing(); }
    /// Whether the burst being written came from another mesh.
    [[nodiscard]] bool holds_far_burst() const {
        return writing() && slots_[writing_].far_sender != kNoHandle;
    }

private:
    static constexpr int kNoSlot = -1;
    struct Slot {
        Flit header;
        MemoryInterface::Burst burst;
        std::vector<Handle> words;
        Handle far_sender = kNoHandle;
        Cycles free_at;
    };

    /// The first slot that gathers for this sender, which is the one that its data goes to.
    [[nodiscard]] int first_gathering(Endpoint sender) const;

    Fabric& fabric_;
    std::vector<Slot> slots_;
    Count free_;
    Cycles last_freed_at_;
    TimedQueue<int> full_;
    int writing_ = kNoSlot;
};

}  // namespace tpusim
