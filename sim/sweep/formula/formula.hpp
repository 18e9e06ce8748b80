#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/sweep/formula/unit.hpp"

// The expressions of a sweep's constraints and derived columns; docs/budgets.md has the language.

namespace tpusim::sweep {

struct FormulaType {
    enum class Kind : std::uint8_t { number, condition, text };

    Kind kind = Kind::number;
    /// What its number is shown in.
    FormulaUnit unit;
    /// Whether its names say that unit, as `area_mm2` does. A bare number beside it then has it
    /// too.
    bool states_unit = true;
};

/// A number in base units, 0 or 1 for a condition, or a text. A number that is not known is NaN.
struct FormulaValue {
    double number = 0;
    std::string text;
};

/// What a name stands for.
struct FormulaName {
    FormulaType type;
    /// Tells FormulaInputs::read which name it is.
    std::size_t slot = 0;
    /// Where the name is of one workload, its position among those that are scored together.
    std::optional<std::size_t> workload;
};
/// Refuses an unknown name. It knows `clock`, which gives a cycle its length.
using FormulaNames = std::function<FormulaName(const std::string&)>;

/// The workloads that are scored together, of which there may be only one.
struct FormulaInputs {
    const std::vector<double>& weights;
    std::function<FormulaValue(std::size_t slot, std::size_t workload)> read;
};

struct FormulaNode {
    // clang-format off
    enum class Operation : std::uint8_t {
        constant, name, add, subtract, multiply, divide, power, absolute, lesser, greater_of,
        less, at_most, equal, both, either, opposite,
        // Over the workloads.
        least, most, sum, mean, geometric_mean
    };
    // clang-format on

    Operation operation = Operation::constant;
    std::vector<FormulaNode> operands;
    FormulaValue constant;
    FormulaName name;

    /// One for each workload.
    [[nodiscard]] std::vector<FormulaValue> evaluate(const FormulaInputs& inputs) const;
};

struct Formula {
    FormulaType type;
    FormulaNode value;
    /// One of `type.unit`, in base units.
    FormulaNode one_unit;
};

/// Refuses bad syntax and units that do not match, and points at the place in the text.
Formula parse_formula(std::string_view text, const FormulaNames& names);

/// Whether a formula can use this as a name: a letter or _, and then letters, digits and _.
bool is_formula_name(std::string_view name);

/// The weighted geometric mean of those that are known. It is NaN where they differ and one is
/// negative.
double geometric_mean(const std::vector<FormulaValue>& values, const std::vector<double>& weights);

}  // namespace tpusim::sweep
