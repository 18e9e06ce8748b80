#pragma once

#include "hw/core/unit.hpp"
#include "hw/kohakutpu/fabric.hpp"

namespace tpusim {

/// What a unit says of a header in the middle of a burst from the same cell.
constexpr const char* kMixedBursts =
    "gets bursts from two meshes at once, and cannot tell their flits apart; let the senders take "
    "turns, or use separate rounds";

/// A unit's place on the mesh: queues for instructions and for data, and one output register that
/// completion signals have first call on. It wakes its owner for whatever arrives.
class UnitPort final : public Receiver {
public:
    /// A cluster drops the acknowledgements of its writes at the door; a vector core queues them.
    UnitPort(Fabric& fabric, Unit& owner, Coord cell);

    [[nodiscard]] Coord cell() const { return cell_; }
    [[nodiscard]] Endpoint self() const { return self_; }
    [[nodiscard]] Endpoint memory() const { return memory_; }

    /// When the next instruction can be taken: never while one is in flight.
    [[nodiscard]] Cycles instruction_at() const {
        return completions_.size() >= kCompletionRoom
                   ? kNever
                   : std::max(instructions_.ready_at(), idle_at_);
    }
    Issued take_instruction(Cycles now);
    /// The unit reports the instruction done in cycle `done`, which may still be to come.
    void retire(Cycles done);

    [[nodiscard]] Cycles data_at() const { return std::max(data_.ready_at(), data_free_at_); }
    [[nodiscard]] const Flit& next_data() const { return data_.front(); }
    Flit take_data(Cycles now);

    /// The owner calls this first in every step, and steps again no later than completion_at().
    void send_completion(Cycles now) {
        if (completion_at() <= now) link_.send(completions_.pop(), now);
    }
    [[nodiscard]] Cycles completion_at() const {
        return std::max(completions_.ready_at(), link_.free_at());
    }
    /// When the output register can take the owner's flit, which then crosses a cycle later.
    [[nodiscard]] Cycles send_at() const { return link_.free_at(); }
    void send(Flit flit, Cycles now) {
        flit.from = self_;
        link_.send(flit, now);
    }

    /// For Unit::stuck_on(): what is left in its queues.
    [[nodiscard]] std::string backlog() const;

    [[nodiscard]] bool has_room(const Flit& flit) const override;
    void deliver(const Flit& flit, Cycles at) override;

private:
    static constexpr Count kCompletionRoom = 16 + kQueueStages;

    [[nodiscard]] bool drops(const Flit& flit) const {
        return flit.kind == FlitKind::write_acknowledgement &&
               owner_.unit_kind() == UnitKind::cluster;
    }

    Fabric& fabric_;
    Unit& owner_;
    Coord cell_;
    Endpoint self_;
    Endpoint memory_;
    Count instruction_room_;
    Count data_room_;
    Link link_;
    TimedQueue<Flit> instructions_;
    TimedQueue<Flit> data_;
    TimedQueue<Flit> completions_;
    Flit in_flight_;
    Cycles idle_at_;
    Cycles data_free_at_;
};

}  // namespace tpusim
