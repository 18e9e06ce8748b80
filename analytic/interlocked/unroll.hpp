#pragma once

#include <array>
#include <vector>

#include "analytic/interlocked/prices.hpp"

namespace tpusim {

enum class Actor : std::uint8_t { fill, sweep, drain, run };
constexpr std::size_t kActorCount = 4;

/// One execution of an instruction, or one of its accesses, or one segment of a run. They are
/// numbered in the order of the program.
struct Execution {
    static constexpr std::int32_t kNone = -1;

    const Site* site = nullptr;
    const Price* price = nullptr;
    const RunSegment* segment = nullptr;
    /// A bit for each index that is past its first trip.
    std::uint64_t repeating = 0;
    /// It does the work of this many executions at once.
    double stretch = 1;
    /// How many executions it counts as, for the trips that are skipped.
    double weight = 1;
    /// How many times its route's `pushes` it pushes out.
    double pushing = 1;
    /// By Actor: the last execution that used any of its storage, and must be done first.
    std::array<std::int32_t, kActorCount> after{kNone, kNone, kNone, kNone};
    /// The next of its own actor.
    std::int32_t next = kNone;
    /// How many instructions come before its own.
    std::int32_t instruction = 0;
    /// Which of its site's accesses it makes.
    std::uint32_t access = 0;
    /// Where its own begin in Unrolled::channel_shares, if it has any.
    std::int32_t shares = kNone;
    Actor actor = Actor::fill;
    std::uint8_t phase = 0;
    /// It pays for the start-up of its instance.
    bool opens_instance = false;
    bool ends_instruction = true;

    [[nodiscard]] int id() const { return site->instruction->id; }
    /// How many times it takes what its instruction's price gives for the work, or for a relay.
    [[nodiscard]] double portion() const {
        const std::vector<Access>& all = site->accesses;
        if (actor == Actor::run || all.size() < 2) return stretch;
        return stretch * all[access].bytes().real() / (all[0].bytes() + all[1].bytes()).real();
    }
    [[nodiscard]] bool uses_memory() const {
        if (segment == nullptr) return !price->routes.empty();
        return segment->end == SegmentEnd::fill || segment->end == SegmentEnd::drain;
    }
    [[nodiscard]] const Route& route() const { return price->routes[access].at(repeating, phase); }
};

/// Trips of a loop that are not worked out. They go at the pace of those from `begin` to `end`.
struct Skip {
    /// The first execution of the trip before those.
    std::int32_t before = 0;
    std::int32_t begin = 0;
    std::int32_t end = 0;
    /// How many times as many they are, and how many times the loop itself counts.
    double times = 0;
    double weight = 1;
    /// How many trips those are, and how long they would take once settled; 0 where that is
    /// unknown.
    Count trips = 0;
    double steady = 0;
};

/// The busiest core's work, with each long loop cut to the trips that must be worked out.
struct Unrolled {
    std::vector<Execution> executions;
    /// By Actor.
    std::array<std::int32_t, kActorCount> first = Execution{}.after;
    /// By rising `end`, and inner loops before outer ones.
    std::vector<Skip> skips;
    /// As append_channel_shares().
    std::vector<float> channel_shares;
};

Unrolled unroll(const Survey& survey, const Plan& plan, const Prices& prices,
                const Machine& machine);

}  // namespace tpusim
