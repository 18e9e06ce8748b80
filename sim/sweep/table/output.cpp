#include "sim/sweep/table/output.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "sim/report/access_text.hpp"
#include "sim/report/table.hpp"
#include "sim/sweep/table/ranking.hpp"

namespace tpusim::sweep {
namespace {

using Cells = std::vector<std::string>;

/// A spreadsheet would run text that starts like a formula, unless an apostrophe leads it.
std::string text_cell(std::string text) {
    if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
    if (text.find_first_of(",;\"\n\r\t") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

std::string json_cell(const Json& value) {
    return value.kind() == Json::Kind::string ? text_cell(value.text()) : value.text();
}

/// Visits each figure of the JSON form, so the two outputs cannot drift apart. The warnings
/// are no figure, and have the last column.
template <typename Visit>
void for_each_figure(const Json& figures, const Visit& visit) {
    for (std::size_t i = 0; i < figures.keys().size(); ++i) {
        const Json& member = figures.items()[i];
        if (figures.keys()[i] == "warnings") continue;
        if (member.kind() != Json::Kind::object) visit(figures.keys()[i], member);
        for (std::size_t j = 0; j < member.keys().size(); ++j) {
            visit(figures.keys()[i] + "." + member.keys()[j], member.items()[j]);
        }
    }
}

Cells figure_headings(Model model) {
    PointFigures blank;
    if (model == Model::analytic) blank.ideal_ns = 0;
    Cells headings;
    for_each_figure(point_figures_json(blank), [&](const std::string& name, const Json&) {
        headings.push_back(fmt::format("{}.{}", model_name(model), name));
    });
    return headings;
}

std::string axis_heading(const Axis& axis) {
    return axis.unit.empty() ? axis.name() : fmt::format("{} ({})", axis.name(), axis.unit);
}

std::string ranked_text(const std::optional<PointFigures>& figures, const std::string& figure) {
    if (!figures) return "-";
    const double value = figures->value(figure);
    if (std::isinf(value)) return "-";
    if (figure.ends_with("energy_pj")) return energy_text(value);
    for (const ServingField& field : kServingFields) {
        if (field.first == figure) return serving_text(figure, value);
    }
    if (figure == "power_w") return power_text(value);
    if (figure == "area_mm2") return area_text(value);
    return figure == "time_ns" ? duration_text(value) : grouped(static_cast<Count>(value));
}

/// Simulated points come first, in the simulator's order.
std::vector<Count> listed_points(const Table& table, Count most) {
    std::vector<Count> points = table.best(Model::simulated, most);
    for (const Count index : table.best(Model::analytic, 2 * most)) {
        if (std::ssize(points) < most && !table.rows[index].simulated.figures) {
            points.push_back(index);
        }
    }
    return points;
}

std::string best_points_text(const Table& table, const std::vector<Count>& points) {
    const Plan& plan = table.plan;
    const bool simulated = table.rows[points.front()].simulated.figures.has_value();
    std::vector<Cells> lines = {{"point"}};
    for (const Axis& axis : plan.axes) lines[0].push_back(excerpt(axis.name()));
    lines[0].emplace_back("predicted");
    if (simulated) lines[0].emplace_back("simulated");
    lines[0].insert(lines[0].end(), {"power", "area", "bottleneck"});
    const auto regimes_of = [&](Count index) {
        const std::optional<PointFigures>& figures = table.rows[index].analytic.figures;
        return figures ? figures->regimes() : "";
    };
    std::string alignment = std::string(lines[0].size() - 1, '>') + "<";
    const bool warned =
        std::ranges::any_of(points, [&](Count index) { return !regimes_of(index).empty(); });
    if (warned) {
        lines[0].emplace_back("warnings");
        alignment += "<";
    }
    for (const Count index : points) {
        const Row& row = table.rows[index];
        const std::vector<Count> at = coordinates(plan.axes, index);
        Cells& line = lines.emplace_back(Cells{std::to_string(index)});
        for (std::size_t i = 0; i < at.size(); ++i) {
            line.push_back(excerpt(plan.axes[i].values[at[i]]));
        }
        line.push_back(ranked_text(row.analytic.figures, plan.rank_by));
        if (simulated) line.push_back(ranked_text(row.simulated.figures, plan.rank_by));
        const auto& best = row.simulated.figures ? row.simulated.figures : row.analytic.figures;
        for (const char* figure : {"power_w", "area_mm2"})
            line.push_back(ranked_text(best, figure));
        line.push_back(row.analytic.figures ? row.analytic.figures->bottleneck : "-");
        if (!row.fits()) line.back() += " (does not fit)";
        if (warned) line.push_back(regimes_of(index));
    }
    return fmt::format("\n{} {} first:\n{}", is_rate(plan.rank_by) ? "Most" : "Least", plan.rank_by,
                       table_text(lines, alignment));
}

/// Each regime is described by its best point.
std::string regimes_text(const Table& table) {
    struct Regime {
        Count points = 0;
        Count best = 0;
        std::string_view reason;
    };
    std::map<std::string_view, Regime> regimes;
    for (const Count index : table.best(Model::analytic, kMostPoints)) {
        const std::optional<PointFigures>& figures = table.rows[index].analytic.figures;
        if (!figures || !figures->warnings) continue;
        for (const ModelWarning& warning : *figures->warnings) {
            ++regimes.try_emplace(warning.regime, Regime{0, index, warning.reason})
                  .first->second.points;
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
        const std::string& error = table.rows[index].error();
        if (!error.empty() && ++failed <= kShown) {
            text += fmt::format("point {} failed: {}\n", index, error);
        }
    }
    if (failed > kShown) text += fmt::format("and {} more\n", grouped(failed - kShown));
    return text.empty() ? text : "\n" + text;
}

}  // namespace

void write_csv(const Table& table, const std::string& path) {
    const std::vector<Axis>& axes = table.plan.axes;
    Cells cells = {"point"};
    for (const Axis& axis : axes) cells.push_back(text_cell(axis_heading(axis)));
    cells.insert(cells.end(), {"status", "error"});
    std::vector<std::size_t> model_ends;
    for (const Model model : kModels) {
        for (std::string& heading : figure_headings(model)) cells.push_back(std::move(heading));
        model_ends.push_back(cells.size());
    }
    cells.emplace_back("fits");
    cells.emplace_back("analytic.warnings");
    OutputFile file(path);
    file.write(join(cells, ",") + "\n");
    for (Count index = 0; index < std::ssize(table.rows); ++index) {
        const Json row = row_json(table, index);
        cells = {row["point"].text()};
        for (const Json& value : row["values"].items()) cells.push_back(json_cell(value));
        cells.insert(cells.end(), {json_cell(row["status"]), json_cell(row["error"])});
        for (std::size_t i = 0; i < kModels.size(); ++i) {
            for_each_figure(row[model_name(kModels[i])], [&](const auto&, const Json& value) {
                cells.push_back(json_cell(value));
            });
            cells.resize(model_ends[i]);
        }
        cells.push_back(row["fits"].text());
        const std::optional<PointFigures>& predicted = table.rows[index].analytic.figures;
        cells.push_back(text_cell(predicted ? predicted->regimes() : ""));
        file.write(join(cells, ",") + "\n");
    }
    file.commit();
}

void write_json_lines(const Table& table, const std::string& path) {
    OutputFile file(path);
    for (Count index = 0; index < std::ssize(table.rows); ++index) {
        file.write(row_json(table, index).compact() + "\n");
    }
    file.commit();
}

std::string summary_text(const Table& table) {
    constexpr Count kListed = 12;
    const auto count = [&](const auto& holds) {
        return static_cast<Count>(std::count_if(table.rows.begin(), table.rows.end(), holds));
    };
    std::string text = fmt::format(
        "{} points: {} predicted, {} simulated, {} failed", grouped(std::ssize(table.rows)),
        grouped(count([](const Row& row) { return row.analytic.figures.has_value(); })),
        grouped(count([](const Row& row) { return row.simulated.figures.has_value(); })),
        grouped(count([](const Row& row) { return !row.error().empty(); })));
    if (const Count large = count([](const Row& row) { return !row.fits(); }); large > 0) {
        text += fmt::format(", {} too large for gmem", grouped(large));
    }
    const Count pending = count([](const Row& row) { return !row.analytic.tried(); });
    text += pending > 0 ? fmt::format(", {} pending\n", grouped(pending)) : "\n";
    const std::vector<Count> points = listed_points(table, kListed);
    if (!points.empty()) text += best_points_text(table, points);
    const std::vector<std::string> findings = ranking_findings(check_ranking(table));
    if (!findings.empty()) text += fmt::format("\n{}\n", join(findings, "\n"));
    return text + regimes_text(table) + failures_text(table);
}

}  // namespace tpusim::sweep
