#include "sim/html/overview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "isa/base/real.hpp"
#include "sim/trace/selection.hpp"

namespace tpusim::html {
namespace {

using trace::Bins;
using trace::Link;

// In bytes of the page.
constexpr double kRoomOfRun = 4e6;
constexpr double kLeastRoomOfStage = 1e3;
constexpr double kMostRoomOfStage = 600e3;
constexpr Count kRoomOfText = 100;

constexpr Count kFewestColumns = 4;
constexpr Count kMostColumns = 240;
constexpr std::size_t kMostBinsOfTraffic = 1024;
constexpr std::size_t kMostSpansOfUnit = 20'000;
constexpr std::size_t kMostSpansOfStage = 2'000'000;

Json end_json(LinkEnd end) {
    return Json::object().set("x", end.cell.x).set("y", end.cell.y).set("router", end.router);
}

double to_hundredths(double value) { return std::round(value * 100) / 100; }

std::string traffic_name(const Link& link) {
    if (link.is_outer()) return link.name;
    return link.kind == Link::Kind::channel ? "gmem traffic" : "network traffic";
}

/// "vector core" of "vector core (2,0)". Each linked mesh has groups of its own.
std::string group_of_unit(const std::string& name) { return name.substr(0, name.rfind(' ')); }

/// Empty where every value is 0.
template <typename ValueOf>
std::string series_text(const Columns& columns, const ValueOf& value_of) {
    std::string text;
    bool any = false;
    for (Count column = 0; column < columns.count; ++column) {
        const double value = to_hundredths(value_of(column));
        any = any || value > 0;
        text += fmt::format("{:.4g} ", value);
    }
    return any ? text : "";
}

}  // namespace

Overview::Overview(const trace::Links& links, const Findings& findings)
    : links_(links),
      findings_(findings),
      instructions_(findings.program),
      stage_loads_(links.all().size()),
      run_loads_(links.all().size()) {
    for (const StageFigures& stage : findings.prediction.figures.stages)
        predicted_cycles_ += stage.cycles.real();
}

void Overview::run_begins(const std::vector<std::string>& units) {
    unit_names_ = units;
    for (const Link& link : links_.all()) {
        traffic_of_link_.push_back(
            &traffic_.try_emplace(traffic_name(link), kMostBinsOfTraffic).first->second);
    }
}

void Overview::stage_begins(Count stage, Cycles start) {
    if (stage > 0) add_stage_loads(findings_.program.stages[stage - 1].repeats);
    stage_ = stage;
    stage_start_ = start;
    const std::size_t spans = kMostSpansOfStage / std::max<std::size_t>(unit_names_.size(), 1);
    units_.assign(unit_names_.size(), UnitRecord(std::min(spans, kMostSpansOfUnit)));
}

void Overview::state(int unit, const trace::Span& span) {
    units_[unit].add(
        {span.from - stage_start_, span.to - stage_start_, span.instruction, span.cause});
}

void Overview::transfer(int link, const trace::Span& span, double bytes) {
    Load& load = stage_loads_[link];
    load = {load.bytes + bytes, std::max(load.cycles, (span.to - stage_start_).real())};
    traffic_of_link_[link]->add(span.from - stage_start_, span.to - stage_start_, bytes);
}

/// Half of the room is shared out evenly, and half by length.
Count Overview::stage_room() const {
    const std::vector<StageFigures>& stages = findings_.prediction.figures.stages;
    const double share = 1 / real(std::ssize(stages)) +
                         stages[stage_].cycles.real() / std::max(predicted_cycles_, 1.0);
    return checked_round(std::clamp(kRoomOfRun * share / 2, kLeastRoomOfStage, kMostRoomOfStage));
}

Count Overview::room_of_column(const std::vector<int>& units) const {
    constexpr Count kOfUnit = 2;
    constexpr Count kOfGroup = 24;
    constexpr Count kOfTraffic = 6;
    std::set<std::string> groups;
    for (const int unit : units) groups.insert(group_of_unit(unit_names_[unit]));
    return kOfUnit * std::ssize(units) + kOfGroup * std::ssize(groups) +
           kOfTraffic * std::ssize(traffic_);
}

void Overview::stage_ends(const trace::StageRun& run) {
    std::vector<int> with_work;
    for (int unit = 0; unit < std::ssize(units_); ++unit) {
        units_[unit].close(run.length);
        if (units_[unit].had_work()) with_work.push_back(unit);
    }
    // The columns have a third of the room.
    const Count affordable = stage_room() / 3 / room_of_column(with_work);
    const Columns columns{run.length, std::min(std::clamp(affordable, kFewestColumns, kMostColumns),
                                               run.length.count())};
    Json traffic = Json::object();
    for (auto& entry : traffic_) {
        Bins& bins = entry.second;
        traffic.set(entry.first,
                    series_text(columns, [&](Count column) { return columns.mean(bins, column); }));
        bins.clear();
    }
    for (Load& load : stage_loads_) load.cycles = std::max(load.cycles, run.length.real());

    Json stage = Json::object().set("cycles", run.length).set("columns", columns.count);
    stage.set("traffic", std::move(traffic)).set("groups", causes_by_group(with_work, columns));
    stage.set("with_work", std::ssize(with_work));
    add_units(stage, std::move(with_work), columns);
    stages_.push(std::move(stage));
}

/// By kind of unit, cause and column: how many units are in that state, on average.
Json Overview::causes_by_group(const std::vector<int>& units, const Columns& columns) const {
    std::map<std::string, std::vector<int>> groups;
    for (const int unit : units) groups[group_of_unit(unit_names_[unit])].push_back(unit);
    Json json = Json::object();
    for (const auto& group : groups) {
        Json by_cause = Json::array();
        for (const CauseDeclaration& each : causes()) {
            by_cause.push(series_text(columns, [&](Count column) {
                double sum = 0;
                for (const int unit : group.second)
                    sum += columns.mean(units_[unit].bins(each.cause), column);
                return sum;
            }));
        }
        json.set(group.first, std::move(by_cause));
    }
    return json;
}

void Overview::add_units(Json& stage, std::vector<int> units, const Columns& columns) {
    // Each kind's unit that waited most comes first, then each one's second, and so on.
    std::vector<Cycles> stalled(units_.size());
    for (const int unit : units) stalled[unit] = units_[unit].stalled();
    std::ranges::stable_sort(units, [&](int a, int b) { return stalled[a] > stalled[b]; });
    std::map<std::string, int> seen;
    std::vector<int> rank(units_.size());
    for (const int unit : units) rank[unit] = seen[group_of_unit(unit_names_[unit])]++;
    std::ranges::stable_sort(units, [&](int a, int b) { return rank[a] < rank[b]; });

    const Count room = stage_room();
    Count taken = 0;
    std::set<int> named;
    const auto fits = [&](const std::string& text, const std::set<int>& more, Count limit) {
        const Count fresh =
            std::ranges::count_if(more, [&](int id) { return !named.contains(id); });
        const Count cost = std::ssize(text) + kRoomOfText * fresh;
        if (taken + cost > limit) return false;
        taken += cost;
        named.insert(more.begin(), more.end());
        return true;
    };
    const std::size_t most_totals =
        std::clamp<Count>(room / 200 / std::max<Count>(std::ssize(units), 1), 12, 60);
    std::vector<Json> kept;
    for (const int unit : units) {
        std::set<int> more;
        const std::string row = units_[unit].row(columns);
        const std::string totals = units_[unit].totals(most_totals, more);
        if (!fits(row + totals, more, rank[unit] == 0 ? Count{1} << 40 : room * 4 / 5)) break;
        kept.push_back(Json::object().set("unit", unit).set("row", row).set("totals", totals));
    }
    for (std::size_t i = 0; i < kept.size(); ++i) {
        std::set<int> more;
        const std::string spans = units_[units[i]].spans(more);
        if (fits(spans, more, room)) {
            kept[i].set("spans", spans);
        } else if (rank[units[i]] > 0) {
            break;
        }
    }
    Json list = Json::array();
    for (Json& unit : kept) list.push(std::move(unit));
    Json texts = Json::array();
    for (const int id : named) {
        if (id < 0) continue;
        texts.push(
            Json::array().push(id).push(instructions_.text(findings_.program.stages[stage_], id)));
    }
    stage.set("units", std::move(list)).set("texts", std::move(texts));
}

void Overview::run_ends(const trace::Ending& ending) {
    ending_ = ending;
    // A stage that was cut short does not repeat.
    if (!ending.stages.empty()) add_stage_loads(ending.stages.back().repeats);
}

void Overview::add_stage_loads(Count repeats) {
    for (std::size_t i = 0; i < run_loads_.size(); ++i) {
        const Load load = std::exchange(stage_loads_[i], {});
        run_loads_[i].bytes += load.bytes * real(repeats);
        run_loads_[i].cycles += load.cycles * real(repeats);
    }
}

Json Overview::timeline_json() const {
    const std::vector<trace::UnitHandle> handles = trace::unit_handles(findings_.machine);
    Json units = Json::array();
    for (std::size_t i = 0; i < unit_names_.size(); ++i) {
        units.push(Json::object()
                       .set("name", unit_names_[i])
                       .set("group", group_of_unit(unit_names_[i]))
                       .set("handle", handles[i].name));
    }
    Json json = Json::object().set("cycles", ending_.end()).set("units", std::move(units));
    return json.set("stages", stages_).set("interruption", ending_.interruption);
}

Json Overview::links_json() const {
    constexpr std::array kKinds = {"mesh",    "cluster", "group",     "slice",
                                   "channel", "tile",    "interlink", "chip"};
    Json links = Json::array();
    for (std::size_t i = 0; i < run_loads_.size(); ++i) {
        const Link& link = links_.all()[i];
        Json json = Json::object().set("kind", kKinds[static_cast<std::size_t>(link.kind)]);
        json.set("name", link.name).set("bytes", std::round(run_loads_[i].bytes));
        const double could = link.bytes_per_cycle * std::max(run_loads_[i].cycles, 1.0);
        json.set("percent", to_hundredths(100 * run_loads_[i].bytes / could));
        if (link.kind == Link::Kind::mesh) {
            json.set("from", end_json(link.from)).set("to", end_json(link.to));
            json.set("mesh", link.mesh);
        } else if (link.kind == Link::Kind::tile) {
            json.set("plane", link.index).set("x", link.tile.x).set("y", link.tile.y);
            json.set("port", port_name(link.port));
        } else {
            json.set("index", link.index).set("write", link.write);
        }
        links.push(std::move(json));
    }
    return links;
}

}  // namespace tpusim::html
