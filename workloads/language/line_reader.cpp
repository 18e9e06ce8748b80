#include "workloads/language/line_reader.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::language {
namespace {

constexpr std::size_t kMostTokens = 1000;
constexpr int kDeepestExpression = 64;

/// The loosest first.
constexpr std::array<std::array<std::string_view, 6>, 5> kOperatorLevels = {
    {{"<", "<=", ">", ">=", "==", "!="}, {"|"}, {"&"}, {"+", "-"}, {"*", "/", "//", "%"}}};

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool starts_name(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::size_t token_length(std::string_view rest) {
    if (rest.front() == '"') {
        const std::size_t end = rest.find('"', 1);
        if (end == std::string_view::npos) refuse("a quote is not closed; add the \"");
        return end + 1;
    }
    const bool number = is_digit(rest.front()) || rest.front() == '.';
    if (!number && !starts_name(rest.front())) {
        constexpr std::array<std::string_view, 7> kPairs = {
            "<=", ">=", "==", "!=", "//", "**", "+="};
        return std::ranges::count(kPairs, rest.substr(0, 2)) > 0 ? 2 : 1;
    }
    std::size_t length = 1;
    for (; length < rest.size(); ++length) {
        const char c = rest[length];
        const bool exponent =
            (c == '-' || c == '+') && (rest[length - 1] == 'e' || rest[length - 1] == 'E');
        if (!starts_name(c) && !is_digit(c) && !(number && (c == '.' || exponent))) break;
    }
    return length;
}

Expression call_of_two(std::string_view name, Expression first, Expression second) {
    Expression call = call_of(name, {});
    call.operands.reserve(2);
    call.operands.push_back(std::move(first));
    call.operands.push_back(std::move(second));
    return call;
}

}  // namespace

Expression call_of(std::string_view name, std::vector<Expression> operands) {
    return {
        .kind = Expression::Kind::call, .name = std::string(name), .operands = std::move(operands)};
}

LineReader::LineReader(std::string_view line) {
    for (line = trim(line); !line.empty() && line.front() != '#';) {
        if (tokens_.size() == kMostTokens) {
            refuse("the line has over {} words and signs; name some of its parts", kMostTokens);
        }
        tokens_.push_back(line.substr(0, token_length(line)));
        line = trim(line.substr(tokens_.back().size()));
    }
}

std::string_view LineReader::peek(std::size_t ahead) const {
    return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : std::string_view();
}

bool LineReader::accept(std::string_view token) {
    if (at_end() || tokens_[next_] != token) return false;
    ++next_;
    return true;
}

void LineReader::fail(std::string_view expected) const {
    if (at_end()) refuse("expected {}, but the line ends", expected);
    refuse("expected {}, but found '{}'", expected, excerpt(peek()));
}

void LineReader::expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
}

void LineReader::expect_end() const {
    if (!at_end()) fail("the end of the line");
}

std::string LineReader::name(std::string_view what) {
    if (at_end() || !starts_name(peek().front())) fail(what);
    return std::string(tokens_[next_++]);
}

Count LineReader::integer(std::string_view what) {
    const std::optional<Count> value = parse_integer(peek());
    if (!value) fail(what);
    ++next_;
    return *value;
}

std::string LineReader::quoted(std::string_view what) {
    if (!peek().starts_with('"')) fail(what);
    const std::string_view token = tokens_[next_++];
    return printable(token.substr(1, token.size() - 2));
}

Expression LineReader::expression() { return binary(0); }

Expression LineReader::binary(std::size_t level) {
    if (level == kOperatorLevels.size()) return unary();
    Expression left = binary(level + 1);
    while (!at_end() && std::ranges::count(kOperatorLevels[level], peek()) > 0) {
        if (level == 0 && left.kind == Expression::Kind::call && tokens_[next_ - 1] != ")" &&
            std::ranges::count(kOperatorLevels[0], left.name) > 0) {
            refuse("comparisons do not chain; write (a < b) & (b < c)");
        }
        const std::string_view sign = tokens_[next_++];
        left = call_of_two(sign, std::move(left), binary(level + 1));
    }
    return left;
}

Expression LineReader::unary() {
    if (++depth_ > kDeepestExpression) {
        refuse("the expression nests over {} deep; name some of its parts", kDeepestExpression);
    }
    Expression result;
    if (peek() == "-" || peek() == "~") {
        result = call_of(tokens_[next_++] == "-" ? "neg" : "~", {});
        result.operands.push_back(unary());
    } else {
        result = primary();
        if (accept("**")) result = call_of_two("**", std::move(result), unary());
    }
    --depth_;
    return result;
}

Expression LineReader::index() {
    Expression start = peek() == ":" ? Expression{} : expression();
    if (!accept(":")) return start;
    Expression range = call_of_two("", std::move(start),
                                   peek() == "," || peek() == "]" ? Expression{} : expression());
    range.kind = Expression::Kind::range;
    return range;
}

Expression LineReader::primary() {
    using enum Expression::Kind;
    if (accept("(")) {
        Expression inner = expression();
        expect(")");
        return inner;
    }
    if (accept("inf")) return {.kind = real, .real = std::numeric_limits<double>::infinity()};
    if (!at_end() && (is_digit(peek().front()) || peek().front() == '.')) {
        const std::optional<Count> whole = parse_integer(peek());
        const std::optional<double> number = whole ? std::nullopt : parse_real(peek());
        if (!whole && !number) fail("a number");
        ++next_;
        return {.kind = whole ? Expression::Kind::integer : real,
                .integer = whole.value_or(0),
                .real = number.value_or(0)};
    }
    Expression result{.kind = Expression::Kind::name, .name = this->name("a value")};
    if (accept("(")) {
        result.kind = call;
        do result.operands.push_back(expression());
        while (accept(","));
        expect(")");
    } else if (accept("[")) {
        result.kind = subscript;
        do result.operands.push_back(index());
        while (accept(","));
        expect("]");
    }
    return result;
}

}  // namespace tpusim::language
