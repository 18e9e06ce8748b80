#pragma once

#include <array>
#include <vector>

#include "analytic/interlocked/phases.hpp"
#include "analytic/interlocked/skipping.hpp"

namespace tpusim {

enum class Actor : std::uint8_t { fill, sweep, drain, run };
constexpr std::size_t kActorCount = 4;

/// One execution of an instruction. Executions are numbered in the order of the program.
struct Execution {
    static constexpr std::int32_t kNone = -1;

    const Site* site = nullptr;
    /// A bit for each index that is past its first trip.
    std::uint64_t repeating = 0;
    /// By Actor: the last execution that used any of its storage, and must be done first.
    std::array<std::int32_t, kActorCount> after{kNone, kNone, kNone, kNone};
    /// The last one of its own actor that used the very same storage.
    std::int32_t replaces = kNone;
    Actor actor = Actor::fill;
    std::uint8_t phase = 0;
    /// It pays for the start-up of its instance.
    bool opens_instance = false;
};

/// The busiest core's work, with each long loop cut to the trips that must be worked out.
struct Unrolled {
    std::vector<Execution> executions;
    /// Each comes before the execution of that number.
    std::vector<std::pair<std::size_t, Mark>> marks;
};

Unrolled unroll(const Survey& survey, const Plan& plan, const ByPhase<Phase>& phases);

}  // namespace tpusim
