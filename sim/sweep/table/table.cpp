#include "sim/sweep/table/table.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "sim/report/figures_json.hpp"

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

using FigureReader = std::function<double(const PointFigures&)>;
using FigureReaders = std::vector<std::pair<std::string, FigureReader>>;

FigureReaders make_figure_readers() {
    using F = const PointFigures&;
    static constexpr double kLacking = std::numeric_limits<double>::quiet_NaN();
    FigureReaders readers = {{"time_ns", [](F f) { return f.time_ns; }},
                             {"cycles", [](F f) { return f.cycles.real(); }},
                             {"energy_pj", [](F f) { return f.energy_pj; }}};
    for (const PowerFigure& figure : kPowerFigures)
        readers.emplace_back(figure.first,
                             [figure](F f) { return (f.*figure.second).value_or(kLacking); });
    for (const ServingField& figure : kServingFields)
        readers.emplace_back(
            figure.first, [figure](F f) { return (f.serving.*figure.second).value_or(kLacking); });
    readers.emplace_back("useful_macs", [](F f) { return real(f.useful_macs); });
    readers.emplace_back("ideal_ns", [](F f) { return f.ideal_ns.value_or(kLacking); });
    readers.emplace_back("clusters", [](F f) { return real(f.clusters); });
    readers.emplace_back("vector_cores", [](F f) { return real(f.vector_cores); });
    for (const MemoryFigure& figure : kMemoryFigures)
        readers.emplace_back(figure.first,
                             [figure](F f) { return (f.memory.*figure.second).real(); });
    for (const CounterDeclaration& counter : counter_declarations())
        readers.emplace_back(counter.name,
                             [field = counter.field](F f) { return real(f.counters.*field); });
    for (const CauseDeclaration& each : causes()) {
        readers.emplace_back(fmt::format("by_cause.{}", each.name),
                             [cause = each.cause](F f) { return f.by_cause[cause].real(); });
    }
    return readers;
}

const FigureReaders& figure_readers() {
    static const FigureReaders readers = make_figure_readers();
    return readers;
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
    for (const auto& [name, read] : figure_readers()) {
        if (name == figure) return read(*this);
    }
    refuse("'{}' is no figure", excerpt(figure));
}

std::string PointFigures::regimes() const {
    std::vector<std::string> names;
    if (!warnings) return "";
    names.reserve(warnings->size());
    for (const ModelWarning& warning : *warnings) names.push_back(warning.regime);
    return join(names, " ");
}

const std::vector<std::string>& figure_names() {
    static const std::vector<std::string> names = [] {
        std::vector<std::string> all;
        for (const auto& reader : figure_readers()) all.push_back(reader.first);
        return all;
    }();
    return names;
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

double Table::most(std::string_view figure, const std::vector<Count>& points, Model model) const {
    double largest = std::nan("");
    for (const Count point : points) {
        if (const auto& figures = rows[point].by(model).figures)
            largest = std::fmax(largest, figures->value(figure));
    }
    return largest;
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
    if (const auto& advice = figures.advice) {
        json.set("advice",
                 Json::object().set("resource", advice->resource).set("speedup", advice->speedup));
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
    if (const Json* advice = json.find("advice"))
        figures.advice = {(*advice)["resource"].text(), (*advice)["speedup"].real()};
    return figures;
}

}  // namespace tpusim::sweep
