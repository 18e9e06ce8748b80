#pragma once

#include <array>

#include "analytic/interlocked/causes.hpp"

namespace tpusim {

/// What the warnings are judged by. Each is from 0 to 1, and is a share of the stage's time unless
/// it says otherwise.
enum class Measure : std::uint8_t {
    /// How long the array works, and how long its core waits for memory and does not.
    array,
    waiting,
    not_waiting,
    /// How long these are held: the busiest shared link, the one that is busiest with writes, the
    /// DRAM, and the busiest of all that the cores share.
    network,
    write_link,
    dram,
    memory,
    /// What is left after the launch and the busiest unit or resource.
    unoverlapped,
    /// As in Stagger and Parting.
    opening,
    starved,
    straggle,
    parting,
    /// One request's hold on its channel, and one refresh.
    longest_turn,
    refresh,
    /// Standard deviations, summed over the passes: of the work that reaches one channel, of what
    /// herds add to that, and of a read's wait for misses.
    channel_scatter,
    herd_scatter,
    miss_scatter,
    /// The reads' waits at banks and channels.
    queued,
    /// The DRAM's time for MemoryUse::drifting.
    drift,
    /// As `dram` where reads and writes are half each, and 0 where there is only one kind.
    mixed,
    /// The share of the misses that are MemoryUse::marginal.
    marginal,
    /// The share of a read's time and slack that goes on queues; and the same for a refresh.
    queue_in_slack,
    refresh_in_slack,
    /// The shares of the bytes read that come through a relay, and that do not.
    relayed,
    unrelayed,
    /// One over the deepest ring's buffers, and over one more than the requests of a mean read.
    few_buffers,
    few_requests,
    /// These are 0 or 1.
    triangular,
    no_array,
    no_cache,
    fair_network,
    count
};

class Measures {
public:
    Measures(const TimedStage& timed, const MemoryUse& use, const Machine& machine);

    [[nodiscard]] double operator[](Measure which) const {
        return values_[static_cast<std::size_t>(which)];
    }

private:
    std::array<double, static_cast<std::size_t>(Measure::count)> values_{};
};

}  // namespace tpusim
