#include "workloads/language/operators.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"

namespace tpusim::language {
namespace {

constexpr Count kLargestSide = Count{1} << 24;

/// Those that are not in functions(), with how many operands each takes.
const std::map<std::string, std::size_t>& operator_arities() {
    static const std::map<std::string, std::size_t> all = {
        {"+", 2},      {"-", 2},      {"*", 2},       {"/", 2},    {"//", 2},        {"%", 2},
        {"**", 2},     {"<", 2},      {"<=", 2},      {">", 2},    {">=", 2},        {"==", 2},
        {"!=", 2},     {"&", 2},      {"|", 2},       {"~", 1},    {"neg", 1},       {"cdiv", 2},
        {"exp2", 1},   {"log2", 1},   {"maximum", 2}, {"sum", 1},  {"minimum", 2},   {"max", 1},
        {"min", 1},    {"where", 3},  {"dot", 2},     {"full", 3}, {"transpose", 1}, {"zeros", 2},
        {"arange", 2}, {"column", 1}, {"mean", 1}};
    return all;
}

Extent common_shape(Extent a, Extent b) {
    const Extent both{std::max(a.rows, b.rows), std::max(a.columns, b.columns)};
    if (!stretches_to(a, both) || !stretches_to(b, both)) {
        refuse("tiles of {} and {} do not match; each side must be equal, or 1", extent_text(a),
               extent_text(b));
    }
    return both;
}

IndexTile times(const IndexTile& tile, Count factor) {
    return {tile.start * factor, checked_mul(tile.per_row, factor),
            checked_mul(tile.per_column, factor)};
}

IndexTile plus(const IndexTile& a, const IndexTile& b) {
    return {a.start + b.start, checked_add(a.per_row, b.per_row),
            checked_add(a.per_column, b.per_column)};
}

std::optional<Count> whole_constant(const Term& term) {
    if (!term.indices || !term.indices->is_uniform() || !term.indices->start.is_constant())
        return {};
    return term.indices->start.constant();
}

Term transposed_term(Term term) {
    std::swap(term.shape.rows, term.shape.columns);
    if (term.indices) {
        std::swap(term.indices->per_row, term.indices->per_column);
    } else {
        term.transposed = !term.transposed;
    }
    return term;
}

}  // namespace

std::string extent_text(Extent extent) {
    return fmt::format("[{}, {}]", extent.rows, extent.columns);
}

bool stretches_to(Extent shape, Extent target) {
    return (shape.rows == 1 || shape.rows == target.rows) &&
           (shape.columns == 1 || shape.columns == target.columns);
}

Affine Operators::affine_of(const Term& term, std::string_view what) {
    if (!term.indices || term.shape != Extent{}) {
        refuse(
            "{} must be a whole number: a constant plus multiples of the indices. So use // and "
            "not /, do not divide an index or multiply two, and give the grid an index for each "
            "factor",
            what);
    }
    return term.indices->start;
}

Count Operators::size_of(const Term& term, std::string_view what) {
    const Affine size = affine_of(term, what);
    if (!size.is_constant()) refuse("{} changes with an index; it must be constant", what);
    if (size.constant() < 1 || size.constant() > kLargestSide) {
        refuse("{} is {}; it must be from 1 to {}", what, size.constant(), grouped(kLargestSide));
    }
    return size.constant();
}

ValueId Operators::value_of(const Term& term) {
    if (term.indices) return values_.indices(*term.indices, values_.target().padded(term.shape));
    if (term.loaded) {
        const ValueId load =
            term.transposed ? values_.load(values_[term.value].slice.transposed()) : term.value;
        return values_.broadcastable(load, term.shape);
    }
    if (term.transposed && values_[term.value].shape != Extent{}) {
        refuse(
            "a computed tile can be transposed only for a dot or a store; transpose the loads that "
            "it comes from");
    }
    return term.value;
}

std::optional<double> Operators::number_of(const Term& term) {
    return values_.constant_of(value_of(term));
}

std::optional<Term> Operators::divide_indices(const std::string& name, const Term& x,
                                              Count divisor) {
    IndexTile tile = x.indices.value();
    if (name == "cdiv") tile.start = tile.start + (divisor - 1);
    const std::optional<Affine> start = floor_quotient(tile.start, divisor);
    if (!start || tile.per_row % divisor != 0 || tile.per_column % divisor != 0)
        return std::nullopt;
    const IndexTile quotient{*start, tile.per_row / divisor, tile.per_column / divisor};
    return Term{.indices = name == "%" ? plus(tile, times(quotient, -divisor)) : quotient};
}

std::optional<Term> Operators::on_indices(const std::string& name, const Term& x, const Term& y) {
    const IndexTile& a = x.indices.value();
    const IndexTile& b = y.indices.value();
    if (name == "+" || name == "-") return Term{.indices = plus(a, times(b, name == "+" ? 1 : -1))};
    const std::optional<Count> factor = whole_constant(y);
    if (name == "*" && factor) return Term{.indices = times(a, *factor)};
    if (const auto first = whole_constant(x); name == "*" && first) {
        return Term{.indices = times(b, *first)};
    }
    if ((name == "//" || name == "%" || name == "cdiv") && factor > 0) {
        return divide_indices(name, x, *factor);
    }
    if ((name == "maximum" || name == "minimum") && a.is_uniform() && b.is_uniform()) {
        const Interval lead = values_.range(a.start - b.start);
        if (lead.least >= 0) return name == "maximum" ? x : y;
        if (lead.greatest <= 0) return name == "maximum" ? y : x;
    }
    return std::nullopt;
}

ValueId Operators::compare(const std::string& name, const Term& x, const Term& y, Extent shape) {
    if (name == ">") return compare("<", y, x, shape);
    if (name == "<=") return compare(">=", y, x, shape);
    const bool negated = name == ">=" || name == "!=";
    const bool orders = name == "<" || name == ">=";
    const ValueId yes = values_.constant(negated ? 0 : 1);
    const ValueId no = values_.constant(negated ? 1 : 0);
    if (!x.indices || !y.indices) {
        return values_.pick(orders ? vec::Opcode::cmplt : vec::Opcode::cmpeq, value_of(x),
                            value_of(y), yes, no);
    }
    const IndexTile lead = plus(*x.indices, times(*y.indices, -1));
    const Extent padded = values_.target().padded(shape);
    if (orders) return values_.mask(lead, padded, yes, no);
    return values_.mask(lead, padded, no, values_.mask(times(lead, -1), padded, no, yes));
}

ValueId Operators::power(const Term& x, const Term& y) {
    if (const std::optional<double> exponent = number_of(y)) {
        return values_.apply(function_with("pow", {{"exponent", *exponent}}), value_of(x));
    }
    const std::optional<double> base = number_of(x);
    if (!base || *base <= 0) {
        refuse("** needs a constant exponent, or a constant base above 0; use exp and log");
    }
    return values_.apply(vec::Opcode::exp2, {values_.scaled(value_of(y), std::log2(*base))});
}

Term Operators::binary(const std::string& name, const Term& x, const Term& y) {
    using enum vec::Opcode;
    const Extent shape = common_shape(x.shape, y.shape);
    if (std::optional<Term> whole =
            x.indices && y.indices ? on_indices(name, x, y) : std::nullopt) {
        whole->shape = shape;
        return *whole;
    }
    if (name == "**") return {shape, power(x, y)};
    if (name.find_first_of("<>=") == 0 || name == "!=") return {shape, compare(name, x, y, shape)};
    const ValueId a = value_of(x);
    const ValueId b = value_of(y);
    if (name == "&" || name == "|") {
        const ValueId one = values_.constant(1);
        const ValueId zero = values_.constant(0);
        const ValueId second = values_.select(b, one, zero);
        return {shape,
                name == "&" ? values_.select(a, second, zero) : values_.select(a, one, second)};
    }
    if (name == "/") return {shape, values_.apply(mul, {a, values_.apply(inv, {b})})};
    if (name == "//" || name == "%" || name == "cdiv") {
        const std::optional<Count> divisor = whole_constant(y);
        if (!x.indices || !(divisor > 0)) {
            refuse("{} takes indices and a whole constant above 0; for other tiles use floor",
                   name);
        }
        // The half keeps a rounded quotient from falling just short of a whole number.
        const double lift = name == "cdiv" ? real(*divisor) - 0.5 : 0.5;
        const ValueId quotient = values_.apply(
            function_named("floor"),
            values_.scaled(values_.apply(add, {a, values_.constant(lift)}), 1 / real(*divisor)));
        if (name != "%") return {shape, quotient};
        return {shape, values_.apply(sub, {a, values_.scaled(quotient, real(*divisor))})};
    }
    const vec::Opcode opcode = name == "+"         ? add
                               : name == "-"       ? sub
                               : name == "*"       ? mul
                               : name == "maximum" ? max
                                                   : min;
    return {shape, values_.apply(opcode, {a, b})};
}

Term Operators::unary(const std::string& name, const Term& x) {
    using enum vec::Opcode;
    if (name == "transpose") return transposed_term(x);
    if (name == "column") {
        if (x.shape.columns == 1) return x;
        if (x.shape.rows == 1) return transposed_term(x);
        refuse("a tile of {} cannot become a column; only one row can", extent_text(x.shape));
    }
    if (name == "neg") return binary("*", x, Term::whole(-1));
    if (name == "~") {
        return Term{x.shape, values_.select(value_of(x), values_.constant(0), values_.constant(1))};
    }
    if (name == "exp2" || name == "log2") {
        return Term{x.shape, values_.apply(name == "exp2" ? vec::Opcode::exp2 : vec::Opcode::log2,
                                           {value_of(x)})};
    }
    const ValueId reduced = values_.reduce(name == "max"   ? max
                                           : name == "min" ? min
                                                           : add,
                                           value_of(x), x.shape.columns);
    return Term{{x.shape.rows, 1},
                values_.scaled(reduced, name == "mean" ? 1 / real(x.shape.columns) : 1)};
}

Term Operators::function(const std::string& name, std::span<const Term> operands) {
    const Function& known = function_named(name);
    if (known.name != name) {
        std::vector<std::string> names;
        for (const auto& entry : operator_arities()) {
            if (entry.first.size() > 2) names.push_back(entry.first);
        }
        for (const Function& other : functions()) names.emplace_back(other.name);
        refuse("there is no function '{}'; {}", excerpt(name), suggest(name, names));
    }
    if (operands.size() > known.reals.size() + 1) {
        refuse("{} takes a tile and up to {} numbers, and is given {}", name, known.reals.size(),
               operands.size() - 1);
    }
    Reals reals;
    for (std::size_t i = 1; i < operands.size(); ++i) {
        const std::optional<double> number = number_of(operands[i]);
        if (!number || operands[i].shape != Extent{}) {
            refuse("the {} of {} must be a constant", known.reals[i - 1].name, name);
        }
        reals[known.reals[i - 1].name] = *number;
    }
    const Term& x = operands.front();
    return {x.shape, values_.apply(function_with(name, reals), value_of(x))};
}

ProductOperand Operators::product_operand(const Term& term, bool k_is_columns) {
    ProductOperand operand{term.value, !term.loaded, term.transposed == k_is_columns, term.shape};
    if (term.transposed) std::swap(operand.size.rows, operand.size.columns);
    if (term.loaded) {
        if (!operand.transposed || values_.target().transposed_operands) return operand;
        const TensorSlice slice = values_[term.value].slice.transposed();
        return {values_.load(slice), false, false, slice.size};
    }
    // The array sums the padding along k too.
    const Extent padded = values_.target().whole_granules(operand.size);
    operand.value = values_.clipped(term.indices ? value_of(term) : term.value, padded,
                                    operand.transposed ? Extent{operand.size.rows, padded.columns}
                                                       : Extent{padded.rows, operand.size.columns},
                                    0);
    return operand;
}

Term Operators::dot(const Term& a, const Term& b) {
    if (a.shape.columns != b.shape.rows) {
        refuse("dot takes tiles of [m, k] and [k, n], and is given {} and {}{}",
               extent_text(a.shape), extent_text(b.shape),
               a.shape.columns == b.shape.columns ? "; transpose the second" : "");
    }
    Product product{product_operand(a, true), product_operand(b, false), a.shape.rows,
                    b.shape.columns, a.shape.columns};
    product.scope =
        values_.inner_of(values_[product.a.value].scope, values_[product.b.value].scope);
    product.place = values_.place();
    const Extent shape{product.m, product.n};
    const Target& target = values_.target();
    const ValueId sum =
        values_.append({.op = Op::sum,
                        .shape = {target.padded(shape).rows, target.whole_granules(shape).columns},
                        .products = {product},
                        .scope = product.scope});
    return {shape, values_.broadcastable(sum, shape)};
}

Term Operators::call(const std::string& name, std::span<const Term> operands) {
    const auto arity = operator_arities().find(name);
    if (arity == operator_arities().end()) return function(name, operands);
    if (operands.size() != arity->second) {
        refuse("{} takes {} operands, and is given {}", name, arity->second, operands.size());
    }
    if (operands.size() == 1) return unary(name, operands[0]);
    const Term& x = operands[0];
    const Term& y = operands[1];
    if (name == "dot") return dot(x, y);
    if (name == "where") {
        return {common_shape(x.shape, common_shape(y.shape, operands[2].shape)),
                values_.select(value_of(x), value_of(y), value_of(operands[2]))};
    }
    if (name == "zeros" || name == "full") {
        const Extent shape{size_of(x, "the number of rows"), size_of(y, "the number of columns")};
        if (name == "zeros") return {shape, values_.constant(0)};
        if (!stretches_to(operands[2].shape, shape)) {
            refuse("a tile of {} cannot fill one of {}", extent_text(operands[2].shape),
                   extent_text(shape));
        }
        return {shape, value_of(operands[2])};
    }
    if (name == "arange") {
        const Affine start = affine_of(x, "the start of arange");
        const Count length = size_of(Term::whole(affine_of(y, "the stop of arange") - start),
                                     "the length of arange");
        return {.shape = {1, length}, .indices = IndexTile{start, 0, length > 1 ? 1 : 0}};
    }
    return binary(name, x, y);
}

}  // namespace tpusim::language
