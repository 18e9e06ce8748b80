#pragma once

#include <vector>

#include "analytic/interlocked/unroll.hpp"

namespace tpusim {

/// How long the executions from `begin` to `end` hold each resource, each by its weight.
ByShared<double> held_by(const Unrolled& unrolled, std::int32_t begin, std::int32_t end);

/// What the trips that were skipped add.
struct Skipped {
    double cycles = 0;
    /// A part of that which the leading actor neither worked nor waited in the measured trips.
    struct Unfelt {
        const Execution* awaited = nullptr;
        double cycles = 0;
        bool for_memory = false;
    };
    std::vector<Unfelt> unfelt;
};

/// `done` has when each execution was done.
Skipped time_skipped(const Unrolled& unrolled, const std::vector<double>& done, Actor leader);

}  // namespace tpusim
