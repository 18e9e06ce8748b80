#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analytic/memory/banked_model.hpp"
#include "isa/base/real.hpp"
#include "isa/figures/figures.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim::kohakutpu {

/// The like accesses to memory that one instruction makes.
struct Access {
    bool staged = false;
    double words = 1;
    double count = 1;
    /// Bytes from one to the next.
    double stride = 0;
};

/// A part of the busiest port's work, during which the same ports have work left.
struct PortPhase {
    double share = 1;
    double ports = 1;
    /// See ReadOrder::blocking().
    double blocking = 0;
};

/// Who competes for the DRAM and the staging store in a stage.
struct MemoryContention {
    double units = 1;
    /// The units over those of the busiest port.
    double ports = 1;
    /// For each of a port's engines; the most ports come first.
    std::vector<PortPhase> entries{PortPhase{}};
    std::vector<PortPhase> bursts{PortPhase{}};
    /// The ports have like loads, so they reach the same instruction `stagger` apart.
    bool in_step = false;
    double stagger = 0;
    /// The share of the time that a port is at work.
    double duty = 1;
    /// The same, as far as that work is in the way of a vector core's reads of the DRAM.
    double word_duty = 1;
    /// The share of the time that a banked DRAM's bus carries writes instead of such reads.
    double bus_writing = 0;
    /// The bytes from the lowest address of gmem in use to the highest.
    double span = 1;
};

/// What those accesses cost a memory port.
struct Service {
    /// From its taking the first until it has read the last.
    double cycles = 0;
    /// What each adds where the next instruction's follow at once.
    double each = 0;
    /// The path that the ports share sets that pace.
    bool path_bound = false;
    /// A read with none other in flight.
    double alone = 0;
};

/// The steps that one entry of a fill takes from memory through its port.
struct EntryRead {
    bool staged = false;
    double words = 0;
    /// From the read's issue until an idle memory begins to answer.
    double latency = 0;
    /// For how long it holds the DRAM or the staging store, and the path that the ports share.
    double in_memory = 0;
    double on_path = 0;
    double quantising = 0;
    /// From its leaving the quantiser until the port takes the next.
    double restart = 0;
    /// To all its receivers.
    double words_out = 0;
};

/// What an fp16 entry costs the busiest port, in the best order of the ports' reads and the worst.
struct OrderPaces {
    double best = 0;
    double worst = 0;
};

/// What one write burst takes of a banked DRAM, whose one bus also carries the reads.
struct BusWrite {
    /// In a batch of writes, and where the bus is turned around for it alone.
    double in_batch = 0;
    double alone = 0;
};

/// The time of each elementary thing, from the machine's description and its `cost.*` keys.
struct Rates {
    explicit Rates(const Machine& described);

    /// Sets the competition for the stage that moves so much.
    void share_memory(const MemoryContention& competing, const Counters& moved);
    /// Whether that competition can slow a port at all.
    [[nodiscard]] bool memory_can_limit(const Counters& moved) const;

    /// Entries, each of which leaves the port as `words_out`.
    [[nodiscard]] Service entries(const Access& access, double words_out, bool quantised) const;
    [[nodiscard]] EntryRead entry_read(const Access& access, double words_out,
                                       bool quantised) const;
    [[nodiscard]] EntryRead word_read(const Access& access) const;
    [[nodiscard]] OrderPaces order_paces() const;
    /// A vector core's reads, of one word each.
    [[nodiscard]] Service single_words(const Access& access) const;
    /// One burst, as a port writes one at a time.
    [[nodiscard]] Service write_burst(const Access& access) const;
    /// Nothing unless it goes to a banked DRAM.
    [[nodiscard]] std::optional<BusWrite> bus_write(const Access& access) const;
    /// The time on the bus of as many reads as a banked DRAM can queue.
    [[nodiscard]] double read_queue_cycles() const;
    /// From a burst's landing in memory until the port knows.
    [[nodiscard]] double acknowledging(bool staged) const;
    /// The bursts of this size that a port holds before it takes no more.
    [[nodiscard]] double bursts_held(Count words) const;
    [[nodiscard]] double on_dram_bus(double words) const;
    /// The least time in which a banked DRAM's one bus takes a grid's reads and writes together.
    [[nodiscard]] double both_on_banked_bus(const Counters& moved) const;
    /// The share of a read's time that goes to opening its row, where it misses.
    [[nodiscard]] double row_opening_share() const;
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
    /// In this stage, a ReadOrder times the fills. Otherwise each takes its port's mean pace.
    bool follows_reads = false;
    /// In this grid, a KickOrder times the dispatcher. Otherwise each core gets its mean share.
    bool follows_kicks = false;

private:
    [[nodiscard]] double ports_on_memory(const Access& access, const PortPhase& phase,
                                         double duty) const;
    /// The cycles for which a burst holds the path that the ports share.
    [[nodiscard]] double on_path(double words) const;
    /// The share of the accesses that find their row closed, in a banked gmem.
    [[nodiscard]] double row_misses(const Access& access) const;
    /// What one access takes of a DRAM that is never idle.
    [[nodiscard]] double on_busy_bus(const Access& access, bool write) const;
    [[nodiscard]] double read_alone(const Access& access, double overhead) const;
    [[nodiscard]] Service reads(const Access& access, std::span<const PortPhase> phases,
                                double overhead, double pace) const;

    std::optional<BankedModel> banked_;
    MemoryContention contention_;
    /// The share of a port's reading time that goes to the staging store, and to the DRAM.
    double at_staging_ = 1;
    double at_dram_ = 1;
};

}  // namespace tpusim::kohakutpu
