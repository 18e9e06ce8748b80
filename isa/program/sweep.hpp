#pragma once

#include "isa/machine/machine.hpp"
#include "isa/program/instruction.hpp"

// What one sweep costs a cluster. Both models take it from here; docs/arrays.md derives it.

namespace tpusim {

constexpr Count steps_of(const Gemm& gemm) {
    return checked_mul(checked_mul(gemm.gm, gemm.gn), gemm.nk);
}

struct SweepCounts {
    /// Of the cells that work, padding included.
    Count macs = 0;
    /// Entries read from each side of L1.
    Count a_reads = 0;
    Count b_reads = 0;
    /// Sub-tiles written into the accumulator.
    Count updates = 0;
};
SweepCounts sweep_counts(const Gemm& gemm, const Machine& machine);

/// In cycles.
struct SweepTime {
    /// Until the next sweep may start.
    double busy = 0;
    /// From then until its last sum is in the accumulator.
    double latency = 0;
};
/// For an interlocked cluster, one of `active` that share the power limit.
SweepTime sweep_time(const Gemm& gemm, const Machine& machine, Count active);

/// The elements of m, n and k that one array takes at a time. One that streams has 1.
struct ArraySpan {
    Count m = 1;
    Count n = 1;
    Count k = 1;
};
ArraySpan array_span(const Machine& machine);

}  // namespace tpusim
