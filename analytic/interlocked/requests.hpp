#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "analytic/interlocked/channel_queues.hpp"
#include "analytic/interlocked/unroll.hpp"

namespace tpusim {

/// The time of something that waits for what has yet to be worked out.
constexpr double kUnknown = std::numeric_limits<double>::infinity();

/// Why a site's passes through memory took as long as they did, summed over those worked out.
struct Delays {
    /// What a mean request spent on each cause.
    double latency = 0;
    double noc = 0;
    double bandwidth = 0;
    /// Whole passes: the round trip, and what each resource added to it when it was the slowest.
    double unloaded = 0;
    ByShared<double> added{};
};

/// One execution's pass through memory.
struct Pass {
    const Route* route = nullptr;
    std::int32_t execution = 0;
    int site = 0;
    /// It moves the route's bytes `copies` times. All its times are then `stretch` times as long.
    double copies = 1;
    double stretch = 1;
    /// As Execution::pushing.
    double pushing = 1;
    /// Null where the channels are taken as one.
    const float* channel_shares = nullptr;
    /// The least time from its first request to the next pass's.
    double paced = 0;
    /// How long the later reads hold the busiest link. Only those of other cores can overtake it.
    double later = 0;
    /// When it is asked for. A write's last byte is ready at `ready`.
    double asked = 0;
    double ready = 0;

    /// The share of it that has been let in flight.
    double sent = 0;
    /// When the last of that left the core, and when it had arrived or been acknowledged.
    double left = 0;
    double arrived = 0;
    /// The same for the core that waits for the busiest channel, where that is later.
    double latest = 0;
    Shared slowest = Shared::link_in;

    [[nodiscard]] double bytes() const { return route->asked * copies; }
    /// When its next byte is ready to leave.
    [[nodiscard]] double next_ready() const { return asked + (ready - asked) * sent; }
    [[nodiscard]] double usable() const { return std::max(arrived, latest); }
    void explain(Delays& delays) const;
};

/// Times one core's passes through memory, while the others do the like. Reads leave the core in
/// order and so do writes, a piece at a time, as far as the bytes in flight allow. Each resource
/// serves the pieces as they come.
class Requests {
public:
    /// Room in flight comes back in at most `most_returns` parts, each of which lets a piece leave.
    Requests(const Prices& prices, Bytes window, std::size_t most_returns, ChannelQueues channels);

    void ask(const Pass& pass);
    /// When the next piece of a read, or of a write, leaves.
    [[nodiscard]] double next_at(bool writes) const { return lane(writes).next_at; }
    /// Sends it. If it was the last of its pass, returns that, which lasts until the next ask().
    /// Call it in order of time.
    const Pass* send(bool writes);

private:
    /// Room in flight that comes back.
    struct Return {
        double at = 0;
        double bytes = 0;
    };
    struct Lane {
        std::vector<Pass> passes;
        std::size_t next = 0;
        double next_at = kUnknown;
        /// No piece leaves before this.
        double free = 0;
        double room = 0;
        std::size_t most_returns = 0;
        /// The latest first.
        std::vector<Return> returns;
        /// The part of a request that has yet to be counted as a miss.
        double unmissed = 0.5;

        /// With too many returns, it joins the nearest.
        void give_back(double at, double bytes);
    };
    struct Piece;

    [[nodiscard]] const Lane& lane(bool writes) const { return writes ? writes_ : reads_; }
    void schedule(Lane& lane) const;
    [[nodiscard]] Piece cut(Lane& lane, const Pass& pass) const;
    /// How long a piece of a write holds the channels.
    [[nodiscard]] double write_hold(const Pass& pass, const Piece& piece) const;
    template <Shared resource>
    void serve(Pass& pass, Piece& piece);
    void change_lead(const Route& route, const Piece& piece, bool last);
    void return_room(Lane& lane, const Route& route, Piece& piece) const;

    Stagger stagger_;
    /// A core's bytes in flight.
    double window_;
    Lane reads_;
    Lane writes_;
    /// When each resource will have served all that it has been sent.
    ByShared<double> free_{};
    /// The same for the channels' reads.
    double reads_served_ = -kUnknown;
    ChannelQueues channels_;
    /// By Instruction::id: when its last pass arrived.
    std::vector<double> arrivals_;
};

}  // namespace tpusim
