#pragma once

#include "sim/sweep/formula/formula.hpp"

namespace tpusim::sweep {

/// A part of a formula, with its type. Each way of joining parts refuses types that do not match.
struct TypedFormula {
    FormulaNode node;
    FormulaType type;
    /// As it was written, for messages.
    std::string_view text;
    /// Its value, where it is made of numbers with no unit alone.
    std::optional<double> bare;

    static TypedFormula of_number(double number);
    static TypedFormula of_text(std::string_view text);
    static TypedFormula of_name(const FormulaName& name);
    /// So many of a unit. One that holds cycles reads the clock from `names`.
    static TypedFormula of_quantity(double number, const FormulaUnit& unit,
                                    const FormulaNames& names);

    /// "is in mm2", "has no unit", "is a condition".
    [[nodiscard]] std::string description() const;
    void require(FormulaType::Kind kind) const;
};

/// `names` gives the clock, to a bare number that takes the other side's unit.
TypedFormula joined(FormulaNode::Operation operation, TypedFormula left, TypedFormula right,
                    const FormulaNames& names);
TypedFormula applied(FormulaNode::Operation operation, TypedFormula operand);

}  // namespace tpusim::sweep
