#include "sim/trace/perfetto_trace.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "isa/formats/assembly.hpp"
#include "isa/io/json.hpp"
#include "sim/trace/stage_tracks.hpp"

namespace tpusim::trace {
namespace {

/// Keeps the lanes of one engine together.
constexpr std::size_t kRanksOfEngine = 1 << 20;
constexpr std::size_t kMostSamplesOfStage = 512;
/// Over fewer cycles, a link's rate only flickers between nothing and its peak.
constexpr Cycles kShortestSample{8};

std::string trace_details(const Findings& findings) {
    return Json::object()
        .set("format", "tpusim-trace")
        .set("version", 1)
        .set("program", findings.program.name)
        .set("machine", findings.machine.name)
        .set("clock_hz", findings.machine.clock_hz)
        .set("time_unit", "cycle")
        .compact();
}

/// Slices share a counter, and so do channels.
std::string counter_name(const Link& link) {
    const std::string direction = link.write ? " write" : " read";
    if (link.kind == Link::Kind::channel) return "gmem" + direction;
    return link.kind == Link::Kind::slice ? "L2" + direction : link.name;
}

}  // namespace

PerfettoTrace::PerfettoTrace(const std::string& path, const Findings& findings, const Links& links,
                             Selection selection)
    : findings_(findings),
      links_(links),
      selection_(std::move(selection)),
      file_(path, trace_details(findings)),
      run_group_(file_.add_group("Stages (1 us is 1 cycle)")) {}

void PerfettoTrace::run_begins(const std::vector<std::string>& units) {
    const int memory_group = file_.add_group("Memory");
    const int network_group = file_.add_group("Network");
    units_.resize(units.size());
    for (int unit = 0; unit < std::ssize(units); ++unit) {
        if (!selection_.shows(unit)) continue;
        units_[unit].group = file_.add_group(units[unit]);
        units_[unit].state_track = add_track(units_[unit].group, "state", {}, 0);
    }
    add_counters(memory_group, network_group);
}

void PerfettoTrace::add_counters(int memory_group, int network_group) {
    std::map<std::string, int> by_name;
    for (const Link& link : links_.all()) {
        const auto [entry, fresh] = by_name.try_emplace(counter_name(link), counters_.size());
        counter_of_link_.push_back(entry->second);
        if (!fresh) continue;
        const bool memory = link.kind == Link::Kind::channel || link.kind == Link::Kind::slice;
        const int shared_group = memory ? memory_group : network_group;
        counters_.push_back({link.unit == Link::kShared ? shared_group : units_[link.unit].group,
                             entry->first, Bins(kMostSamplesOfStage)});
    }
}

int PerfettoTrace::add_track(int group, const std::string& name, std::string_view engine,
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
    spool_.extend(units_[unit].state_track, span);
}

void PerfettoTrace::activity(int unit, Engine engine, const Span& span) {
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
    counters_[counter_of_link_[link]].bytes.add(span.from - shown_from_, span.to - shown_from_,
                                                bytes);
}

void PerfettoTrace::stage_ends(const StageRun& run) {
    spool_.drain(run.end(), [&](int index, const Span& span) {
        const Track& track = tracks_[index];
        const std::string_view cause = causes()[static_cast<std::size_t>(span.cause)].name;
        file_.slice(track.id, track.engine.empty() ? cause : track.engine, span,
                    details_of(span.instruction));
    });
    for (Counter& counter : counters_) write_counter(counter, std::min(run.end(), selection_.to()));
}

void PerfettoTrace::write_counter(Counter& counter, Cycles end) {
    const Cycles step = std::max(counter.bytes.width(), kShortestSample);
    const Cycles length = std::min(end - shown_from_, counter.bytes.end());
    double shown = 0;
    const auto sample = [&](Cycles at, double rate) {
        if (std::abs(rate - shown) <= 1e-6 * shown) return;
        file_.rate(counter.group, counter.name, shown_from_ + at, rate);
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
            json.set("text", instruction_text(findings_.program.stages[stage_], instruction));
        details = json.compact();
    }
    return details;
}

void PerfettoTrace::run_ends(const Ending& ending) {
    write_stage_tracks(file_, run_group_, findings_, ending, selection_);
    file_.commit();
}

}  // namespace tpusim::trace
