#include <algorithm>
#include <map>

#include "workloads/language/schedule.hpp"

// Software pipelining. A trip is cut ahead of the first sweep that waits for the vector core.

namespace tpusim::language {
namespace {

void rename_inputs(const std::vector<Step>& steps, const std::map<HomeId, HomeId>& copies,
                   Schedule& schedule) {
    for (const Step& step : steps) {
        for (const auto* inner : {&step.body, &step.shift, &step.late}) {
            rename_inputs(*inner, copies, schedule);
        }
        if (step.kind != Step::Kind::run) continue;
        for (auto& input : schedule.runs[step.id].inputs) {
            const auto copy = copies.find(input.second);
            if (copy != copies.end()) input.second = copy->second;
        }
    }
}

/// The next trip's early steps overwrite these homes, so the late ones read copies.
void add_shift(Step& loop, const Touches& early, const Touches& late, Schedule& schedule,
               const TileProgram& program) {
    std::map<HomeId, HomeId> copies;
    std::map<Count, TileRun> runs;
    for (const HomeId home : late.homes_read) {
        if (!early.homes_written.contains(home)) continue;
        const Extent shape = schedule.homes[home];
        copies[home] = schedule.homes.size();
        schedule.homes.push_back(shape);
        TileRun& run = runs[std::max(shape.rows, program.target.chunk.rows)];
        // A home may hold several values in turn, so the copy names none of the program's.
        const ValueId contents = program.values.size() + home;
        run.inputs.emplace_back(contents, home);
        run.sinks.push_back({Sink::Kind::home, contents, copies[home]});
    }
    rename_inputs(loop.late, copies, schedule);
    for (auto& [rows, run] : runs) {
        run.scope = loop.id;
        run.rows = rows;
        run.place = program.scopes[loop.id].place;
        loop.shift.push_back({Step::Kind::run, schedule.runs.size()});
        schedule.runs.push_back(std::move(run));
    }
}

bool overlap_loop(Step& loop, Schedule& schedule, const TileProgram& program) {
    const auto waits_for_feed = [&](const Step& step) {
        Touches touches;
        if (step.kind != Step::Kind::run) touches.add(step, schedule, program);
        return std::ranges::any_of(touches.rings, [&](std::size_t ring) {
            return schedule.rings[ring].operand.fed && schedule.rings[ring].scope == loop.id;
        });
    };
    auto cut = std::ranges::find_if(loop.body, waits_for_feed);
    if (cut == loop.body.end()) return false;
    while (cut != loop.body.begin() && std::prev(cut)->kind == Step::Kind::fill) --cut;
    Touches early;
    Touches late;
    for (auto step = loop.body.begin(); step != loop.body.end(); ++step) {
        (step < cut ? early : late).add(*step, schedule, program);
    }
    for (const HomeId home : late.homes_written) {
        if (early.homes_read.contains(home) || early.homes_written.contains(home)) return false;
    }
    loop.late.assign(cut, loop.body.end());
    loop.body.erase(cut, loop.body.end());
    add_shift(loop, early, late, schedule, program);
    for (const std::size_t ring : early.rings) {
        if (late.rings.contains(ring) && schedule.rings[ring].scope == loop.id) {
            schedule.rings[ring].least_depth = 2;
        }
    }
    for (const ValueId sum : early.sums) {
        if (late.sums.contains(sum) && program.values[sum].scope == loop.id) {
            schedule.overlapping_sums.insert(sum);
        }
    }
    return true;
}

bool overlap_within(std::vector<Step>& steps, Schedule& schedule, const TileProgram& program) {
    bool any = false;
    for (Step& step : steps) {
        if (step.kind != Step::Kind::loop) continue;
        // The innermost such loop takes nearly all the time.
        any = overlap_within(step.body, schedule, program) ||
              overlap_loop(step, schedule, program) || any;
    }
    return any;
}

}  // namespace

void Touches::add(const Step& step, const Schedule& schedule, const TileProgram& program) {
    switch (step.kind) {
        case Step::Kind::fill: rings.insert(step.id); break;
        case Step::Kind::sweep:
            rings.insert({schedule.sweeps[step.id].a, schedule.sweeps[step.id].b});
            sums.insert(schedule.sweeps[step.id].sum);
            break;
        case Step::Kind::drain:
        case Step::Kind::hand_over: sums.insert(step.sum); break;
        case Step::Kind::run:
            for (const auto& input : schedule.runs[step.id].inputs) homes_read.insert(input.second);
            for (const Sink& sink : schedule.runs[step.id].sinks) {
                if (sink.kind == Sink::Kind::home) homes_written.insert(sink.target);
                if (sink.kind == Sink::Kind::feed) rings.insert(sink.target);
            }
            for (const ValueId id : schedule.runs[step.id].values) {
                if (program.values[id].op == Op::sum) sums.insert(id);
            }
            break;
        case Step::Kind::loop:
            for (const auto* steps : {&step.body, &step.shift, &step.late}) {
                for (const Step& inner : *steps) add(inner, schedule, program);
            }
            break;
    }
}

bool overlap_trips(Schedule& schedule, const TileProgram& program) {
    return overlap_within(schedule.steps, schedule, program);
}

}  // namespace tpusim::language
