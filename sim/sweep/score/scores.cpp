#include "sim/sweep/score/scores.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"

namespace tpusim::sweep {
namespace {

/// Slots from here up are derived columns, and those below are PointNames'.
constexpr std::size_t kFirstColumnSlot = std::size_t{1} << 30;
constexpr const char* kScoreColumn = "score";

std::vector<double> in_own_unit(const std::vector<FormulaValue>& values, const Formula& formula,
                                const FormulaInputs& inputs) {
    const std::vector<FormulaValue> units = formula.one_unit.evaluate(inputs);
    std::vector<double> numbers(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) numbers[i] = values[i].number / units[i].number;
    return numbers;
}

struct ConstraintVerdict {
    /// By workload.
    std::vector<bool> broken;
    bool undecided = false;
};

/// A workload that lacks a figure is not held to it, as long as another has it. Each side of an
/// `and` is judged alone, since they may speak of different workloads.
void judge_constraint(const FormulaNode& condition, const FormulaInputs& inputs,
                      ConstraintVerdict& verdict) {
    if (condition.operation == FormulaNode::Operation::both) {
        for (const FormulaNode& side : condition.operands) judge_constraint(side, inputs, verdict);
        return;
    }
    const std::vector<FormulaValue> holds = condition.evaluate(inputs);
    const auto is_unknown = [](const FormulaValue& each) { return std::isnan(each.number); };
    verdict.undecided = verdict.undecided || std::ranges::all_of(holds, is_unknown);
    for (std::size_t i = 0; i < holds.size(); ++i) {
        if (holds[i].number == 0) verdict.broken[i] = true;
    }
}

}  // namespace

bool DesignScore::meets_constraints() const {
    return complete && std::ranges::all_of(violated, [](const auto& its) { return its.empty(); });
}

double DesignScore::shared(std::size_t column) const {
    double value = std::nan("");
    for (const double each : derived[column]) {
        if (std::isnan(value)) value = each;
        if (!std::isnan(each) && each != value) return std::nan("");
    }
    return value;
}

Scores::Scores(const Table& table) : table_(table), designs_(table.plan), names_(table) {
    const Plan& plan = table.plan;
    for (const WrittenFormula& written : plan.derived) add_column(written);
    for (const WrittenFormula& written : plan.constraints)
        constraints_.push_back(parse(written, FormulaType::Kind::condition));
    read_ranking(plan.rank_by);
}

FormulaName Scores::find_name(const std::string& name) {
    const auto find_plain = [&](const std::string& plain) -> std::optional<FormulaName> {
        const auto column = std::ranges::find(columns_, plain, &DerivedColumn::name);
        if (column == columns_.end()) return names_.find(plain);
        return FormulaName{column->formula.type, kFirstColumnSlot + (column - columns_.begin())};
    };
    if (const std::optional<FormulaName> found = find_plain(name)) return *found;
    std::string unknown = name;
    for (std::size_t i = 0; i < designs_.names().size(); ++i) {
        const std::string prefix = lowercase(designs_.names()[i]) + ".";
        if (!name.starts_with(prefix)) continue;
        unknown = name.substr(prefix.size());
        if (std::optional<FormulaName> found = find_plain(unknown)) {
            found->workload = i;
            return *found;
        }
    }
    if (std::ranges::count(table_.plan.derived, unknown, &WrittenFormula::name) > 0)
        refuse("{} is not derived yet; put it ahead of what uses it", excerpt(unknown));
    if (is_compiler_key(unknown))
        refuse("{} is not given; fix it or vary it, so that it has a value", excerpt(unknown));
    std::vector<std::string> known = names_.all();
    for (const DerivedColumn& column : columns_) known.push_back(column.name);
    refuse("{} is no figure, key or derived column; {}", excerpt(unknown), suggest(unknown, known));
}

Formula Scores::parse(const WrittenFormula& written, FormulaType::Kind kind) {
    return refusing_at([&] { return written.place; },
                       [&] {
                           Formula formula = parse_formula(
                               written.text,
                               [&](const std::string& name) { return find_name(name); });
                           if (formula.type.kind != kind) {
                               refuse("'{}' is no {}", excerpt(written.text),
                                      kind == FormulaType::Kind::condition
                                          ? "condition; compare it, as in area <= 400mm2"
                                          : "number; a condition goes in a constraint");
                           }
                           return formula;
                       });
}

void Scores::add_column(const WrittenFormula& written) {
    const std::string& name = written.name;
    if (!is_formula_name(name)) {
        refuse("{}: '{}' cannot name a column; use letters, digits and _", written.place,
               excerpt(name));
    }
    if (std::ranges::count(names_.all(), name) > 0 || FormulaUnit::named(name)) {
        refuse("{}: {} is a figure, a key or a unit already; choose another name", written.place,
               name);
    }
    columns_.push_back({name, written.text, parse(written, FormulaType::Kind::number)});
}

void Scores::read_ranking(std::string_view text) {
    const std::string& place = table_.plan.rank_by_place;
    const std::size_t colon = text.find(':');
    const std::string way = lowercase(trim(text.substr(0, colon)));
    const bool directed = colon != std::string_view::npos && (way == "max" || way == "min");
    const std::string expression(trim(directed ? text.substr(colon + 1) : text));
    ranked_ = parse({.text = expression, .place = place}, FormulaType::Kind::number);
    ranked_name_ = whole_figure_name(lowercase(expression));
    const bool is_figure = std::ranges::count(figure_names(), ranked_name_) > 0;
    if (!is_figure && !directed) {
        refuse("{}: is more of {} better, or less? Put max: or min: in front of it", place,
               excerpt(expression));
    }
    most_ = directed ? way == "max" : is_rate(ranked_name_);
    const auto is_column = [&](const std::string& name) {
        return std::ranges::count(columns_, name, &DerivedColumn::name) > 0;
    };
    if (is_figure || is_column(ranked_name_)) return;
    if (is_column(kScoreColumn)) {
        refuse("{}: an expression here becomes the column {}, which is taken; rename that", place,
               kScoreColumn);
    }
    ranked_name_ = kScoreColumn;
    columns_.push_back({kScoreColumn, expression, ranked_});
}

DesignScore Scores::of(Count design, Model model) {
    const std::vector<Count> points = designs_.points(design);
    const auto has_figures = [&](Count point) {
        return table_.rows[point].by(model).figures.has_value();
    };
    DesignScore result{.complete = std::ranges::all_of(points, has_figures), .score = std::nan("")};
    if (!result.complete) return result;

    std::vector<std::vector<FormulaValue>> columns;
    const FormulaInputs inputs{designs_.weights(), [&](std::size_t slot, std::size_t workload) {
                                   return slot >= kFirstColumnSlot
                                              ? columns[slot - kFirstColumnSlot][workload]
                                              : names_.read(slot, points[workload], model);
                               }};
    for (const DerivedColumn& column : columns_) {
        columns.push_back(column.formula.value.evaluate(inputs));
        result.derived.push_back(in_own_unit(columns.back(), column.formula, inputs));
    }
    result.violated.resize(points.size());
    for (std::size_t i = 0; i < constraints_.size(); ++i) {
        ConstraintVerdict verdict{std::vector<bool>(points.size())};
        judge_constraint(constraints_[i].value, inputs, verdict);
        if (verdict.undecided) result.undecided.push_back(i);
        for (std::size_t workload = 0; workload < points.size(); ++workload) {
            if (verdict.undecided || verdict.broken[workload])
                result.violated[workload].push_back(i);
        }
    }
    std::vector<FormulaValue> ranked = ranked_.value.evaluate(inputs);
    result.ranked = in_own_unit(ranked, ranked_, inputs);
    for (std::size_t i = 0; i < ranked.size(); ++i) ranked[i].number = result.ranked[i];
    result.score = geometric_mean(ranked, designs_.weights());
    return result;
}

DesignScore Scores::latest(Count design) {
    DesignScore simulated = of(design, Model::simulated);
    return simulated.complete ? simulated : of(design, Model::analytic);
}

double Scores::cost(const DesignScore& score) const {
    return std::isnan(score.score) ? HUGE_VAL : most_ ? -score.score : score.score;
}

const std::vector<Count>& Scores::order(Model model) {
    std::optional<std::vector<Count>>& kept = orders_[static_cast<std::size_t>(model)];
    if (kept) return *kept;
    std::vector<std::pair<double, Count>> ranked;
    for (Count design = 0; design < designs_.count(); ++design) {
        const DesignScore score = of(design, model);
        if (score.meets_constraints()) ranked.emplace_back(cost(score), design);
    }
    std::ranges::sort(ranked);
    std::vector<Count>& designs = kept.emplace();
    for (const auto& entry : ranked) designs.push_back(entry.second);
    return designs;
}

std::vector<Count> Scores::best(Count count) {
    std::vector<Count> designs = order(Model::simulated);
    designs.resize(std::min(count, std::ssize(designs)));
    const auto has_failed = [&](Count point) { return !table_.rows[point].error().empty(); };
    for (const Count design : order(Model::analytic)) {
        if (std::ssize(designs) == count) break;
        if (!of(design, Model::simulated).complete &&
            std::ranges::none_of(designs_.points(design), has_failed))
            designs.push_back(design);
    }
    return designs;
}

}  // namespace tpusim::sweep
