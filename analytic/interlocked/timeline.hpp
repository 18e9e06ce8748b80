#pragma once

#include <array>
#include <vector>

#include "analytic/interlocked/route.hpp"
#include "analytic/interlocked/unroll.hpp"

namespace tpusim {

/// Requests that leave a core in the order of the program: the reads of its fills, of its vector
/// core and of its relays, and all its writes.
enum class Lane : std::uint8_t { fills, vector_reads, relayed, writes };
constexpr std::size_t kLaneCount = 4;

/// Times of a core that belong to no one actor.
enum class Clock : std::uint8_t {
    vector_fills_landed,
    vector_drains_sent,
    writes_acknowledged,
    a_relayed,
    b_relayed
};
constexpr std::size_t kClockCount = 5;

/// Who stands still, and for what.
enum class Wait : std::uint8_t {
    array_for_memory,
    array_for_unit,
    core_for_memory,
    core_for_unit,
    core_for_instruction
};
constexpr std::size_t kWaitCount = 5;

/// When an instruction was done.
struct Stamp {
    double time = 0;
    int site = -1;
};

/// The times at which each part of one core is next free. A loop in its steady state moves each
/// of them on by the same amount in every trip, which is how trips are skipped.
class Timeline {
public:
    /// `window` is how many instructions a core holds. `executions` must outlive it.
    Timeline(const std::vector<Execution>& executions, std::size_t sites, Count window);

    /// When an actor may start its next instruction, and when its last one was done.
    double& free(Actor actor) { return clocks_[index(actor)]; }
    double& done(Actor actor) { return clocks_[kActorCount + index(actor)]; }
    /// Since when a lane has had requests in flight without a break.
    double& busy_since(Lane lane) { return clocks_[kBusySince + index(lane)]; }
    /// When the last of a lane's reads has been let in flight.
    double& issued(Lane lane) { return clocks_[kIssued + index(lane)]; }
    /// When a resource will have served a lane's requests so far.
    double& served(Lane lane, Shared resource) {
        return clocks_[kServed + index(lane) * kSharedCount + index(resource)];
    }
    /// When a resource began the last write.
    double& writing_since(Shared resource) { return clocks_[kWritingSince + index(resource)]; }
    /// All the time that a resource has been held.
    double& held(Shared resource) { return clocks_[kFixedClocks + index(resource)]; }
    double& at(Clock clock) { return clocks_[kOthers + index(clock)]; }
    /// All the time spent in one kind of wait for a site.
    double& waited(Wait wait, int site) {
        return clocks_[kWaits + kWaitCount * site + static_cast<std::size_t>(wait)];
    }

    /// Takes the next execution into the window, and returns the last thing that it must wait for:
    /// room there, or an instruction of another actor on the same storage.
    Stamp admit();
    /// When the last instruction came into the window.
    [[nodiscard]] double admitted() const { return admitted_.time; }
    /// Ends it. Each actor's instructions count as done in order.
    void finish(double time);
    /// When an execution that has been finished was done.
    [[nodiscard]] double done_at(Count number) const { return done_at_[number] + offset_; }
    /// How many instructions the window has room for at `time`, after the one that is admitted.
    [[nodiscard]] Count room_at(double time) const;

    struct Moment {
        std::vector<double> clocks;
        Count serial = 0;
    };
    [[nodiscard]] Moment now() const { return {clocks_, serial()}; }
    /// How many instructions have been finished.
    [[nodiscard]] Count serial() const { return std::ssize(done_at_); }
    /// Repeats, `times` over, what has happened since `before`, in a loop that began at serial
    /// `entered`. A negative number takes part of it back.
    void extrapolate(const Moment& before, Count entered, double times);
    /// The same with every clock moved alike, for a stretch too short to give each a pace of its
    /// own: one that had only caught up would be taken far ahead, and further at each outer loop.
    void repeat_in_step(const Moment& before, double times);

private:
    /// Where each kind of clock begins.
    static constexpr std::size_t kBusySince = 2 * kActorCount;
    static constexpr std::size_t kIssued = kBusySince + kLaneCount;
    static constexpr std::size_t kServed = kIssued + kLaneCount;
    static constexpr std::size_t kWritingSince = kServed + kLaneCount * kSharedCount;
    static constexpr std::size_t kOthers = kWritingSince + kSharedCount;
    static constexpr std::size_t kFixedClocks = kOthers + kClockCount;
    /// From kFixedClocks on they are sums, and not times.
    static constexpr std::size_t kWaits = kFixedClocks + kSharedCount;
    template <typename Kind>
    static std::size_t index(Kind kind) {
        return static_cast<std::size_t>(kind);
    }

    /// An actor's executions, of which those from `oldest` on are still in the window.
    struct Held {
        std::vector<std::pair<double, Count>> finished;
        std::size_t oldest = 0;
    };

    [[nodiscard]] Stamp stamp_of(Count number, double time) const;

    const std::vector<Execution>& executions_;
    std::vector<double> clocks_;
    /// The times in these two are less `offset_`, so that all can be moved at once.
    std::vector<double> done_at_;
    std::array<Held, kActorCount> held_;
    double offset_ = 0;
    Count window_;
    Stamp admitted_;
};

}  // namespace tpusim
