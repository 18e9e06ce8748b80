#include "sim/sweep/table/documents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "isa/base/text.hpp"
#include "isa/formats/versions.hpp"
#include "sim/sweep/table/ranking.hpp"

namespace tpusim::sweep {
namespace {

/// Without the last digits, which a change of units leaves wrong.
Json rounded_json(double number) {
    const std::optional<double> rounded = parse_real(fmt::format("{:.14g}", number));
    return rounded ? Json(*rounded) : Json();
}

/// A number where the axis has numbers, and otherwise text.
Json axis_value_json(const Axis& axis, Count position) {
    return axis.numbers.empty() ? Json(axis.values[position]) : Json(axis.numbers[position]);
}

Json axis_json(const Axis& axis) {
    Json values = Json::array();
    for (Count i = 0; i < std::ssize(axis.values); ++i) values.push(axis_value_json(axis, i));
    Json json = Json::object();
    json.set("name", axis.name()).set("unit", axis.unit).set("values", std::move(values));
    return json;
}

Json derived_json(const Scores& scores, const std::function<double(std::size_t)>& value_of) {
    Json json = Json::object();
    for (std::size_t i = 0; i < scores.columns().size(); ++i)
        json.set(scores.columns()[i].name, rounded_json(value_of(i)));
    return json;
}

std::string_view design_status(const Table& table, const std::vector<Count>& points) {
    for (const std::string_view status : {"failed", "pending", "predicted"}) {
        if (std::ranges::any_of(points,
                                [&](Count point) { return table.rows[point].status() == status; }))
            return status;
    }
    return "simulated";
}

void add_scoring(Json& json, Scores& scores) {
    const Plan& plan = scores.table().plan;
    Json derived = Json::array();
    for (const DerivedColumn& column : scores.columns()) {
        derived.push(Json::object()
                         .set("name", column.name)
                         .set("expression", column.expression)
                         .set("unit", column.formula.type.unit.text()));
    }
    Json constraints = Json::array();
    for (const WrittenFormula& written : plan.constraints) constraints.push(written.text);
    Json together = Json::array();
    Json workloads = Json::array();
    for (std::size_t i = 0; i < plan.axes.size(); ++i) {
        if (scores.designs().is_workload_axis(i)) together.push(plan.axes[i].name());
    }
    for (const std::string& name : plan.values_of(kWorkloadKey)) {
        const NamedWorkload& workload = plan.workloads.at(name);
        workloads.push(Json::object()
                           .set("name", name)
                           .set("weight", workload.weight)
                           .set("keys", point_json(workload.keys)));
    }
    json.set("rank_by", scores.ranked_name()).set("rank_most", scores.ranks_most());
    json.set("rank_unit", scores.ranked_unit()).set("derived", std::move(derived));
    json.set("constraints", std::move(constraints)).set("together", std::move(together));
    json.set("workloads", std::move(workloads));
    const std::vector<Count> best = scores.best(1);
    json.set("best", best.empty() ? Json() : Json(best.front()));
    json.set("ranking", ranking_json(check_ranking(scores)));
}

}  // namespace

Json Documents::axis_values(Count point, bool with_workloads) const {
    const std::vector<Axis>& axes = scores_.table().plan.axes;
    const std::vector<Count> at = coordinates(axes, point);
    Json values = Json::object();
    for (std::size_t i = 0; i < axes.size(); ++i) {
        if (with_workloads || !scores_.designs().is_workload_axis(i))
            values.set(axes[i].name(), axis_value_json(axes[i], at[i]));
    }
    return values;
}

void Documents::add_constraints(Json& json, const DesignScore& score,
                                std::optional<std::size_t> workload) const {
    const std::vector<WrittenFormula>& constraints = scores_.table().plan.constraints;
    std::set<std::size_t> broken;
    for (std::size_t i = 0; i < score.violated.size(); ++i) {
        if (workload.value_or(i) == i)
            broken.insert(score.violated[i].begin(), score.violated[i].end());
    }
    Json violated = Json::array();
    for (const std::size_t i : broken) violated.push(constraints[i].text);
    json.set("meets_constraints",
             score.complete && !constraints.empty() ? Json(broken.empty()) : Json());
    json.set("violated", std::move(violated));
}

Json Documents::point(Count index) {
    const Row& row = scores_.table().rows[index];
    const bool has_formulas =
        !scores_.columns().empty() || !scores_.table().plan.constraints.empty();
    const std::pair<Count, std::size_t> place = scores_.designs().place(index);
    Json json = Json::object();
    json.set("schema", kReportSchema).set("point", index).set("values", axis_values(index, true));
    json.set("status", row.status()).set("error", row.error().empty() ? Json() : Json(row.error()));
    DesignScore latest;
    for (const Model model : kModels) {
        const std::optional<PointFigures>& figures = row.by(model).figures;
        Json entry = figures ? point_figures_json(*figures) : Json();
        if (figures && has_formulas) {
            const DesignScore score = scores_.of(place.first, model);
            entry.set("derived", derived_json(scores_, [&](std::size_t column) {
                          return score.complete ? score.derived[column][place.second]
                                                : std::nan("");
                      }));
            if (score.complete) latest = score;
        }
        json.set(model_name(model), std::move(entry));
    }
    json.set("fits", row.analytic.figures || !row.fits() ? Json(row.fits()) : Json());
    if (has_formulas) add_constraints(json, latest, place.second);
    if (scores_.designs().groups_points()) json.set("design", place.first);
    return json;
}

Json Documents::design(Count index) {
    const Table& table = scores_.table();
    const std::vector<Count> points = scores_.designs().points(index);
    Json members = Json::array();
    for (const Count point : points) members.push(point);
    Json json = Json::object();
    json.set("design", index).set("values", axis_values(points.front(), false));
    json.set("points", std::move(members)).set("status", design_status(table, points));
    add_constraints(json, scores_.latest(index), std::nullopt);
    for (const Model model : kModels) {
        const DesignScore score = scores_.of(index, model);
        Json entry;
        if (score.complete) {
            entry = Json::object().set("score", rounded_json(score.score));
            for (const char* figure : {"area_mm2", "power_w"})
                entry.set(figure, table.most(figure, points, model));
            entry.set("derived", derived_json(scores_, [&](std::size_t column) {
                          return score.shared(column);
                      }));
        }
        json.set(model_name(model), std::move(entry));
    }
    return json;
}

Json table_json(const Table& table) {
    Documents documents(table);
    const Designs& designs = documents.scores().designs();
    Json axes = Json::array();
    for (const Axis& axis : table.plan.axes) axes.push(axis_json(axis));
    Json json = Json::object();
    json.set("schema", kReportSchema).set("fixed", point_json(table.plan.fixed));
    json.set("axes", std::move(axes));
    add_scoring(json, documents.scores());
    Json grouped_points = designs.groups_points() ? Json::array() : Json();
    for (Count i = 0; i < designs.count() && designs.groups_points(); ++i)
        grouped_points.push(documents.design(i));
    Json points = Json::array();
    for (Count index = 0; index < std::ssize(table.rows); ++index)
        points.push(documents.point(index));
    json.set("designs", std::move(grouped_points)).set("points", std::move(points));
    return json;
}

}  // namespace tpusim::sweep
