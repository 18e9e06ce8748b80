#include "workloads/huggingface/expression.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::hf {
namespace {

/// It bounds the parser's recursion.
constexpr std::size_t kLongestExpression = 500;

bool same_value(const Json& a, const Json& b) {
    if (a.kind() == Json::Kind::number && b.kind() == Json::Kind::number) {
        return a.real() == b.real();
    }
    return a.compact() == b.compact();
}

Json combined(std::string_view op, const Json& left, const Json& right) {
    if (op == "==" || op == "!=") return same_value(left, right) == (op == "==");
    if (op == "in") {
        return std::ranges::any_of(right.items(),
                                   [&](const Json& item) { return same_value(left, item); });
    }
    const double a = left.real();
    const double b = right.real();
    if (op == "<" || op == ">=") return (a < b) == (op == "<");
    if (op == ">" || op == "<=") return (a > b) == (op == ">");
    if (op == "+") return a + b;
    if (op == "-") return a - b;
    if (op == "*") return a * b;
    if (b == 0) refuse("it divides by zero");
    if (op == "/") return a / b;
    return op == "//" ? std::floor(a / b) : a - b * std::floor(a / b);
}

/// A member of null is null, so that `??` can follow.
Json member_of(const Json& whole, const Json& index) {
    if (whole.is_null()) return {};
    if (index.kind() == Json::Kind::string) {
        const Json* member = whole.find(index.text());
        return member == nullptr ? Json() : *member;
    }
    return whole.at(static_cast<std::size_t>(index.integer()));
}

class ExpressionParser {
public:
    explicit ExpressionParser(std::string_view text) : rest_(text) {}

    Expression whole() {
        Expression result = conditional();
        if (!trim(rest_).empty()) unexpected("an operator");
        return result;
    }

private:
    static bool in_word(char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' ||
               letter == '.';
    }

    [[noreturn]] void unexpected(std::string_view wanted) const {
        refuse("expected {}, found {}", wanted,
               trim(rest_).empty() ? "the end" : fmt::format("'{}'", excerpt(trim(rest_))));
    }

    std::string_view peek_word() {
        rest_ = trim(rest_);
        return rest_.substr(0, std::ranges::find_if_not(rest_, in_word) - rest_.begin());
    }

    bool accept(std::string_view token) {
        const std::string_view word = peek_word();
        if (in_word(token.front()) ? word != token : !rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) {
        if (!accept(token)) unexpected(token);
    }

    Expression conditional() {
        Expression chosen = binary(0);
        if (!accept("if")) return chosen;
        const Expression condition = binary(0);
        expect("else");
        return [chosen, condition, otherwise = conditional()](const Names& names) {
            return is_true(condition(names)) ? chosen(names) : otherwise(names);
        };
    }

    static Expression joined(std::string_view op, const Expression& left, const Expression& right) {
        return [op, left, right](const Names& names) {
            Json first = left(names);
            if (op == "or") return is_true(first) ? first : right(names);
            if (op == "and") return is_true(first) ? right(names) : first;
            if (op == "??") return first.is_null() ? right(names) : first;
            return combined(op, first, right(names));
        };
    }

    Expression binary(std::size_t level) {
        // The loosest first. `not` binds between `and` and the comparisons.
        static const std::vector<std::vector<std::string_view>> levels = {
            {"or"}, {"and"},    {"==", "!=", "<=", ">=", "<", ">", "in"},
            {"??"}, {"+", "-"}, {"*", "//", "/", "%"}};
        if (level == levels.size()) return indexed();
        if (level == 2 && accept("not")) {
            return [operand = binary(level)](const Names& names) {
                return Json(!is_true(operand(names)));
            };
        }
        Expression left = binary(level + 1);
        while (true) {
            const auto op = std::ranges::find_if(
                levels[level], [this](std::string_view token) { return accept(token); });
            if (op == levels[level].end()) return left;
            left = joined(*op, left, binary(level + 1));
        }
    }

    Expression indexed() {
        Expression value = primary();
        while (accept("[")) {
            value = [value, index = conditional()](const Names& names) {
                return member_of(value(names), index(names));
            };
            expect("]");
        }
        return value;
    }

    static Expression constant(const Json& value) {
        return [value](const Names&) { return value; };
    }

    Expression primary() {
        if (accept("(")) {
            Expression inner = conditional();
            expect(")");
            return inner;
        }
        if (accept("'")) {
            const std::string text(rest_.substr(0, rest_.find('\'')));
            rest_.remove_prefix(text.size());
            expect("'");
            return constant(text);
        }
        if (accept("len")) {
            return
                [list = primary()](const Names& names) { return Json(list(names).items().size()); };
        }
        const std::string word(peek_word());
        if (word.empty()) unexpected("a number, a name or (");
        rest_.remove_prefix(word.size());
        if (word == "true" || word == "false") return constant(word == "true");
        if (word == "null") return constant({});
        if (const std::optional<double> number = parse_real(word)) return constant(*number);
        return [word](const Names& names) { return names(word); };
    }

    std::string_view rest_;
};

}  // namespace

Expression parse_expression(std::string_view text) {
    if (text.size() > kLongestExpression) {
        refuse("an expression has at most {} characters; name a part of it under let",
               kLongestExpression);
    }
    return ExpressionParser(text).whole();
}

bool is_true(const Json& value) {
    switch (value.kind()) {
        case Json::Kind::null: return false;
        case Json::Kind::boolean: return value.text() == "true";
        case Json::Kind::number: return parse_real(value.text()) != 0.0;
        case Json::Kind::string: return !value.text().empty();
        case Json::Kind::array:
        case Json::Kind::object: return !value.items().empty();
    }
    unknown_kind();
}

}  // namespace tpusim::hf
