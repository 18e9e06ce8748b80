#include "sim/sweep/table/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "isa/base/text.hpp"
#include "sim/report/access_text.hpp"
#include "sim/report/table.hpp"
#include "sim/sweep/table/ranking.hpp"

namespace tpusim::sweep {
namespace {

std::string noun_of(const Scores& scores) {
    return scores.designs().groups_points() ? "design" : "point";
}

std::string number_text(double value) {
    constexpr double kLongestWhole = 1e15;
    if (std::isnan(value)) return "-";
    return std::abs(value) < 1000 || std::abs(value) >= kLongestWhole
               ? fmt::format("{:.4g}", value)
               : grouped(checked_round(value));
}

/// A figure with its unit, or a derived column's number.
std::string figure_text(std::string_view figure, double value) {
    if (!std::isfinite(value) || std::ranges::count(figure_names(), figure) == 0)
        return number_text(value);
    if (figure.ends_with("energy_pj")) return energy_text(value);
    for (const ServingField& field : kServingFields) {
        if (field.first == figure) return serving_text(figure, value);
    }
    if (figure == "power_w") return power_text(value);
    if (figure == "area_mm2") return area_text(value);
    return figure.ends_with("_ns") ? duration_text(value) : number_text(value);
}

std::string with_unit(const std::string& name, const std::string& unit) {
    return unit.empty() ? name : fmt::format("{} ({})", name, unit);
}

/// A list gives its last item as it was typed, and the others with a space before the unit.
std::string axis_value_text(const Axis& axis, std::size_t index) {
    const std::string_view value = axis.values[index];
    if (axis.unit.empty() || !value.ends_with(axis.unit)) return excerpt(value);
    return excerpt(
        fmt::format("{} {}", trim(value.substr(0, value.size() - axis.unit.size())), axis.unit));
}

/// Builds the table of the best designs a column at a time.
class BestTable {
public:
    BestTable(Scores& scores, const std::vector<Count>& designs)
        : scores_(scores), table_(scores.table()), designs_(designs), rows_(designs.size() + 1) {}

    std::string text() {
        add_axes();
        add_scores();
        for (const char* figure : {"power", "area"}) {
            add(figure, [&](Count design) {
                const std::string name = whole_figure_name(figure);
                const Model model = is_simulated(design) ? Model::simulated : Model::analytic;
                return figure_text(name, table_.most(name, points(design), model));
            });
        }
        add_words("bottleneck", [](const PointFigures& figures) {
            return figures.bottleneck + (figures.fits ? "" : " (does not fit)");
        });
        add_words("what would help", [](const PointFigures& figures) {
            return figures.advice ? fmt::format("{} {:.2f}x", figures.advice->resource,
                                                figures.advice->speedup)
                                  : "";
        });
        add_words("warnings", [](const PointFigures& figures) { return figures.regimes(); });
        return table_text(rows_, alignment_);
    }

private:
    static constexpr std::size_t kMostWorkloadColumns = 4;

    std::vector<Count> points(Count design) { return scores_.designs().points(design); }
    bool is_simulated(Count design) { return scores_.of(design, Model::simulated).complete; }

    /// A column with nothing in it is left out.
    void add(const std::string& heading, const std::function<std::string(Count)>& cell,
             char side = '>') {
        std::vector<std::string> cells;
        cells.reserve(designs_.size());
        for (const Count design : designs_) cells.push_back(cell(design));
        if (std::ranges::all_of(
                cells, [](const std::string& each) { return each.empty() || each == "-"; }))
            return;
        rows_[0].push_back(heading);
        for (std::size_t i = 0; i < cells.size(); ++i) rows_[i + 1].push_back(cells[i]);
        alignment_ += side;
    }

    void add_axes() {
        const std::vector<Axis>& axes = table_.plan.axes;
        add(noun_of(scores_), [](Count design) { return std::to_string(design); });
        for (std::size_t i = 0; i < axes.size(); ++i) {
            if (scores_.designs().is_workload_axis(i)) continue;
            add(excerpt(axes[i].name()), [&](Count design) {
                return axis_value_text(axes[i], coordinates(axes, points(design).front())[i]);
            });
        }
    }

