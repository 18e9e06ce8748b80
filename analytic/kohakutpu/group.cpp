#include "analytic/kohakutpu/group.hpp"

#include <algorithm>
#include <limits>

#include "analytic/kohakutpu/steady_state_skip.hpp"

namespace tpusim::kohakutpu {
namespace {

/// Whether a task neither depends on the other instruction streams nor affects them.
bool is_private(const Task& task, const StreamTimeline& timeline) {
    if (task.id < 0) return true;
    const bool paired =
        timeline.unit(UnitKind::cluster) != nullptr && timeline.unit(UnitKind::vector) != nullptr;
    if (timeline.kicks() != nullptr && task.flits > 0) {
        if (timeline.must_offer(task) || timeline.awaited(task) != nullptr) return false;
    } else if (paired && task.flits > 0) {
        return false;
    }
    if (const auto* sweep = std::get_if<Sweep>(&task.action)) return !sweep->emit;
    return std::holds_alternative<Compute>(task.action) ||
           std::holds_alternative<Envelopes>(task.action) ||
           std::holds_alternative<StartRun>(task.action) ||
           std::holds_alternative<EndRun>(task.action);
}

struct Earliest {
    Sequencer* sequencer = nullptr;
    double time = std::numeric_limits<double>::infinity();
};

Earliest earliest(std::span<Sequencer* const> group) {
    Earliest first;
    for (Sequencer* sequencer : group) {
        const double time = sequencer->ready_before(first.time);
        if (time < first.time) first = {sequencer, time};
    }
    if (first.sequencer != nullptr) return first;
    // A shared fill that nobody asks for is priced last.
    const auto left = std::ranges::find_if(group, &Sequencer::can_go_on);
    return {left != group.end() ? *left : nullptr};
}

/// Looking at so many instruction streams costs about as much as following one read.
constexpr Count kStreamsPerRead = 16;

/// Makes the kicks before `time`. Returns true once an instruction stream can go on sooner.
bool kick_before(double time, KickOrder& kicks, ReadOrder* reads) {
    while (kicks.next_time() < time) {
        if (reads != nullptr && reads->advance(kicks.next_time())) return true;
        if (kicks.kick()) return true;
    }
    return false;
}

}  // namespace

double next_start(std::span<Sequencer* const> group, const ReadOrder* reads) {
    const double time = earliest(group).time;
    return reads != nullptr ? std::min(time, reads->next_time()) : time;
}

bool price_next(std::span<Sequencer* const> group, ReadOrder* reads, double limit) {
    const auto [sequencer, time] = earliest(group);
    const Count effort = 1 + std::ssize(group) / kStreamsPerRead;
    KickOrder* kicks = group.empty() ? nullptr : group.front()->timeline().kicks();
    if (kicks != nullptr) {
        if (reads == nullptr) kicks->spend(effort);
        if (kicks->given_up()) return false;
        if (kick_before(time, *kicks, reads)) return true;
    }
    if (reads != nullptr) {
        reads->spend(effort);
        if (reads->advance(std::min(time, limit))) return true;
        if (reads->given_up()) return false;
    }
    if (sequencer == nullptr || time > limit) return false;
    do {
        if (!sequencer->advance()) continue;
        if (reads == nullptr && kicks == nullptr) {
            skip_steady_trips(*sequencer, group);
        } else {
            skip_private_trips(*sequencer);
        }
    } while (!sequencer->done() && is_private(sequencer->next(), sequencer->timeline()));
    return true;
}

void price_together(std::span<Sequencer* const> group, ReadOrder* reads,
                    const std::function<bool()>& enough) {
    while (!(enough && enough())) {
        if (!price_next(group, reads, std::numeric_limits<double>::infinity())) return;
    }
}

}  // namespace tpusim::kohakutpu
