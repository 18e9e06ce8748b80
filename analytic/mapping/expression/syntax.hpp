#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analytic/mapping/expression/value.hpp"

namespace tpusim::mapping::expression {

/// In Jinja, `|` applies a filter, `~` joins texts and `is` applies a test.
enum class Dialect : std::uint8_t { python, jinja };

struct Expression {
    enum class Kind : std::uint8_t {
        constant,
        name,
        prefix,
        binary,
        /// The operands are the condition and the two results.
        choice,
        list,
        /// Keys and values alternate.
        map,
        member,
        call,
        /// The first operand of these three is what they apply to.
        method,
        filter,
        test,
        /// The operands are the element, the list and the condition.
        comprehension,
    };

    Kind kind = Kind::constant;
    /// A name or a sign.
    std::string word;
    std::vector<Expression> operands;
    /// The keywords of a call's last operands, or the variables of a comprehension.
    std::vector<std::string> names;
    Value constant;
    int height = 0;
};

/// Reads words, signs and expressions from a text, which must outlive it.
class Parser {
public:
    Parser(std::string_view text, Dialect dialect, std::size_t start = 0)
        : text_(text), dialect_(dialect), position_(start) {}

    /// As much as makes one expression.
    Expression expression();
    /// The same, but it stops before an `if`.
    Expression disjunction();
    std::string name();
    /// "a" or "a, b".
    std::vector<std::string> names();
    /// Passes `token` if that is next.
    bool accept(std::string_view token);
    void expect(std::string_view token);
    void expect_end();
    [[nodiscard]] std::size_t position() const { return position_; }

private:
    [[nodiscard]] std::string_view peek();
    [[noreturn]] void refuse_token(std::string_view wanted);
    Expression conjunction();
    Expression negation();
    Expression comparison();
    std::string accept_comparison();
    Expression binary(std::size_t level);
    Expression unary();
    Expression with_members(Expression operand);
    Expression with_filters(Expression operand);
    Expression with_arguments(Expression call);
    Expression element();
    Expression primary();
    Expression sequence(std::string_view close);
    Expression dictionary();
    Expression number();
    Expression quoted();
    Expression nested(Expression (Parser::*rule)());

    std::string_view text_;
    Dialect dialect_;
    std::size_t position_;
    int depth_ = 0;
};

/// The whole of `text` as one expression.
Expression parse(std::string_view text, Dialect dialect);

}  // namespace tpusim::mapping::expression
