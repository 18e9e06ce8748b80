#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workloads/graph/kernel.hpp"

// A kernel of the tile language as it is written (docs/language.md), with its dims still unbound.

namespace tpusim::language {

struct Expression {
    /// An operator is a call that is named by its sign. A `range` has a start and a stop, either of
    /// which may be `omitted`.
    enum class Kind : std::uint8_t { integer, real, name, call, subscript, range, omitted };
    Kind kind = Kind::omitted;
    std::string name;
    Count integer = 0;
    double real = 0;
    std::vector<Expression> operands;
};

struct Statement {
    /// A `grid` runs all that follows it once for each value of its index.
    enum class Kind : std::uint8_t { assign, store, loop, grid };
    Kind kind = Kind::assign;
    /// "file:line", in the user's own source.
    std::string place;
    /// What is assigned, or the index.
    std::string name;
    /// What is assigned or stored, or how many values the index takes.
    Expression value;
    Expression target;
    /// How many instances along a grid's index read their common tiles once between them.
    std::optional<Count> share;
    std::vector<Statement> body;
};

struct TensorDeclaration {
    std::string name;
    std::string place;
    /// Each axis is a product of numbers and dims, and a subscript has an index for each factor.
    std::vector<std::vector<Expression>> axes;

    /// The size of each factor.
    [[nodiscard]] Shape factors(const Dims& dims) const;
    [[nodiscard]] Shape shape(const Dims& dims) const;
};

struct KernelText {
    std::string name;
    std::string place;
    std::vector<DimDeclaration> dims;
    /// The inputs, and last the output.
    std::vector<TensorDeclaration> tensors;
    std::vector<Statement> body;
    /// Whether it holds a `dot`.
    bool multiplies = false;

    [[nodiscard]] std::optional<std::size_t> tensor_named(std::string_view tensor) const;
};

/// Whether its first statement is `kernel NAME`.
bool looks_like_kernel(std::string_view text);
/// `source` names the text in messages, until an `at` statement names another.
KernelText parse_kernel(std::string_view text, const std::string& source);

}  // namespace tpusim::language
