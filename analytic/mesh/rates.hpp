#pragma once

#include "isa/figures/figures.hpp"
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

/// What those accesses cost a memory port.
struct Service {
    /// From its taking the first until it has read the last.
    double cycles = 0;
    /// What each adds where the next instruction's follow at once.
    double each = 0;
};

/// The time of each elementary thing, from the machine's description and its `cost.*` keys.
struct Rates {
    explicit Rates(const Machine& described);

    /// Says what a stage has competing for memory: `units` in all, on `ports` at a time.
    void share_memory(double ports, double units, const Counters& moved);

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
    /// How many ports use the DRAM while the busiest one does, on average; and the staging store.
    double dram_ports = 1;
    double staging_ports = 1;
    /// The windows of memory that are being walked, each of which keeps a row open.
    double streams = 1;

private:
    [[nodiscard]] double row_delay(const Access& access) const;
    [[nodiscard]] double share_between_refreshes() const;
    [[nodiscard]] double with_refresh(double cycles) const;
    [[nodiscard]] Service reads(const Access& access, double overhead, double pace) const;
};

}  // namespace tpusim::mesh
