#pragma once

#include "isa/machine/machine.hpp"

namespace tpusim::mesh {

/// The model works in fractions of a cycle, and rounds once a stage.
constexpr double real(Count count) { return static_cast<double>(count); }

/// The like accesses to memory that one instruction makes.
struct Access {
    bool staged = false;
    double words = 1;
    double count = 1;
    /// Bytes from one to the next.
    double stride = 0;
};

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

    /// Entries, each of which leaves the port as `words_out`.
    [[nodiscard]] Service entries(const Access& access, double words_out, bool quantised) const;
    /// A vector core's reads, of one word each.
    [[nodiscard]] Service single_words(const Access& access) const;
    /// A port writes one burst at a time.
    [[nodiscard]] double write_burst(const Access& access) const;
    /// From a burst's landing in memory until the port knows.
    [[nodiscard]] double acknowledging(bool staged) const;
    /// The bursts of this size that a port holds before it takes no more.
    [[nodiscard]] double bursts_held(Count words) const;
    [[nodiscard]] double on_dram_bus(double words) const;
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
    /// How many ports use the DRAM or the staging store while the busiest one does, on average.
    double busy_ports = 1;

private:
    [[nodiscard]] double row_delay(const Access& access) const;
    [[nodiscard]] double with_refresh(double cycles) const;
    [[nodiscard]] Service reads(const Access& access, double overhead) const;
};

}  // namespace tpusim::mesh