    void add_scores() {
        const std::string& ranked = scores_.ranked_name();
        for (const Model model : kModels) {
            add(model == Model::analytic ? "predicted" : "simulated",
                [&](Count design) { return figure_text(ranked, scores_.of(design, model).score); });
        }
        const std::vector<std::string>& workloads = scores_.designs().names();
        const bool differ = std::ranges::any_of(designs_, [&](Count design) {
            const DesignScore score = scores_.latest(design);
            return std::ranges::count(score.ranked, score.score) < std::ssize(score.ranked);
        });
        for (std::size_t i = 0;
             differ && workloads.size() <= kMostWorkloadColumns && i < workloads.size(); ++i) {
            add(excerpt(workloads[i]), [&](Count design) {
                return figure_text(ranked, scores_.latest(design).ranked[i]);
            });
        }
        for (std::size_t i = 0; i < scores_.columns().size(); ++i) {
            const DerivedColumn& column = scores_.columns()[i];
            if (column.name == ranked) continue;
            add(with_unit(column.name, column.formula.type.unit.text()),
                [&](Count design) { return number_text(scores_.latest(design).shared(i)); });
        }
    }

    /// What each of a design's points says, without repeats.
    void add_words(const std::string& heading,
                   const std::function<std::string(const PointFigures&)>& word) {
        add(
            heading,
            [&](Count design) {
                std::vector<std::string> said;
                for (const Count point : points(design)) {
                    const std::optional<PointFigures>& figures =
                        table_.rows[point].analytic.figures;
                    const std::string each = figures ? word(*figures) : "";
                    if (!each.empty() && std::ranges::count(said, each) == 0) said.push_back(each);
                }
                return join(said, ", ");
            },
            '<');
    }

