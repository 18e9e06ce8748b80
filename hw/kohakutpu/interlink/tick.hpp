#pragma once

#include <algorithm>

#include "hw/engine/ring.hpp"

namespace tpusim::interlink {

/// One cycle of clocked logic, which learns on the way when it must next be clocked.
struct Tick {
    Cycles now;
    Cycles next = kNever;

    /// Whether `cycle` has come. If not, the logic waits for it.
    bool reached(Cycles cycle) {
        if (cycle <= now) return true;
        next = std::min(next, cycle);
        return false;
    }
    /// A register has changed, so more may happen in the next cycle.
    void acted() { next = now + 1_cy; }
};

}  // namespace tpusim::interlink
