#pragma once

#include "isa/machine/dram_layout.hpp"

namespace tpusim {

/// The channels of a banked gmem in closed form, for either kind of core. Times are cycles. A run
/// is the part of a request that lies in one row of one channel. docs/dram.md has the derivations.
class BankedModel {
public:
    /// `machine` must outlive it.
    explicit BankedModel(const Machine& machine);

    [[nodiscard]] const DramLayout& layout() const { return layout_; }
    /// Of all the controllers together.
    [[nodiscard]] double channels() const;
    /// The bytes of each run of a request.
    [[nodiscard]] double run_bytes(double request) const;

    /// From a run's first data to the end of its last, with nothing else queued.
    [[nodiscard]] double run_alone(double run) const;
    /// How long a run holds a busy channel, where a share `misses` of the runs open a row.
    [[nodiscard]] double run_turn(double run, bool write, double misses) const;
    /// What turning the bus around adds to each written run, where reads are waiting.
    [[nodiscard]] double turnaround(double run) const;
    /// The bus's idle time for one turn to writing and back.
    [[nodiscard]] double both_turns() const;
    /// The mean wait of a read that finds its channel in a batch of writes.
    [[nodiscard]] double behind_writes(double run) const;

    /// What a read waits for a row that is not open, when `activates` are made a cycle in all.
    [[nodiscard]] double row_opening(double activates) const;
    /// From a refresh's falling due until data can move again.
    [[nodiscard]] double refresh_pause() const;
    /// The share of the time outside those pauses.
    [[nodiscard]] double between_refreshes() const;

    /// The most bytes that can have been acknowledged and not yet have crossed a bus.
    [[nodiscard]] double posted_bytes() const;

private:
    [[nodiscard]] double bursts_in(double run) const;
    [[nodiscard]] double burst_gap(bool write) const;
    [[nodiscard]] double bursts_in_batch(double run) const;

    const Machine& machine_;
    const Machine::Dram& dram_;
    DramLayout layout_;
};

}  // namespace tpusim
