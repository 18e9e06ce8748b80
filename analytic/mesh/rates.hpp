#pragma once

#include "isa/machine/machine.hpp"

namespace tpusim::mesh {

/// The model works in fractions of a cycle, and rounds once a stage.
constexpr double real(Count count) { return static_cast<double>(count); }

/// A stream of like accesses through one memory port.
struct Service {
    /// From the port's taking the first until it is done with it.
    double first = 0;
    /// What each further one adds.
    double next = 0;

    [[nodiscard]] double of(double accesses) const { return first + (accesses - 1) * next; }
};

/// The time of each elementary thing, from the machine's description and its `cost.*` keys.
struct Rates {
    explicit Rates(const Machine& described);

    /// Entries of `words` in memory, each of which leaves the port as `words_out`.
    [[nodiscard]] Service entries(bool staged, double words, double words_out,
                                  bool quantised) const;
    /// A vector core's reads, of one word each.
    [[nodiscard]] Service single_words(bool staged) const;
    /// A port writes one burst at a time.
    [[nodiscard]] double write_burst(bool staged, double words) const;
    /// The bursts of this size that a port holds before it takes no more.
    [[nodiscard]] double bursts_held(Count words) const;
    [[nodiscard]] double transit(Coord from, Coord to) const;

    const Machine* machine;
    double hop;
    double flit;
    double kick;
    /// One step of an array at its `cluster.macs_per_cycle`.
    double step;
    /// From a sweep's last step until the next sweep may start.
    double sweep_gap;
    /// What a DRAM access costs a port besides its data.
    double read_latency;
    double write_latency;
    double staging_word;
    /// The flits that one router input holds.
    double router_flits;
    /// The ports that the stage keeps busy, which share the DRAM and the staging store.
    double busy_ports = 1;

private:
    [[nodiscard]] double on_dram_bus(double words) const;
    [[nodiscard]] Service reads(bool staged, double words, double overhead) const;
};

}  // namespace tpusim::mesh
