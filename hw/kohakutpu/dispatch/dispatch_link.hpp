#pragma once

#include "hw/engine/module.hpp"
#include "hw/network/flit/flit.hpp"

namespace tpusim {

/// The queues between the dispatcher and the memory ports whose links it borrows, and what the
/// interlink tells the host.
class DispatchLink {
public:
    void set_dispatcher(Module& dispatcher) { dispatcher_ = &dispatcher; }

    [[nodiscard]] bool has_room() const { return outgoing_.size() < kRoom; }
    /// `port` may send it from cycle `from`.
    void queue_instruction(const Flit& flit, Module& port, Cycles from) {
        if (outgoing_.empty()) port.wake_at(from);
        outgoing_.push({flit, &port}, from);
    }

    [[nodiscard]] Cycles instruction_at(const Module& port) const {
        return !outgoing_.empty() && outgoing_.front().port == &port
                   ? std::max(outgoing_.ready_at(), free_at_)
                   : kNever;
    }
    Flit take_instruction(Cycles now) {
        if (!has_room()) dispatcher_->wake_at(now + 1_cy);
        const Flit flit = outgoing_.pop().flit;
        free_at_ = now + 1_cy;
        if (!outgoing_.empty())
            outgoing_.front().port->wake_at(instruction_at(*outgoing_.front().port));
        return flit;
    }

    void signal(const Flit& flit, Cycles at) {
        signals_.push(flit, at);
        dispatcher_->wake_at(at);
    }
    TimedQueue<Flit>& signals() { return signals_; }

    /// A ring from that mesh is counted.
    void ring(Count sender, Cycles at) {
        rings_.push(sender, at);
        dispatcher_->wake_at(at);
    }
    TimedQueue<Count>& rings() { return rings_; }

    /// A move or a ring holds the host from begin_step() until the cycle given to step_done().
    void begin_step() { step_done_at_ = kNever; }
    void step_done(Cycles at) {
        step_done_at_ = at;
        dispatcher_->wake_at(at);
    }
    [[nodiscard]] Cycles step_done_at() const { return step_done_at_; }

private:
    /// A queue of 16, and its output stages.
    static constexpr Count kRoom = 18;
    struct Outgoing {
        Flit flit;
        Module* port = nullptr;
    };

    Module* dispatcher_ = nullptr;
    TimedQueue<Outgoing> outgoing_;
    Cycles free_at_;
    TimedQueue<Flit> signals_;
    TimedQueue<Count> rings_;
    Cycles step_done_at_;
};

}  // namespace tpusim
