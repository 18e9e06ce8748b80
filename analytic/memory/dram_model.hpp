#pragma once

#include <limits>
#include <optional>

#include "analytic/memory/banked_model.hpp"

namespace tpusim {

/// What one access asks of the DRAM.
struct DramLoad {
    /// The bytes of a mean request.
    double request = 0;
    /// Bytes read from the DRAM, and written to it, for each byte of the access.
    double read = 0;
    double written = 0;
    /// With no reads about, the bus is not turned around.
    bool after_reads = false;
    /// The most bytes of such accesses that the cores' room in flight lets through in a cycle.
    double greatest_rate = std::numeric_limits<double>::infinity();
};

/// What one request costs, in cycles.
struct DramCost {
    /// What a read adds to a round trip besides its turn, with nothing queued.
    double latency = 0;
    /// How long it holds its one of `gmem.channels`.
    double turn = 0;
    /// A banked controller is this many queues side by side, each as many times as slow.
    double queues = 1;
    /// A request waits for the slowest of its runs, which is this many times a run's mean wait.
    double slowest_run = 1;
    /// How long a refresh stops all the channels.
    double pause = 0;
    /// The share of `turn` that goes on turning the bus around.
    double turning = 0;
    /// How long the writes that its queues can hold take to drain.
    double posted = 0;
};

/// The memory channels as interlocked cores meet them, with the `cost.*` keys applied.
class DramModel {
public:
    /// `machine` must outlive it.
    explicit DramModel(const Machine& machine);

    /// Bytes a cycle of all the channels together, from open rows.
    [[nodiscard]] double bandwidth() const { return bandwidth_; }
    /// What a miss adds to a round trip, at least.
    [[nodiscard]] double latency() const { return latency_; }
    [[nodiscard]] DramCost cost(const DramLoad& load) const;

private:
    const Machine& machine_;
    double latency_;
    double bandwidth_;
    std::optional<BankedModel> banked_;
};

}  // namespace tpusim
