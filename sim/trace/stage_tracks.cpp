#include "sim/trace/stage_tracks.hpp"

#include <fmt/format.h>

#include <map>

#include "isa/io/json.hpp"

namespace tpusim::trace {
namespace {

/// Names, each with cycles summed over units.
using Parts = std::vector<std::pair<std::string, Cycles>>;

void add_waits_and_work(Parts& parts, const std::string& prefix, const ByCause& cycles) {
    for (const CauseDeclaration& each : causes()) {
        if (each.cause == Cause::idle) continue;
        parts.emplace_back(prefix + std::string(each.name), cycles[each.cause]);
    }
}

Engine engine_of(const Instruction& instruction) {
    if (std::holds_alternative<Fill>(instruction.operation)) return Engine::fill;
    if (std::holds_alternative<Gemm>(instruction.operation)) return Engine::sweep;
    return std::holds_alternative<Drain>(instruction.operation) ? Engine::drain : Engine::vector;
}

Parts parts_by_operation(const Stage& stage, const StageFigures& figures) {
    std::array<ByCause, kEngineNames.size()> by_engine;
    ByCause rest = figures.by_cause;
    for_each_instruction(stage, [&](const Instruction& instruction) {
        const ByCause& cycles = figures.instructions[instruction.id].cycles;
        by_engine[static_cast<std::size_t>(engine_of(instruction))].add(cycles);
        rest.add(cycles, -1);
    });
    Parts parts;
    for (std::size_t i = 0; i < by_engine.size(); ++i) {
        add_waits_and_work(parts, fmt::format("{}: ", kEngineNames[i]), by_engine[i]);
    }
    add_waits_and_work(parts, "", rest);
    return parts;
}

class StageTracks {
public:
    StageTracks(EventFile& file, TrackId group, const Findings& findings,
                const Selection& selection)
        : file_(file), group_(group), findings_(findings), selection_(selection) {}

    void add_simulated(const Ending& ending, const std::string& left_out) {
        const TrackId stages = file_.add_track(group_, "simulated stages", 0);
        for (std::size_t i = 0; i < ending.stages.size(); ++i) {
            add_stage(stages, i, ending.stages[i], Json::object());
        }
        const auto mark = [&](TrackId on, std::string_view name, Cycles at,
                              const std::string& why) {
            file_.mark(on, name, std::clamp(at, selection_.from(), selection_.to()),
                       file_.details(Json::object().set("why", why)));
        };
        if (!ending.interruption.empty())
            mark(stages, "cut short", ending.end(), ending.interruption);
        if (!left_out.empty())
            mark(file_.add_track(group_, "left out", 0), "left out", {}, left_out);
    }

    void add_predicted(TrackId shares) {
        const Prediction& prediction = findings_.prediction;
        StageRun run;
        for (std::size_t i = 0; i < prediction.stages.size(); ++i) {
            const Stage& stage = findings_.program.stages[i];
            const StageFigures& figures = prediction.figures.stages[i];
            run = {run.end_of_repeats(), stage.repeats > 0 ? figures.cycles : 0_cy, stage.repeats};
            add_stage(track(group_, "predicted stages"), i, run,
                      Json::object().set("bottleneck", prediction.stages[i].bottleneck));
            Parts by_cause;
            add_waits_and_work(by_cause, "", figures.by_cause);
            divide(track(shares, "predicted share by cause"), run, by_cause);
            divide(track(shares, "predicted share by operation"), run,
                   parts_by_operation(stage, figures));
            for (const ResourceFigures& resource : figures.resources) {
                add(track(shares, "predicted busy: " + resource.name), resource.name,
                    {run.start, run.start + std::min(resource.busy, run.length)},
                    Json::object().set("cycles", resource.busy));
            }
        }
    }

private:
    TrackId track(TrackId part, const std::string& name) {
        const auto [entry, fresh] = tracks_.try_emplace(name);
        if (fresh) entry->second = file_.add_track(part, name, tracks_.size());
        return entry->second;
    }

    void add(TrackId on, const std::string& name, Span span, const Json& details) {
        if (selection_.clip(span)) file_.slice(on, name, span, file_.details(details));
    }

    void add_stage(TrackId on, std::size_t index, const StageRun& run, Json details) {
        const std::string& name = findings_.program.stages[index].name;
        details.set("stage", index + 1).set("cycles", run.length).set("repeats", run.repeats);
        add(on, name, {run.start, run.end()}, details);
        add(on, fmt::format("{}, {} more like it", name, run.repeats - 1),
            {run.end(), run.end_of_repeats()}, details);
    }

    /// Lays the parts end to end over the stage. The model gives their sizes, not their order.
    void divide(TrackId on, const StageRun& run, const Parts& parts) {
        double total = 0;
        for (const auto& part : parts) total += std::max(part.second.real(), 0.0);
        double done = 0;
        Cycles from = run.start;
        for (const auto& [name, cycles] : parts) {
            if (cycles <= 0_cy) continue;
            done += cycles.real();
            const Cycles to = run.start + Cycles(checked_round(run.length.real() * done / total));
            add(on, name, {from, to}, Json::object().set("unit_cycles", cycles));
            from = to;
        }
    }

    EventFile& file_;
    TrackId group_;
    const Findings& findings_;
    const Selection& selection_;
    std::map<std::string, TrackId> tracks_;
};

}  // namespace

void write_predicted_stages(EventFile& file, TrackId group, TrackId shares,
                            const Findings& findings, const Selection& selection) {
    StageTracks(file, group, findings, selection).add_predicted(shares);
}

void write_simulated_stages(EventFile& file, TrackId group, const Findings& findings,
                            const Ending& ending, const Selection& selection,
                            const std::string& left_out) {
    StageTracks(file, group, findings, selection).add_simulated(ending, left_out);
}

}  // namespace tpusim::trace
