#pragma once

#include <span>

#include "workloads/language/value_builder.hpp"

namespace tpusim::language {

/// What an expression comes to.
struct Term {
    /// As the user sees it: not padded, and after any transposition.
    Extent shape;
    ValueId value = 0;
    /// Whole numbers that are affine in the indices have these in place of a value.
    std::optional<IndexTile> indices;
    /// `value` is the load of this very tile.
    bool loaded = false;
    bool transposed = false;

    static Term whole(Affine number) { return {.indices = IndexTile{std::move(number)}}; }
};

/// "[64, 128]".
std::string extent_text(Extent extent);
/// Whether `shape` can be broadcast to `target`.
bool stretches_to(Extent shape, Extent target);

/// The operators and functions of the language.
class Operators {
public:
    explicit Operators(ValueBuilder& values) : values_(values) {}

    Term call(const std::string& name, std::span<const Term> operands);
    /// For the vector core. It refuses a transposed tile that was not loaded.
    ValueId value_of(const Term& term);
    /// These say in a refusal `what` the term was meant to be.
    static Affine affine_of(const Term& term, std::string_view what);
    static Count size_of(const Term& term, std::string_view what);

private:
    std::optional<Term> on_indices(const std::string& name, const Term& x, const Term& y);
    std::optional<Term> divide_indices(const std::string& name, const Term& x, Count divisor);
    Term binary(const std::string& name, const Term& x, const Term& y);
    ValueId compare(const std::string& name, const Term& x, const Term& y, Extent shape);
    ValueId power(const Term& x, const Term& y);
    Term unary(const std::string& name, const Term& x);
    Term function(const std::string& name, std::span<const Term> operands);
    std::optional<double> number_of(const Term& term);
    ProductOperand product_operand(const Term& term, bool k_is_columns);
    Term dot(const Term& a, const Term& b);

    ValueBuilder& values_;
};

}  // namespace tpusim::language
