#include "sim/sweep/score/point_names.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/parameters.hpp"

namespace tpusim::sweep {
namespace {

/// Names that state no unit, so that a number beside them must.
constexpr std::pair<std::string_view, std::string_view> kShortNames[] = {{"area", "area_mm2"},
                                                                         {"power", "power_w"},
                                                                         {"time", "time_ns"},
                                                                         {"ttft", "ttft_ns"},
                                                                         {"tpot", "tpot_ns"}};

FormulaUnit unit_named(std::string_view name, int power = 1) {
    return FormulaUnit().times(FormulaUnit::named(name).value_or(FormulaUnit()), power);
}

FormulaUnit unit_of_figure(std::string_view name) {
    constexpr std::pair<std::string_view, std::string_view> kEndings[] = {
        {"_ns", "ns"}, {"_pj", "pJ"}, {"_w", "W"}, {"_mm2", "mm2"}, {"_bytes", "B"}};
    for (const auto& [ending, unit] : kEndings) {
        if (name.ends_with(ending)) return unit_named(unit);
    }
    if (is_rate(name)) return unit_named("s", -1);
    return name.starts_with("joules_") ? unit_named("J") : FormulaUnit();
}

/// What a key's number is in, and what a formula shows it in.
std::pair<FormulaUnit, FormulaUnit> units_of_key(Measure measure) {
    const auto both = [](std::string_view name) {
        return std::pair(unit_named(name), unit_named(name));
    };
    switch (measure) {
        case Measure::count:
        case Measure::ratio: return {};
        case Measure::time: return {unit_named("cycle"), unit_named("ns")};
        case Measure::size: return both("B");
        case Measure::bandwidth:
            return {unit_named("B").times(unit_named("cycle"), -1),
                    unit_named("GB").times(unit_named("s"), -1)};
        case Measure::frequency: return {unit_named("Hz"), unit_named("MHz")};
        case Measure::energy: return both("pJ");
        case Measure::power: return both("W");
        case Measure::length: return both("nm");
    }
    unknown_kind();
}

FormulaValue value_of_key(const Parameter& declared, const Config& config, const Machine& machine) {
    if (!config.reads(declared, machine)) return {std::nan("")};
    if (!declared.measure) return {0, lowercase(trim(config.completed().setting(declared).text))};
    const FormulaUnit unit = units_of_key(*declared.measure).first;
    return {declared.number(machine) * unit.scale() /
            std::pow(machine.clock_hz, unit.power_of_cycles())};
}

/// The keys of a sweep that are no machine's, as a formula spells them.
std::map<std::string, std::string> sweep_keys(const Plan& plan) {
    std::map<std::string, std::string> keys;
    const auto add = [&](const std::string& key) {
        std::string name = key;
        std::ranges::replace(name, '-', '_');
        if (!is_machine_key(key)) keys[name] = key;
    };
    for (const auto& entry : plan.fixed) add(entry.first);
    for (const Axis& axis : plan.axes) std::ranges::for_each(axis.keys, add);
    for (const auto& workload : plan.workloads) {
        for (const auto& entry : workload.second.keys) add(entry.first);
    }
    return keys;
}

}  // namespace

std::string whole_figure_name(std::string_view name) {
    for (const auto& [brief, whole] : kShortNames) {
        if (brief == name) return std::string(whole);
    }
    return std::string(name);
}

std::optional<FormulaName> PointNames::find(const std::string& name) {
    if (auto found = find_figure(name)) return found;
    if (auto found = find_sweep_key(name)) return found;
    return find_machine_key(name);
}

std::vector<std::string> PointNames::all() const {
    std::vector<std::string> names;
    for (const auto& entry : kShortNames) names.emplace_back(entry.first);
    for (const std::string& figure : figure_names()) names.push_back(figure);
    names.insert(names.end(), {"fits", "bottleneck"});
    for (const auto& entry : sweep_keys(table_.plan)) names.push_back(entry.first);
    for (const Parameter& declared : parameters()) names.emplace_back(declared.key);
    return names;
}

FormulaValue PointNames::read(std::size_t slot, Count point, Model model) {
    return readers_[slot](point, model);
}

FormulaName PointNames::add(FormulaType type, Reader reader) {
    readers_.push_back(std::move(reader));
    return {std::move(type), readers_.size() - 1};
}

std::optional<FormulaName> PointNames::find_figure(const std::string& name) {
    const std::vector<Row>& rows = table_.rows;
    if (name == "fits") {
        return add({FormulaType::Kind::condition}, [&rows](Count point, Model /*model*/) {
            return FormulaValue{rows[point].fits() ? 1.0 : 0.0};
        });
    }
    if (name == "bottleneck") {
        return add({FormulaType::Kind::text}, [&rows](Count point, Model /*model*/) {
            const std::optional<PointFigures>& figures = rows[point].analytic.figures;
            return FormulaValue{0, figures ? lowercase(figures->bottleneck) : ""};
        });
    }
    const std::string figure = whole_figure_name(name);
    if (std::ranges::count(figure_names(), figure) == 0) return std::nullopt;
    const FormulaUnit unit = unit_of_figure(figure);
    return add({.unit = unit, .states_unit = figure == name},
               [&rows, figure, scale = unit.scale()](Count point, Model model) {
                   const auto& figures =
                       rows[point].by(figure == "ideal_ns" ? Model::analytic : model).figures;
                   return FormulaValue{figures ? figures->value(figure) * scale : std::nan("")};
               });
}

std::optional<FormulaName> PointNames::find_sweep_key(const std::string& name) {
    const Plan& plan = table_.plan;
    const std::map<std::string, std::string> keys = sweep_keys(plan);
    if (!keys.contains(name)) return std::nullopt;
    const std::string& key = keys.at(name);
    const auto number_in = [](const std::string& text) {
        const std::optional<Count> whole = parse_integer(text);
        return whole ? std::optional(static_cast<double>(*whole)) : parse_real(text);
    };
    const bool numeric = is_compiler_key(key) &&
                         std::ranges::all_of(plan.values_of(key), [&](const std::string& text) {
                             return number_in(text).has_value();
                         });
    return add({numeric ? FormulaType::Kind::number : FormulaType::Kind::text},
               [&plan, key, numeric, number_in](Count point, Model /*model*/) {
                   const std::optional<std::string> text = plan.value_at(point, key);
                   if (!text) return FormulaValue{std::nan("")};
                   return numeric ? FormulaValue{number_in(*text).value_or(0)}
                                  : FormulaValue{0, lowercase(*text)};
               });
}

std::optional<FormulaName> PointNames::find_machine_key(const std::string& name) {
    const auto declared = std::ranges::find(parameters(), name, &Parameter::key);
    if (declared == parameters().end()) return std::nullopt;
    machine_keys_.push_back(&*declared);
    FormulaType type{FormulaType::Kind::text};
    if (const auto& measure = declared->measure) {
        const FormulaUnit shown = units_of_key(*measure).second;
        type = {.unit = shown, .states_unit = shown.is_plain()};
    }
    return add(type, [this, index = machine_keys_.size() - 1](Count point, Model /*model*/) {
        return machine_values(point)[index];
    });
}

const std::vector<FormulaValue>& PointNames::machine_values(Count point) {
    const Plan& plan = table_.plan;
    const std::vector<Count> at = coordinates(plan.axes, point);
    const auto changes_machine = [](const std::string& key) {
        return key == kConfigKey || is_machine_key(key);
    };
    Count first = 0;
    for (std::size_t i = 0; i < at.size(); ++i) {
        const Axis& axis = plan.axes[i];
        first = first * std::ssize(axis.values) +
                (std::ranges::any_of(axis.keys, changes_machine) ? at[i] : 0);
    }
    std::vector<FormulaValue>& values = machines_[first];
    if (values.size() == machine_keys_.size()) return values;
    if (!configs_) configs_.emplace(plan);
    const Config config = configs_->of(plan.point(point));
    const Machine machine = config.resolve();
    values.clear();
    for (const Parameter* declared : machine_keys_)
        values.push_back(value_of_key(*declared, config, machine));
    return values;
}

}  // namespace tpusim::sweep
