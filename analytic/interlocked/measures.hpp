#pragma once

#include <array>

#include "analytic/interlocked/causes.hpp"

namespace tpusim {

/// What the warnings are judged by. Each is from 0 to 1, and is a share of the stage's time unless
/// it says otherwise.
enum class Measure : std::uint8_t {
    /// How long the array and the vector unit work, and how long their core waits for memory.
    array,
    vector,
    waiting,
    /// How long these are held: the busiest shared link, the one that is busiest with writes, the
    /// DRAM, and the busiest of all that the cores share.
    network,
    write_link,
    dram,
    memory,
    /// The same for the store's banks, the room in flight, the busier relay, the DRAM's writes
    /// and the launch.
    banks,
    in_flight,
    relay,
    dram_writes,
    launch,
    /// The same for the core's own link, and for the second busiest of its units and resources.
    own_link,
    second_busiest,
    /// How long the passes of loops with no slack hold what the cores share.
    tight_loops,
    /// The DRAM's time for reads that back up into the routers.
    backed_up,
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
    /// The longest round trip of a read, and the longest hold of one write on what the cores share.
    longest_read,
    longest_write,
    /// Standard deviations, summed over the passes: of the work that reaches one channel, of what
    /// herds add to that, and of a read's wait for misses.
    channel_scatter,
    herd_scatter,
    miss_scatter,
    /// The same for one slice of the L2; and `channel_scatter` where there is no L2.
    slice_scatter,
    uncached_scatter,
    /// The reads' waits at banks and channels.
    queued,
    /// The DRAM's time for MemoryUse::drifting, and for its `drifting_far`.
    drift,
    long_drift,
    /// As `dram` where reads and writes are half each, and 0 where there is only one kind.
    mixed,
    /// The share of the misses that are MemoryUse::marginal.
    marginal,
    /// The share of a read's time and slack that goes on queues; and the same for a refresh.
    queue_in_slack,
    refresh_in_slack,
    /// The same for its round trip; and `longest_turn` over itself and the round trip of a miss.
    trip_in_slack,
    turn_in_trip,
    /// The shares of the bytes read that come through a relay, and that do not.
    relayed,
    unrelayed,
    /// Those that other cores read too, and that an earlier instruction has.
    herded,
    reread,
    /// Those that do not wait for the DRAM, and what requests lack of a whole block or run.
    hitting,
    ragged,
    /// A mean read over itself and the bytes in flight, and the rest of that; and a mean request
    /// over the bytes in flight.
    long_reads,
    short_reads,
    long_requests,
    /// The DRAM's bytes over themselves and ten times the L2's size.
    turnover,
    /// One over the busy cores; and the cores over themselves and 32.
    few_cores,
    many_cores,
    /// The share of the cores that one of them waits for, and the rest.
    tied,
    untied,
    /// One over the waves; the waves over themselves and 10; and one over the channels.
    few_waves,
    many_waves,
    few_channels,
    /// Ten over itself and a core's reads; and the reads over themselves and 100.
    few_reads,
    many_reads,
    /// A router's buffer over itself and a request's flits.
    deep_routers,
    /// One over the deepest ring's buffers, and over one more than the requests of a mean read.
    few_buffers,
    few_requests,
    /// These are 0 or 1.
    triangular,
    rectangular,
    no_array,
    no_cache,
    cache,
    fair_network,
    routers,
    /// Some instances have more work than others.
    out_of_step,
    /// With no L2 and several channels: whether each has its own queue, or not.
    channels_followed,
    channels_by_odds,
    count
};

class Measures {
public:
    Measures(const TimedStage& timed, const MemoryUse& use, const Machine& machine);

    [[nodiscard]] double operator[](Measure which) const {
        return values_[static_cast<std::size_t>(which)];
    }

    [[nodiscard]] const auto& all() const { return values_; }

private:
    std::array<double, static_cast<std::size_t>(Measure::count)> values_{};
};

}  // namespace tpusim
