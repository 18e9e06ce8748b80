#include "sim/trace/perfetto_trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "isa/io/json.hpp"
#include "sim/trace/stage_tracks.hpp"

namespace tpusim::trace {
namespace {

/// Keeps the lanes of one engine together.
constexpr std::size_t kRanksOfEngine = 1 << 20;
constexpr std::size_t kMostSamplesOfStage = 512;
/// For the event that passes the budget, the marks, and the opening.
constexpr Bytes kSpareRoom{32 << 10};
/// Over fewer cycles, a link's rate only flickers between nothing and its peak.
constexpr Cycles kShortestSample{8};

Json trace_details(const Findings& findings) {
    return Json::object()
        .set("format", "tpusim-trace")
        .set("version", 1)
        .set("program", findings.program.name)
        .set("machine", findings.machine.name)
        .set("clock_hz", findings.machine.clock_hz)
        .set("time_unit", "cycle");
}

/// A mesh's or a chip's slices share a counter, and so do its channels.
std::string counter_name(const Link& link, const Machine& machine) {
    if (link.kind != Link::Kind::channel && link.kind != Link::Kind::slice) return link.name;
    return interlink::name_on_mesh(
        machine, link.mesh,
        fmt::format("{} {}", link.kind == Link::Kind::slice ? "L2" : "gmem",
                    link.write ? "write" : "read"));
}

}  // namespace

PerfettoTrace::PerfettoTrace(const std::string& path, const Findings& findings, const Links& links,
                             Selection selection, const TraceOptions& options)
    : findings_(findings),
      instructions_(findings.program),
      links_(links),
      selection_(std::move(selection)),
      file_(path, options.format),
      budget_(file_, options.budget),
      run_group_(file_.add_group("Stages (1 us is 1 cycle)")),
      handles_(unit_handles(findings.machine)) {
    const TrackId shares = file_.add_part(run_group_);
    write_predicted_stages(file_, run_group_, shares, findings_, selection_);
    budget_.add_shared(shares.part, "the predicted shares");
    // The simulated stages come last, and take about what the predicted ones did.
    budget_.reserve(file_.size(run_group_.part) + kSpareRoom);
}

void PerfettoTrace::run_begins(const std::vector<std::string>& units) {
    const TrackId memory_group = add_shared_group("Memory", "the memory's counters");
    const TrackId network_group = add_shared_group("Network", "the network's counters");
    const std::string others = interlink::is_linked(findings_.machine) ? "meshes" : "chips";
    const TrackId outer_group =
        std::ranges::any_of(links_.all(), &Link::is_outer)
            ? add_shared_group("Between " + others, "the links between " + others)
            : network_group;
    units_.resize(units.size());
    for (int index = 0; index < std::ssize(units); ++index) {
        if (!selection_.shows(index)) continue;
        Unit& unit = units_[index];
        unit.group = file_.add_group(units[index]);
        unit.state_track = add_track(unit.group, "state", {}, 0);
        unit.budgeted =
            budget_.add_unit(unit.group.part, handles_[index].kind, handles_[index].name);
    }
    add_counters(memory_group, network_group, outer_group);
}

TrackId PerfettoTrace::add_shared_group(const std::string& name, std::string what) {
    const TrackId group = file_.add_group(name);
    budget_.add_shared(group.part, std::move(what));
    return group;
}

void PerfettoTrace::add_counters(TrackId memory_group, TrackId network_group, TrackId outer_group) {
    std::map<std::string, int> by_name;
    for (const Link& link : links_.all()) {
        const auto [entry, fresh] =
            by_name.try_emplace(counter_name(link, findings_.machine), counters_.size());
        counter_of_link_.push_back(entry->second);
        if (!fresh) continue;
        const bool memory = link.kind == Link::Kind::channel || link.kind == Link::Kind::slice;
        const TrackId shared_group = memory            ? memory_group
                                     : link.is_outer() ? outer_group
                                                       : network_group;
        counters_.push_back({link.unit == Link::kShared ? shared_group : units_[link.unit].group,
                             entry->first, Bins(kMostSamplesOfStage)});
    }
}

int PerfettoTrace::add_track(TrackId group, const std::string& name, std::string_view engine,
                             std::size_t rank) {
    tracks_.push_back({file_.add_track(group, name, rank), engine});
    return static_cast<int>(tracks_.size()) - 1;
}

void PerfettoTrace::stage_begins(Count stage, Cycles start) {
    stage_ = stage;
    shown_from_ = std::max(start, selection_.from());
    details_.assign(instruction_count(findings_.program.stages[stage]) + 1, {});
    for (Unit& unit : units_) {
        for (Lanes& lanes : unit.lanes) lanes.free_all();
    }
}

void PerfettoTrace::state(int unit, const Span& span) {
    if (!file_.is_kept(units_[unit].group.part)) return;
    if (span.instruction >= 0) units_[unit].has_work = true;
    spool_.extend(units_[unit].state_track, span);
}

void PerfettoTrace::activity(int unit, Engine engine, const Span& span) {
    if (!file_.is_kept(units_[unit].group.part)) return;
    const std::string_view name = kEngineNames[static_cast<std::size_t>(engine)];
    const auto add_lane = [&](std::size_t lane) {
        const std::string suffix = lane == 0 ? "" : fmt::format(" #{}", lane + 1);
        return add_track(units_[unit].group, std::string(name) + suffix, name,
                         kRanksOfEngine * (static_cast<std::size_t>(engine) + 1) + lane);
    };
    Lanes& lanes = units_[unit].lanes[static_cast<std::size_t>(engine)];
    spool_.add(lanes.track_for(span, add_lane), span);
}

void PerfettoTrace::transfer(int link, const Span& span, double bytes) {
    Counter& counter = counters_[counter_of_link_[link]];
    counter.bytes.add(span.from - shown_from_, span.to - shown_from_, bytes);
    if (links_.all()[link].kind != Link::Kind::chip || !file_.is_kept(counter.group.part)) return;
    if (!counter.messages)
        counter.messages = add_track(counter.group, counter.name + " messages", "message", link);
    spool_.extend(*counter.messages, span);
}

void PerfettoTrace::stage_ends(const StageRun& run) {
    protect_first_with_work();
    for (Counter& counter : counters_) write_counter(counter, std::min(run.end(), selection_.to()));
    spool_.drain(run.end(), [&](int index, const Span& span) {
        const Track& track = tracks_[index];
        if (!file_.is_kept(track.id.part) || !budget_.make_room(span.from)) return;
        const std::string_view cause = causes()[static_cast<std::size_t>(span.cause)].name;
        file_.slice(track.id, track.engine.empty() ? cause : track.engine, span,
                    details_of(span.instruction));
    });
}

void PerfettoTrace::protect_first_with_work() {
    std::set<UnitKind> seen;
    for (std::size_t i = 0; i < units_.size(); ++i) {
        if (std::exchange(units_[i].has_work, false) && seen.insert(handles_[i].kind).second)
            budget_.protect(units_[i].budgeted);
    }
}

void PerfettoTrace::write_counter(Counter& counter, Cycles end) {
    const Cycles step = std::max(counter.bytes.width(), kShortestSample);
    const Cycles length = std::min(end - shown_from_, counter.bytes.end());
    double shown = 0;
    const auto sample = [&](Cycles at, double rate) {
        if (std::abs(rate - shown) <= 1e-6 * shown) return;
        if (!budget_.make_room(shown_from_)) return;
        if (!counter.id) counter.id = file_.add_counter(counter.group, counter.name);
        file_.rate(*counter.id, counter.name, shown_from_ + at, rate);
        shown = rate;
    };
    for (Cycles at; at < length; at += step) {
        const Cycles to = std::min(at + step, length);
        sample(at, counter.bytes.between(at.real(), to.real()) / (to - at).real());
    }
    sample(length, 0);
    counter.bytes.clear();
}

const std::string& PerfettoTrace::details_of(int instruction) {
    std::string& details = details_[instruction + 1];
    if (details.empty()) {
        Json json = Json::object();
        if (instruction >= 0)
            json.set("text", instructions_.text(findings_.program.stages[stage_], instruction));
        details = file_.details(json);
    }
    return details;
}

void PerfettoTrace::run_ends(const Ending& ending) {
    const std::string missing = left_out();
    write_simulated_stages(file_, run_group_, findings_, ending, selection_, missing);
    Json about = trace_details(findings_);
    if (!missing.empty()) about.set("left_out", missing);
    file_.commit(about);
}

}  // namespace tpusim::trace
