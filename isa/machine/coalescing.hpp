#pragma once

#include "isa/machine/machine.hpp"

namespace tpusim {

/// Which of a core's requests may be simulated as one. It saves the simulator's time, and is done
/// only where the machine would treat them nearly alike. Both models know it.
struct Coalescing {
    explicit Coalescing(const Machine& machine);

    /// Short runs within one line, up to this size in all.
    Bytes largest_gather;
    /// Reads of several lines that leave in one cycle. They come back one behind another, at this
    /// rate; 0 where they might not.
    double train_cycles_per_byte = 0;
};

}  // namespace tpusim
