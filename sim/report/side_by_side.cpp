#include "sim/report/side_by_side.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/base/text.hpp"
#include "sim/report/figures_json.hpp"
#include "sim/report/run_json.hpp"
#include "sim/report/table.hpp"
#include "sim/report/unit_kinds.hpp"

namespace tpusim {
namespace {

/// The run's time, divided as the cycles of each stage's clusters were, or of its vector cores
/// where it has none. The parts add up to the whole, so they compare across clocks and numbers of
/// units.
double nanoseconds_for(const Findings& findings, Cause cause) {
    double cycles = 0;
    for (std::size_t i = 0; i < findings.best().stages.size(); ++i) {
        const StageFigures& stage = findings.best().stages[i];
        const ByCause spent =
            stage.active_clusters > 0 ? causes_by_kind(stage).clusters : stage.by_cause;
        const double active = (spent.total() - spent[Cause::idle]).real();
        if (active == 0) continue;
        cycles += (stage.cycles * findings.program.stages[i].repeats).real() * spent[cause].real() /
                  active;
    }
    return findings.machine.nanoseconds(cycles);
}

std::string change_text(double first, double second) {
    return first == 0 && second != 0 ? "new" : signed_percent(percent_off(second, first));
}

std::vector<std::string> time_row(const std::string& name, double first, double second) {
    return {name, duration_text(first), duration_text(second), change_text(first, second)};
}

std::vector<std::string> count_row(const std::string& name, Count first, Count second) {
    return {name, grouped(first), grouped(second),
            change_text(static_cast<double>(first), static_cast<double>(second))};
}

/// One sentence on what changed, and mostly why.
std::string verdict(const Findings& first, const Findings& second) {
    const double before = first.best_ns();
    const double after = second.best_ns();
    if (before == after || before == 0 || after == 0)
        return "The second takes " + duration_text(after) + ", and the first " +
               duration_text(before) + ".";
    const auto shift = [&](const CauseDeclaration& each) {
        if (each.cause == Cause::idle) return 0.0;
        return (nanoseconds_for(second, each.cause) - nanoseconds_for(first, each.cause)) *
               (after > before ? 1 : -1);
    };
    const CauseDeclaration& main =
        *std::max_element(causes().begin(), causes().end(),
                          [&](const auto& a, const auto& b) { return shift(a) < shift(b); });
    return fmt::format("The second is {:.2f} times as {}. The largest change is {} {} {}{}.",
                       std::max(before, after) / std::min(before, after),
                       after < before ? "fast" : "slow", duration_text(shift(main)),
                       after < before ? "less" : "more",
                       main.cause == Cause::working ? "" : "waiting: ", main.name);
}

}  // namespace

std::string side_by_side_text(const Findings& first, const Findings& second,
                              const std::vector<Change>& changes,
                              const std::optional<Slowdown>& slowdown) {
    constexpr std::size_t kMostChanges = 12;
    TableRows rows = {{"", "first", "second", "change"}};
    for (std::size_t i = 0; i < std::min(changes.size(), kMostChanges); ++i) {
        rows.push_back({changes[i].what, excerpt(changes[i].first), excerpt(changes[i].second)});
    }
    if (changes.size() > kMostChanges)
        rows.push_back({fmt::format("and {} more keys", changes.size() - kMostChanges)});
    rows.emplace_back();
    if (first.simulation) {
        rows.push_back(count_row("simulated cycles", first.best().cycles.count(),
                                 second.best().cycles.count()));
    }
    rows.push_back(count_row("predicted cycles", first.prediction.figures.cycles.count(),
                             second.prediction.figures.cycles.count()));
    rows.push_back(time_row("time", first.best_ns(), second.best_ns()));
    for (const CauseDeclaration& each : causes()) {
        if (!is_shown(each.cause, first.best()) && !is_shown(each.cause, second.best())) continue;
        rows.push_back(time_row(fmt::format("  {}", each.name), nanoseconds_for(first, each.cause),
                                nanoseconds_for(second, each.cause)));
    }
    rows.push_back(time_row("floor", first.prediction.ideal_ns, second.prediction.ideal_ns));
    rows.push_back({"bottleneck", first.bottleneck(), second.bottleneck()});
    for (const CounterDeclaration& counter : counter_declarations()) {
        const Count before = first.best().counters.*counter.field;
        const Count after = second.best().counters.*counter.field;
        if (before != after) rows.push_back(count_row(std::string(counter.name), before, after));
    }
    return table_text(rows, "<>>>") + "\n" + verdict(first, second) + "\n" +
           (slowdown ? slowdown->explanation + "\n" : "");
}

Json side_by_side_json(const Findings& first, const Findings& second,
                       const std::vector<Change>& changes,
                       const std::optional<Slowdown>& slowdown) {
    Json changed = Json::array();
    for (const Change& change : changes) {
        changed.push(Json::object()
                         .set("what", change.what)
                         .set("first", change.first)
                         .set("second", change.second));
    }
    Json json = Json::object();
    json.set("schema", kReportSchema).set("changes", std::move(changed));
    json.set("speedup", first.best_ns() / second.best_ns())
        .set("explanation", verdict(first, second));
    if (slowdown) {
        json.set("slowdown", Json::object()
                                 .set("culprit", slowdown->culprit)
                                 .set("explanation", slowdown->explanation));
    }
    json.set("first", run_json(first, false)).set("second", run_json(second, false));
    return json;
}

}  // namespace tpusim
