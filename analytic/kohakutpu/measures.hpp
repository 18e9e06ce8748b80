#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "analytic/kohakutpu/sequencer.hpp"
#include "isa/figures/figures.hpp"

namespace tpusim::kohakutpu {

/// How far a stage leans on the parts of the model that are averages. Each is from 0 to 1, and is a
/// share of the stage's time unless it says otherwise.
enum class Measure : std::uint8_t {
    /// The dispatcher is busy, where several cores wait for it.
    dispatcher,
    /// In the worst port: single reads alternate with writes, and what they would take longer if
    /// all did.
    mixed_words,
    batching,
    /// Its writes wait in the routers; the same where cores hand over; and for how long they do
    /// after the stage's end.
    backed_up,
    handover_backed_up,
    left_in_routers,
    /// A port is at work that the reads of several vector cores overflow, as do its writes.
    shared_port,
    /// How long the busiest of each is at work: a port's two engines, and the second one's reads
    /// and writes. Then the time in which neither engine is, and the work of a mean port.
    entry_engine,
    word_engine,
    word_reads,
    port_writes,
    port_idle,
    mean_port,
    /// The DRAM is busy: in all, with writes, and with the reads of a stage that has no fill.
    dram,
    dram_writes,
    words_on_dram,
    /// words_on_dram * other_ports, and min(word_reads, entry_engine).
    words_meet,
    words_among_entries,
    /// A banked DRAM's one bus is busy; and 2 * min(its reads, its writes).
    banked_bus,
    bus_turns,
    /// The busiest port would wait for rows, if every read had to open one.
    row_opening,
    /// What the worst order of the ports' reads would cost over the best, and half of what the
    /// busiest port's reads would take in it.
    order,
    worst_order,
    /// The active units' time by Cause, where `starved` is its `dispatch`.
    working,
    latency,
    bandwidth,
    noc,
    hazard,
    starved,
    barrier,
    /// What is left after the busiest engine, the DRAM, the dispatcher or the units' work.
    unoverlapped,
    /// 4 / (gmem.reads_in_flight + 3), and 1 minus that.
    short_window,
    overlapped_reads,
    /// 1 - 1 / (the busy ports), and 1 - 1 / (the most units on one of them).
    other_ports,
    port_mates,
    /// t / (t + a read's latency), where t is the longest transit to a port.
    long_transit,
    /// 32 / (32 + the words that a port holds), and 64 / (64 + the flits that a router holds).
    shallow_port,
    shallow_routers,
    /// 2 / (1 + the waves), and 1 minus that.
    few_waves,
    many_waves,
    /// These are 0 or 1, and each pair adds up to 1.
    hands_over,
    no_handover,
    fills,
    no_fills,
    banked,
    ideal,
    reads_followed,
    mean_paces,
    kicks_followed,
    mean_kicks,
    /// 1 where the mean paces come from a sample of the reads' order.
    sampled,
    count
};

class Measures {
public:
    [[nodiscard]] double operator[](Measure which) const {
        return values_[static_cast<std::size_t>(which)];
    }
    void set(Measure which, double share) {
        values_[static_cast<std::size_t>(which)] = std::clamp(share, 0.0, 1.0);
    }

    [[nodiscard]] const auto& all() const { return values_; }

private:
    std::array<double, static_cast<std::size_t>(Measure::count)> values_{};
};

/// Leaves out those of the order of reads, which takes the stage's contention.
Measures measures_of(const Fabric& fabric, std::span<Sequencer* const> sequencers,
                     const StageFigures& figures, double cycles, double dispatcher_busy);

}  // namespace tpusim::kohakutpu
