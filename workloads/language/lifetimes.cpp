#include "workloads/language/lifetimes.hpp"

#include <algorithm>

namespace tpusim::language {
namespace {

bool intervals_meet(Interval a, Interval b) {
    return a.least <= b.greatest && b.least <= a.greatest;
}

struct LoopSpan {
    Interval steps;
    bool overlapped;
};

/// Inner loops come first in `loops`.
void trace_lifetimes(const std::vector<Step>& steps, const Schedule& schedule,
                     const TileProgram& program, Count& position, Lifetimes& lifetimes,
                     std::vector<LoopSpan>& loops) {
    for (const Step& step : steps) {
        if (step.kind == Step::Kind::loop) {
            const Count first = position;
            for (const auto* inner : {&step.body, &step.shift, &step.late}) {
                trace_lifetimes(*inner, schedule, program, position, lifetimes, loops);
            }
            loops.push_back({{first, position - 1}, !step.late.empty()});
            continue;
        }
        Touches touches;
        touches.add(step, schedule, program);
        const auto reach = [&](const std::set<std::size_t>& ids,
                               std::map<std::size_t, Interval>& of) {
            for (const std::size_t id : ids) {
                of.try_emplace(id, Interval{position, position}).first->second.greatest = position;
            }
        };
        reach(touches.homes_read, lifetimes.homes);
        reach(touches.homes_written, lifetimes.homes);
        reach(touches.rings, lifetimes.rings);
        reach(touches.sums, lifetimes.sums);
        if (step.kind == Step::Kind::run) lifetimes.runs[step.id] = position;
        ++position;
    }
}

}  // namespace

Lifetimes::Lifetimes(const Schedule& schedule, const TileProgram& program)
    : runs(schedule.runs.size()) {
    Count position = 0;
    std::vector<LoopSpan> loops;
    trace_lifetimes(schedule.steps, schedule, program, position, *this, loops);
    for (auto* kind : {&homes, &rings, &sums}) {
        for (auto& [id, life] : *kind) {
            // What enters or leaves a loop must last through all its trips.
            for (const auto& [steps, overlapped] : loops) {
                const bool within = steps.least <= life.least && life.greatest <= steps.greatest;
                if (!intervals_meet(life, steps) || (within && !overlapped)) continue;
                life = {std::min(life.least, steps.least), std::max(life.greatest, steps.greatest)};
            }
        }
    }
}

Count Packing::find(Count size, Interval lifetime) const {
    Count first = 0;
    for (const Taken& other : taken_) {
        if (!intervals_meet(lifetime, other.lifetime)) continue;
        if (checked_add(first, size) <= other.first) break;
        first = std::max(first, other.first + other.size);
    }
    return first;
}

Count Packing::take(Count size, Interval lifetime) {
    const Count first = find(size, lifetime);
    taken_.insert(std::ranges::upper_bound(taken_, first, {}, &Taken::first),
                  {first, size, lifetime});
    end_ = std::max(end_, checked_add(first, size));
    return first;
}

}  // namespace tpusim::language
