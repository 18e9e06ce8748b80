#include "sim/sweep/formula/typed.hpp"

#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::sweep {
namespace {

using FormulaKind = FormulaType::Kind;

FormulaNode node_of(FormulaNode::Operation operation, FormulaNode left, FormulaNode right) {
    FormulaNode node{operation};
    node.operands.push_back(std::move(left));
    node.operands.push_back(std::move(right));
    return node;
}

FormulaNode constant_node(double number) { return {.constant = {number}}; }

/// Makes the two sides of a sum or a comparison measure one thing.
void match_units(TypedFormula& left, TypedFormula& right, const FormulaNames& names) {
    if (left.type.unit.measures_same_as(right.type.unit)) return;
    TypedFormula& plain = left.type.unit.is_plain() ? left : right;
    const TypedFormula& other = &plain == &left ? right : left;
    const std::string unit = other.type.unit.text();
    if (plain.bare && (other.type.states_unit || *plain.bare == 0)) {
        plain = TypedFormula::of_quantity(*plain.bare, other.type.unit, names);
        return;
    }
    if (plain.bare) {
        refuse("{} needs a unit beside {}; write {}{}, or another of its kind", excerpt(plain.text),
               excerpt(other.text), excerpt(plain.text),
               unit.starts_with('1') ? unit.substr(1) : unit);
    }
    refuse("the units do not match: {} {}, and {} {}{}", excerpt(left.text), left.description(),
           excerpt(right.text), right.description(),
           plain.type.unit.is_plain()
               ? "; for a plain number, leave the unit out or divide by one, as in area / 1mm2"
               : "");
}

FormulaType type_of_product(const FormulaType& left, const FormulaType& right, int power) {
    const FormulaUnit unit = left.unit.times(right.unit, power);
    if (unit.is_plain()) return {};
    return {.unit = unit, .states_unit = left.states_unit && right.states_unit};
}

FormulaType type_of_power(const TypedFormula& base, const TypedFormula& exponent) {
    constexpr double kHighestExponent = 100;
    if (!exponent.type.unit.is_plain()) {
        refuse("an exponent has no unit, and {} {}", excerpt(exponent.text),
               exponent.description());
    }
    if (base.type.unit.is_plain()) return {};
    const double power = exponent.bare.value_or(0.5);
    if (power != std::round(power) || std::abs(power) > kHighestExponent) {
        refuse("{} {}, so its exponent must be a small whole number; divide by a unit first",
               excerpt(base.text), base.description());
    }
    return type_of_product({}, base.type, static_cast<int>(power));
}

}  // namespace

TypedFormula TypedFormula::of_number(double number) {
    return {.node = constant_node(number), .bare = number};
}

TypedFormula TypedFormula::of_text(std::string_view text) {
    return {.node = {.constant = {0, lowercase(text)}}, .type = {FormulaKind::text}};
}

TypedFormula TypedFormula::of_name(const FormulaName& name) {
    return {.node = {.operation = FormulaNode::Operation::name, .name = name}, .type = name.type};
}

TypedFormula TypedFormula::of_quantity(double number, const FormulaUnit& unit,
                                       const FormulaNames& names) {
    using Operation = FormulaNode::Operation;
    TypedFormula quantity{.node = constant_node(number * unit.scale())};
    if (!unit.is_plain()) quantity.type.unit = unit;
    if (const int cycles = unit.power_of_cycles(); cycles != 0) {
        quantity.node =
            node_of(Operation::divide, std::move(quantity.node),
                    node_of(Operation::power, of_name(names("clock")).node, constant_node(cycles)));
    }
    return quantity;
}

std::string TypedFormula::description() const {
    switch (type.kind) {
        case FormulaKind::number:
            return type.unit.is_plain() ? "has no unit" : "is in " + type.unit.text();
        case FormulaKind::condition: return "is a condition";
        case FormulaKind::text: return "is a text";
    }
    unknown_kind();
}

void TypedFormula::require(FormulaType::Kind kind) const {
    if (type.kind == kind) return;
    refuse("{} {}, where {} is needed", excerpt(text),
           type.kind == FormulaKind::number ? "is a number" : description(),
           kind == FormulaKind::number      ? "a number"
           : kind == FormulaKind::condition ? "a condition such as area <= 400mm2"
                                            : "a text in quotes");
}

TypedFormula joined(FormulaNode::Operation operation, TypedFormula left, TypedFormula right,
                    const FormulaNames& names) {
    using Operation = FormulaNode::Operation;
    const bool logical = operation == Operation::both || operation == Operation::either;
    const FormulaKind kind = logical                         ? FormulaKind::condition
                             : operation == Operation::equal ? left.type.kind
                                                             : FormulaKind::number;
    left.require(kind);
    right.require(kind);
    TypedFormula result;
    if (operation == Operation::multiply || operation == Operation::divide) {
        result.type =
            type_of_product(left.type, right.type, operation == Operation::divide ? -1 : 1);
    } else if (operation == Operation::power) {
        result.type = type_of_power(left, right);
    } else {
        match_units(left, right, names);
        result.type = left.type;
        result.type.states_unit = left.type.states_unit && right.type.states_unit &&
                                  left.type.unit.text() == right.type.unit.text();
    }
    if (logical || operation == Operation::less || operation == Operation::at_most ||
        operation == Operation::equal) {
        result.type = {FormulaKind::condition};
    }
    result.node = node_of(operation, std::move(left.node), std::move(right.node));
    if (left.bare && right.bare && result.type.kind == FormulaKind::number) {
        const std::vector<double> one_workload = {1};
        return TypedFormula::of_number(result.node.evaluate({one_workload, {}}).front().number);
    }
    return result;
}

TypedFormula applied(FormulaNode::Operation operation, TypedFormula operand) {
    operand.require(operation == FormulaNode::Operation::opposite ? FormulaKind::condition
                                                                  : FormulaKind::number);
    TypedFormula result{.node = {operation}, .type = operand.type};
    result.node.operands.push_back(std::move(operand.node));
    return result;
}

}  // namespace tpusim::sweep
