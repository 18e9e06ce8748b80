#include "sim/sweep/table/files.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "sim/sweep/table/documents.hpp"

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

/// Visits each figure of the JSON form, so the two outputs cannot drift apart. What only
/// some sweeps have, and the warnings, come in columns after them.
template <typename Visit>
void for_each_figure(const Json& figures, const Visit& visit) {
    for (std::size_t i = 0; i < figures.keys().size(); ++i) {
        const Json& member = figures.items()[i];
        const std::string& key = figures.keys()[i];
        if (key == "warnings" || key == "derived" || key == "advice") continue;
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

std::string unit_heading(const std::string& name, const std::string& unit) {
    return text_cell(unit.empty() ? name : fmt::format("{} ({})", name, unit));
}

/// A column, and the members that lead to its value in a point's or a design's JSON.
struct JsonColumn {
    std::string heading;
    std::vector<std::string> path;

    [[nodiscard]] std::string cell(const Json& row) const {
        const Json* value = &row;
        for (const std::string& member : path) {
            value = value->find(member);
            if (value == nullptr) return "";
        }
        if (value->kind() != Json::Kind::array) return json_cell(*value);
        Cells items;
        for (const Json& item : value->items()) items.push_back(item.text());
        return text_cell(join(items, "; "));
    }
};

void add_formula_columns(std::vector<JsonColumn>& columns, const Scores& scores) {
    for (const Model model : kModels) {
        const std::string part(model_name(model));
        for (const DerivedColumn& column : scores.columns()) {
            columns.push_back({unit_heading(fmt::format("{}.derived.{}", part, column.name),
                                            column.formula.type.unit.text()),
                               {part, "derived", column.name}});
        }
    }
    if (scores.table().plan.constraints.empty()) return;
    for (const char* name : {"meets_constraints", "violated"}) columns.push_back({name, {name}});
}

}  // namespace

void write_csv(const Table& table, const std::string& path) {
    const std::vector<Axis>& axes = table.plan.axes;
    Documents documents(table);
    std::vector<JsonColumn> optional;
    if (documents.scores().designs().groups_points()) optional.push_back({"design", {"design"}});
    add_formula_columns(optional, documents.scores());
    for (const char* part : {"resource", "speedup"}) {
        if (table.plan.advises)
            optional.push_back(
                {fmt::format("analytic.advice.{}", part), {"analytic", "advice", part}});
    }
    Cells cells = {"point"};
    for (const Axis& axis : axes) cells.push_back(unit_heading(axis.name(), axis.unit));
    cells.insert(cells.end(), {"status", "error"});
    std::vector<std::size_t> model_ends;
    for (const Model model : kModels) {
        for (std::string& heading : figure_headings(model)) cells.push_back(std::move(heading));
        model_ends.push_back(cells.size());
    }
    cells.emplace_back("fits");
    for (const JsonColumn& column : optional) cells.push_back(column.heading);
    cells.emplace_back("analytic.warnings");
    OutputFile file(path);
    file.write(join(cells, ",") + "\n");
    for (Count index = 0; index < std::ssize(table.rows); ++index) {
        const Json row = documents.point(index);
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
        for (const JsonColumn& column : optional) cells.push_back(column.cell(row));
        const std::optional<PointFigures>& predicted = table.rows[index].analytic.figures;
        cells.push_back(text_cell(predicted ? predicted->regimes() : ""));
        file.write(join(cells, ",") + "\n");
    }
    file.commit();
}

void write_json_lines(const Table& table, const std::string& path) {
    Documents documents(table);
    OutputFile file(path);
    for (Count index = 0; index < std::ssize(table.rows); ++index) {
        file.write(documents.point(index).compact() + "\n");
    }
    file.commit();
}

void write_designs_csv(const Table& table, const std::string& path) {
    Documents documents(table);
    const Scores& scores = documents.scores();
    std::vector<JsonColumn> columns = {{"design", {"design"}}};
    for (std::size_t i = 0; i < table.plan.axes.size(); ++i) {
        const Axis& axis = table.plan.axes[i];
        if (scores.designs().is_workload_axis(i)) continue;
        columns.push_back({unit_heading(axis.name(), axis.unit), {"values", axis.name()}});
    }
    for (const char* name : {"points", "status"}) columns.push_back({name, {name}});
    for (const Model model : kModels) {
        const std::string part(model_name(model));
        columns.push_back({unit_heading(part + ".score", scores.ranked_unit()), {part, "score"}});
        for (const char* figure : {"area_mm2", "power_w"})
            columns.push_back({fmt::format("{}.{}", part, figure), {part, figure}});
    }
    add_formula_columns(columns, scores);
    OutputFile file(path);
    Cells cells;
    for (const JsonColumn& column : columns) cells.push_back(column.heading);
    file.write(join(cells, ",") + "\n");
    for (Count index = 0; index < scores.designs().count(); ++index) {
        const Json row = documents.design(index);
        for (std::size_t i = 0; i < columns.size(); ++i) cells[i] = columns[i].cell(row);
        file.write(join(cells, ",") + "\n");
    }
    file.commit();
}

}  // namespace tpusim::sweep