    Scores& scores_;
    const Table& table_;
    const std::vector<Count>& designs_;
    TableRows rows_;
    std::string alignment_;
};

std::string best_designs_text(Scores& scores, const std::vector<Count>& designs) {
    const std::string& name = scores.ranked_name();
    const auto column = std::ranges::find(scores.columns(), name, &DerivedColumn::name);
    const std::string title =
        column == scores.columns().end()
            ? name
            : with_unit(printable(name == "score" ? column->expression : name),
                        scores.ranked_unit());
    const DesignScore first = scores.latest(designs.front());
    const bool averaged = scores.designs().groups_points() &&
                          std::ranges::count(first.ranked, first.score) < std::ssize(first.ranked);
    std::string text =
        fmt::format("\n{} {} first{}:\n{}", scores.ranks_most() ? "Most" : "Least", title,
                    averaged ? ", as a geometric mean over the workloads" : "",
                    BestTable(scores, designs).text());
    if (std::isnan(first.score)) {
        return text + fmt::format("No {} has a value of {}, so this order means nothing.\n",
                                  noun_of(scores), title);
    }
    for (std::size_t i = 0; i < first.ranked.size(); ++i) {
        if (!std::isnan(first.ranked[i])) continue;
        text += fmt::format("{} has no {}, and is left out of the mean.\n",
                            excerpt(scores.designs().names()[i]), name);
    }
    return text;
}

/// A point that was refused for its memory is counted as too large, and not as failed too.
std::string counts_text(const Scores& scores) {
    const std::vector<Row>& rows = scores.table().rows;
    const auto count = [&](const auto& holds) {
        return static_cast<Count>(std::ranges::count_if(rows, holds));
    };
    std::string text = grouped(std::ssize(rows)) + " points";
    if (const Designs& designs = scores.designs(); designs.groups_points()) {
        text += fmt::format(", for {} designs of {} workloads", grouped(designs.count()),
                            grouped(std::ssize(designs.names())));
    }
    text += fmt::format(
        ": {} predicted",
        grouped(count([](const Row& row) { return row.analytic.figures.has_value(); })));
    if (const Count timed =
            count([](const Row& row) { return row.analytic.figures && !row.fits(); });
        timed > 0)
        text += fmt::format(" ({} of them too large for gmem)", grouped(timed));
    text += fmt::format(
        ", {} simulated, {} failed",
        grouped(count([](const Row& row) { return row.simulated.figures.has_value(); })),
        grouped(count([](const Row& row) { return !row.error().empty() && !row.is_too_large(); })));
    if (const Count large = count([](const Row& row) { return row.is_too_large(); }); large > 0)
        text += fmt::format(", {} too large for gmem", grouped(large));
    const Count pending = count([](const Row& row) { return !row.analytic.tried(); });
    return text + (pending > 0 ? fmt::format(", {} pending\n", grouped(pending)) : "\n");
}

std::string constraints_text(Scores& scores) {
    const std::vector<WrittenFormula>& constraints = scores.table().plan.constraints;
    if (constraints.empty()) return "";
    std::vector<Count> ruled_out(constraints.size());
    std::vector<Count> unknown(constraints.size());
    Count judged = 0;
    Count meeting = 0;
    for (Count design = 0; design < scores.designs().count(); ++design) {
        const DesignScore score = scores.latest(design);
        judged += score.complete ? 1 : 0;
        meeting += score.meets_constraints() ? 1 : 0;
        std::set<std::size_t> broken;
        for (const std::vector<std::size_t>& its : score.violated)
            broken.insert(its.begin(), its.end());
        for (const std::size_t i : broken) ++ruled_out[i];
        for (const std::size_t i : score.undecided) ++unknown[i];
    }
    TableRows rows;
    for (std::size_t i = 0; i < constraints.size(); ++i) {
        rows.push_back({printable(constraints[i].text), "rules out " + grouped(ruled_out[i]),
                        unknown[i] > 0 ? fmt::format("({} lack a figure or a key that it names)",
                                                     grouped(unknown[i]))
                                       : ""});
    }
    return fmt::format("{} of {} {}s meet the constraints\n{}", grouped(meeting), grouped(judged),
                       noun_of(scores), table_text(rows, "<<<"));
}

/// Tokens a second over watts would be too high by the number of chips.
std::string linked_chips_remark(const Table& table) {
    for (Count point = 0; point < std::ssize(table.rows); ++point) {
        if (table.most("chip_tokens_per_s", {point}, Model::analytic) <
            table.most("tokens_per_s", {point}, Model::analytic)) {
            return "power and area are one chip's, as is chip_tokens_per_s. tokens_per_s is that "
                   "of all the chips.\n";
        }
    }
    return "";
}

/// Each regime is described by its best point, of those that meet the constraints.
std::string regimes_text(Scores& scores) {
    struct Regime {
        Count points = 0;
        Count best = 0;
        std::string_view reason;
    };
    std::map<std::string_view, Regime> regimes;
    for (const Count design : scores.order(Model::analytic)) {
        for (const Count index : scores.designs().points(design)) {
            const std::optional<PointFigures>& figures =
                scores.table().rows[index].analytic.figures;
            if (!figures || !figures->warnings) continue;
            for (const ModelWarning& warning : *figures->warnings) {
                ++regimes.try_emplace(warning.regime, Regime{0, index, warning.reason})
                      .first->second.points;
            }
        }
    }
    std::string text;
    for (const auto& [name, regime] : regimes) {
        text += fmt::format("The prediction of {} point{} is in doubt ({}). At point {}: {}\n",
                            grouped(regime.points), regime.points == 1 ? "" : "s", name,
                            regime.best, regime.reason);
    }
    return text.empty() ? text : "\n" + text;
}

std::string failures_text(const Table& table) {
    constexpr Count kShown = 3;
    std::string text;
    Count failed = 0;
    for (Count index = 0; index < std::ssize(table.rows); ++index) {
        const Row& row = table.rows[index];
        if (!row.error().empty() && ++failed <= kShown) {
            text += fmt::format("point {} {}: {}\n", index,
                                row.is_too_large() ? "is too large" : "failed", row.error());
        }
    }
    if (failed > kShown) text += fmt::format("and {} more\n", grouped(failed - kShown));
    return text.empty() ? text : "\n" + text;
}

}  // namespace

std::string summary_text(Scores& scores) {
    constexpr Count kListed = 12;
    std::string text = counts_text(scores) + constraints_text(scores);
    const std::vector<Count> designs = scores.best(kListed);
    if (!designs.empty()) {
        text += best_designs_text(scores, designs) + linked_chips_remark(scores.table());
        if (!scores.table().plan.tries_changes())
            text +=
                "A bottleneck here is what takes most time. --advice finds what would help most.\n";
    }
    const std::vector<std::string> findings = ranking_findings(check_ranking(scores));
    if (!findings.empty()) text += fmt::format("\n{}\n", join(findings, "\n"));
    return text + regimes_text(scores) + failures_text(scores.table());
}

}  // namespace tpusim::sweep
