#include "sim/sweep/table/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "sim/report/figures_json.hpp"
#include "sim/sweep/table/ranking.hpp"

namespace tpusim::sweep {
namespace {

using PowerFigure = std::pair<std::string_view, std::optional<double> PointFigures::*>;
constexpr PowerFigure kPowerFigures[] = {{"total_energy_pj", &PointFigures::total_energy_pj},
                                         {"power_w", &PointFigures::power_w},
                                         {"area_mm2", &PointFigures::area_mm2}};

using MemoryFigure = std::pair<std::string_view, Bytes MemoryNeed::*>;
constexpr MemoryFigure kMemoryFigures[] = {{"weights_bytes", &MemoryNeed::weights},
                                           {"cache_bytes", &MemoryNeed::cache},
                                           {"activations_bytes", &MemoryNeed::activations}};

/// Figures that a later release adds are missing from an earlier one's files.
Count count_or_zero(const Json& json, std::string_view name) {
    const Json* member = json.find(name);
    return member == nullptr ? 0 : member->integer();
}

Json axis_json(const Axis& axis) {
    Json values = Json::array();
    for (Count i = 0; i < std::ssize(axis.values); ++i) values.push(axis_value_json(axis, i));
    Json json = Json::object();
    json.set("name", axis.name()).set("unit", axis.unit).set("values", std::move(values));
    return json;
}

}  // namespace

std::string_view model_name(Model model) {
    return model == Model::analytic ? "analytic" : "simulated";
}

Model model_named(std::string_view name) {
    for (const Model model : kModels) {
        if (model_name(model) == name) return model;
    }
    refuse("'{}' is no model", excerpt(name));
}

double PointFigures::value(std::string_view figure) const {
    if (figure == "time_ns") return time_ns;
    if (figure == "energy_pj") return energy_pj;
    if (figure == "cycles") return cycles.real();
    for (const auto& [name, field] : kPowerFigures) {
        if (name == figure) return (this->*field).value_or(std::numeric_limits<double>::infinity());
    }
    for (const auto& [name, field] : kServingFields) {
        if (name == figure)
            return (serving.*field).value_or(std::numeric_limits<double>::infinity());
    }
    for (const CounterDeclaration& counter : counter_declarations()) {
        if (counter.name == figure) return static_cast<double>(counters.*counter.field);
    }
    refuse("'{}' is no figure to rank by", excerpt(figure));
}

std::string PointFigures::regimes() const {
    std::vector<std::string> names;
    if (!warnings) return "";
    names.reserve(warnings->size());
    for (const ModelWarning& warning : *warnings) names.push_back(warning.regime);
    return join(names, " ");
}

double PointFigures::cost(std::string_view figure) const {
    const double amount = value(figure);
    return is_rate(figure) && std::isfinite(amount) ? 1 / amount : amount;
}

std::string canonical_figure(std::string_view written) {
    std::vector<std::string> names = {"time_ns", "cycles", "energy_pj"};
    for (const PowerFigure& figure : kPowerFigures) names.emplace_back(figure.first);
    for (const ServingField& figure : kServingFields) names.emplace_back(figure.first);
    for (const CounterDeclaration& counter : counter_declarations()) {
        names.emplace_back(counter.name);
    }
    std::string name = lowercase(trim(written));
    if (std::count(names.begin(), names.end(), name) == 0) {
        refuse("'{}' is no figure to rank by; {}", excerpt(written), suggest(name, names));
    }
    return name;
}

std::string_view Row::status() const {
    if (!error().empty()) return "failed";
    if (simulated.figures) return "simulated";
    return analytic.figures ? "predicted" : "pending";
}

const std::string& Row::error() const {
    return analytic.error.empty() ? simulated.error : analytic.error;
}

bool Row::fits() const {
    return analytic.figures ? analytic.figures->fits
                            : error().find(kDoesNotFit) == std::string::npos;
}

std::vector<Count> Table::best(Model model, Count count) const {
    std::vector<std::pair<double, Count>> ranked;
    for (Count index = 0; index < std::ssize(rows); ++index) {
        if (const auto& figures = rows[index].by(model).figures) {
            ranked.emplace_back(figures->cost(plan.rank_by), index);
        }
    }
    std::vector<Count> points(std::min(count, std::ssize(ranked)));
    std::partial_sort(ranked.begin(), ranked.begin() + std::ssize(points), ranked.end());
    for (std::size_t i = 0; i < points.size(); ++i) points[i] = ranked[i].second;
    return points;
}

Json point_figures_json(const PointFigures& figures) {
    Json json = Json::object();
    json.set("cycles", figures.cycles).set("time_ns", figures.time_ns);
    json.set("energy_pj", figures.energy_pj);
    if (figures.ideal_ns) {
        json.set("ideal_ns", *figures.ideal_ns).set("bottleneck", figures.bottleneck);
    }
    json.set("clusters", figures.clusters).set("vector_cores", figures.vector_cores);
    for (const CounterDeclaration& counter : counter_declarations()) {
        json.set(counter.name, figures.counters.*counter.field);
    }
    Json by_cause = Json::object();
    for (const CauseDeclaration& cause : causes()) {
        by_cause.set(cause.name, figures.by_cause[cause.cause]);
    }
    json.set("by_cause", std::move(by_cause));
    for (const auto& [name, field] : kPowerFigures) {
        json.set(name, figures.*field ? Json(*(figures.*field)) : Json());
    }
    json.set("useful_macs", figures.useful_macs);
    add_serving_json(json, figures.serving);
    for (const auto& [name, field] : kMemoryFigures) json.set(name, figures.memory.*field);
    json.set("fits", figures.fits);
    if (figures.ideal_ns) {
        json.set("warnings", figures.warnings ? model_warnings_json(*figures.warnings) : Json());
    }
    return json;
}

PointFigures point_figures_from_json(const Json& json) {
    PointFigures figures{.cycles = Cycles(json["cycles"].integer()),
                         .time_ns = json["time_ns"].real(),
                         .energy_pj = json["energy_pj"].real(),
                         .clusters = json["clusters"].integer(),
                         .vector_cores = json["vector_cores"].integer()};
    for (const CounterDeclaration& counter : counter_declarations()) {
        figures.counters.*counter.field = count_or_zero(json, counter.name);
    }
    const Json& by_cause = json["by_cause"];
    for (const CauseDeclaration& cause : causes()) {
        figures.by_cause[cause.cause] = Cycles(count_or_zero(by_cause, cause.name));
    }
    for (const auto& [name, field] : kPowerFigures) {
        const Json* member = json.find(name);
        if (member != nullptr && !member->is_null()) figures.*field = member->real();
    }
    figures.useful_macs = count_or_zero(json, "useful_macs");
    for (const auto& [name, field] : kServingFields) {
        const Json* member = json.find(name);
        if (member != nullptr && !member->is_null()) figures.serving.*field = member->real();
    }
    for (const auto& [name, field] : kMemoryFigures) {
        figures.memory.*field = Bytes(count_or_zero(json, name));
    }
    if (const Json* fits = json.find("fits")) figures.fits = fits->text() == "true";
    if (const Json* ideal = json.find("ideal_ns")) {
        figures.ideal_ns = ideal->real();
        figures.bottleneck = json["bottleneck"].text();
    }
    if (const Json* listed = json.find("warnings"); listed != nullptr && !listed->is_null()) {
        std::vector<ModelWarning>& warnings = figures.warnings.emplace();
        for (const Json& warning : listed->items()) {
            warnings.push_back({warning["regime"].text(), warning["reason"].text()});
        }
    }
    return figures;
}

Json axis_value_json(const Axis& axis, Count position) {
    return axis.numbers.empty() ? Json(axis.values[position]) : Json(axis.numbers[position]);
}

Json row_json(const Table& table, Count index) {
    const Row& row = table.rows[index];
    const std::vector<Axis>& axes = table.plan.axes;
    const std::vector<Count> at = coordinates(axes, index);
    Json values = Json::object();
    for (std::size_t i = 0; i < axes.size(); ++i) {
        values.set(axes[i].name(), axis_value_json(axes[i], at[i]));
    }
    Json json = Json::object();
    json.set("schema", kReportSchema).set("point", index).set("values", std::move(values));
    json.set("status", row.status()).set("error", row.error().empty() ? Json() : Json(row.error()));
    for (const Model model : kModels) {
        const std::optional<PointFigures>& figures = row.by(model).figures;
        json.set(model_name(model), figures ? point_figures_json(*figures) : Json());
    }
    json.set("fits", row.analytic.figures || !row.fits() ? Json(row.fits()) : Json());
    return json;
}

Json table_json(const Table& table) {
    Json fixed = Json::object();
    for (const auto& [key, value] : table.plan.fixed) fixed.set(key, value);
    Json axes = Json::array();
    for (const Axis& axis : table.plan.axes) axes.push(axis_json(axis));
    Json points = Json::array();
    for (Count index = 0; index < std::ssize(table.rows); ++index) {
        points.push(row_json(table, index));
    }
    Json json = Json::object();
    json.set("schema", kReportSchema).set("fixed", std::move(fixed)).set("axes", std::move(axes));
    json.set("rank_by", table.plan.rank_by).set("ranking", ranking_json(check_ranking(table)));
    json.set("points", std::move(points));
    return json;
}

}  // namespace tpusim::sweep
