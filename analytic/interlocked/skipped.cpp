#include "analytic/interlocked/skipped.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// How long each actor took over the measured trips, as they were worked out.
class MeasuredTrips {
public:
    MeasuredTrips(const Unrolled& unrolled, const Skip& skip, const std::vector<double>& done) {
        for (std::int32_t i = skip.before; i < skip.end; ++i)
            (i < skip.begin ? before_
                            : after_)[static_cast<std::size_t>(unrolled.executions[i].actor)] =
                done[i];
    }

    [[nodiscard]] double took(Actor actor) const {
        return after_[static_cast<std::size_t>(actor)] - before_[static_cast<std::size_t>(actor)];
    }
    /// Fills begin with a whole ring at once, and so seem slow as they fall back to the array's
    /// pace.
    [[nodiscard]] double slowest() const {
        return std::max({took(took(Actor::sweep) > 0 ? Actor::sweep : Actor::fill),
                         took(Actor::drain), took(Actor::run)});
    }

private:
    std::array<double, kActorCount> before_{};
    std::array<double, kActorCount> after_{};
};

/// Of the measured executions, the one that holds memory longest.
const Execution& heaviest_of(const Unrolled& unrolled, const Skip& skip) {
    const auto longest_hold = [](const Execution& each) {
        return each.uses_memory()
                   ? std::ranges::max(each.route().holds) * each.weight * each.stretch
                   : 0;
    };
    const auto first = unrolled.executions.begin();
    return *std::ranges::max_element(first + skip.begin, first + skip.end, {}, longest_hold);
}

}  // namespace

ByShared<double> held_by(const Unrolled& unrolled, std::int32_t begin, std::int32_t end) {
    ByShared<double> held{};
    for (std::int32_t i = begin; i < end; ++i) {
        const Execution& execution = unrolled.executions[i];
        if (!execution.uses_memory()) continue;
        const ByShared<double>& holds = execution.route().holds;
        for (std::size_t k = 0; k < kSharedCount; ++k)
            held[k] += holds[k] * execution.weight * execution.stretch;
        held[Shared::channels] += execution.route().pushes * (execution.pushing - 1) *
                                  execution.weight * execution.stretch;
    }
    return held;
}

Skipped time_skipped(const Unrolled& unrolled, const std::vector<double>& done, Actor leader) {
    struct Added {
        std::int32_t end;
        double cycles;
    };
    // For each skip so far that lies in no other one's measured trips.
    std::vector<Added> outermost;
    Skipped skipped;
    for (const Skip& skip : unrolled.skips) {
        double inner = 0;
        for (; !outermost.empty() && outermost.back().end > skip.begin; outermost.pop_back())
            inner += outermost.back().cycles;
        // Queues and buffers can take up more for a few trips than they could for all.
        const ByShared<double> held = held_by(unrolled, skip.begin, skip.end);
        const double least = std::ranges::max(held) / (skip.weight * (1 + skip.times));
        const MeasuredTrips measured(unrolled, skip, done);
        const double pace =
            std::max(least, skip.steady > 0 ? skip.steady : measured.slowest() + inner);
        if (const double unfelt = pace - inner - measured.took(leader); unfelt > 0) {
            const Execution& awaited = heaviest_of(unrolled, skip);
            skipped.unfelt.push_back({&awaited, unfelt * skip.times * skip.weight, pace == least});
        }
        outermost.push_back({skip.end, inner + skip.times * pace});
    }
    for (const Added& each : outermost) skipped.cycles += each.cycles;
    return skipped;
}

}  // namespace tpusim
