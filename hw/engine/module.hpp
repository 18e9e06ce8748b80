#pragma once

#include <sysc/kernel/sc_module.h>

#include <algorithm>
#include <string>

#include "hw/engine/calendar.hpp"

namespace tpusim {

/// A block of hardware that sleeps until its next event. On a mesh, whatever one module does to
/// another takes effect in a later cycle, so their order within a cycle changes nothing.
class Module : public sc_core::sc_module {
public:
    /// `kind` is a plain word; SystemC's name for the module is made unique from it.
    Module(const char* kind, Calendar& calendar)
        : sc_module(sc_core::sc_module_name(sc_core::sc_gen_unique_name(kind))),
          calendar_(calendar) {}

    /// Asks for a step at `cycle`, unless an earlier one is already due.
    void wake_at(Cycles cycle) {
        if (cycle >= due_) return;
        due_ = cycle;
        calendar_.post(cycle, this, kNoHandle);
    }

    /// For work that moves in many independent pieces: receive(message) is called at `cycle`.
    /// Those of one cycle come in the order posted.
    [[gnu::always_inline]] void post(Cycles cycle, Handle message) {
        calendar_.post(cycle, this, message);
    }

    void serve(Handle message, Cycles now) {
        if (message != kNoHandle) {
            receive(message, now);
        } else if (due_ == now) {
            due_ = kNever;
            wake_at(std::max(step(now), now + 1_cy));
        }
    }

protected:
    /// Does what can be done in this cycle. Returns the next cycle in which it could do more
    /// without being woken, or kNever.
    virtual Cycles step(Cycles /*now*/) { return kNever; }

    virtual void receive(Handle /*message*/, Cycles /*now*/) {}

private:
    Calendar& calendar_;
    Cycles due_ = kNever;
};

}  // namespace tpusim
