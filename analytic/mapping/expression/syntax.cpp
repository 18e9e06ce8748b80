#include "analytic/mapping/expression/syntax.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping::expression {
namespace {

using Form = Expression::Kind;
using Signs = std::array<std::string_view, 4>;

constexpr int kDeepestBrackets = 40;
constexpr int kTallestExpression = 100;
constexpr std::size_t kMostOperands = 1000;

// The loosest first.
constexpr std::array kPythonSigns = {Signs{"|"},      Signs{"^"},
                                     Signs{"&"},      Signs{"<<", ">>"},
                                     Signs{"+", "-"}, Signs{"*", "/", "//", "%"}};
constexpr std::array kJinjaSigns = {Signs{"+", "-"}, Signs{"~"}, Signs{"*", "/", "//", "%"},
                                    Signs{"**"}};
// The ends of a template's tags are among these, so that `%}` is not read as a remainder.
constexpr std::array<std::string_view, 12> kLongSigns = {"-%}", "-}}", "+%}", "%}", "**", "//",
                                                         "==",  "!=",  "<=",  ">=", "<<", ">>"};

bool is_word_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_numeral(char letter) { return letter >= '0' && letter <= '9'; }

void add_operand(Expression& parent, Expression operand) {
    parent.height = std::max(parent.height, operand.height + 1);
    if (parent.height > kTallestExpression || parent.operands.size() == kMostOperands) {
        refuse("the expression is too long; split it");
    }
    parent.operands.push_back(std::move(operand));
}

template <typename... Operands>
Expression node_of(Form kind, std::string_view word, Operands... operands) {
    Expression node{kind, std::string(word)};
    (add_operand(node, std::move(operands)), ...);
    return node;
}

Expression constant_of(Value value) { return {.constant = std::move(value)}; }

}  // namespace

std::string_view Parser::peek() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    const std::string_view rest = text_.substr(position_);
    for (const std::string_view sign : kLongSigns) {
        if (rest.starts_with(sign)) return sign;
    }
    const auto letters = std::find_if_not(rest.begin(), rest.end(), is_word_letter) - rest.begin();
    return rest.substr(0, std::max<std::size_t>(letters, 1));
}

bool Parser::accept(std::string_view token) {
    // Two braces may also close two maps, so they are no token of their own.
    if (peek() != token && (token != "}}" || !text_.substr(position_).starts_with(token))) {
        return false;
    }
    position_ += token.size();
    return true;
}

void Parser::refuse_token(std::string_view wanted) {
    if (peek().empty()) refuse("expected {}, found the end", wanted);
    const std::string_view rest = text_.substr(position_);
    refuse("expected {}, found '{}'", wanted, excerpt(rest.substr(0, rest.find('\n'))));
}

void Parser::expect(std::string_view token) {
    if (!accept(token)) refuse_token(fmt::format("'{}'", token));
}

void Parser::expect_end() {
    if (!peek().empty()) refuse_token("an operator or the end");
}

std::string Parser::name() {
    const std::string_view word = peek();
    if (word.empty() || !is_word_letter(word[0]) || is_numeral(word[0])) refuse_token("a name");
    position_ += word.size();
    return std::string(word);
}

std::vector<std::string> Parser::names() {
    std::vector<std::string> found = {name()};
    while (accept(",")) found.push_back(name());
    return found;
}

Expression Parser::nested(Expression (Parser::*rule)()) {
    if (++depth_ > kDeepestBrackets) refuse("the expression nests too deeply; split it");
    Expression inner = (this->*rule)();
    --depth_;
    return inner;
}

Expression Parser::expression() {
    Expression result = nested(&Parser::disjunction);
    if (!accept("if")) return result;
    Expression condition = disjunction();
    Expression otherwise = constant_of(Value::of_text(""));
    if (dialect_ == Dialect::python || peek() == "else") {
        expect("else");
        otherwise = nested(&Parser::expression);
    }
    return node_of(Form::choice, "", std::move(condition), std::move(result), std::move(otherwise));
}

Expression Parser::disjunction() {
    Expression left = conjunction();
    while (accept("or")) left = node_of(Form::binary, "or", std::move(left), conjunction());
    return left;
}

Expression Parser::conjunction() {
    Expression left = negation();
    while (accept("and")) left = node_of(Form::binary, "and", std::move(left), negation());
    return left;
}

Expression Parser::negation() {
    return accept("not") ? node_of(Form::prefix, "not", nested(&Parser::negation)) : comparison();
}

std::string Parser::accept_comparison() {
    for (const char* sign : {"==", "!=", "<=", ">=", "<", ">", "in"}) {
        if (accept(sign)) return sign;
    }
    if (!accept("not")) return "";
    expect("in");
    return "not in";
}

/// A chain such as `a < b < c` is one node, with a sign between each two operands.
Expression Parser::comparison() {
    Expression first = binary(0);
    std::string sign = accept_comparison();
    if (sign.empty()) return first;
    Expression chain = node_of(Form::binary, "chain", std::move(first));
    for (; !sign.empty(); sign = accept_comparison()) {
        chain.names.push_back(sign);
        add_operand(chain, binary(0));
    }
    return chain;
}

Expression Parser::binary(std::size_t level) {
    const bool is_jinja = dialect_ == Dialect::jinja;
    if (level == (is_jinja ? kJinjaSigns.size() : kPythonSigns.size())) {
        return is_jinja ? with_filters(unary()) : unary();
    }
    const Signs& signs = is_jinja ? kJinjaSigns[level] : kPythonSigns[level];
    Expression left = binary(level + 1);
    for (std::string_view sign = peek();
         !sign.empty() && std::find(signs.begin(), signs.end(), sign) != signs.end();
         sign = peek()) {
        expect(sign);
        left = node_of(Form::binary, sign, std::move(left), binary(level + 1));
    }
    return left;
}

Expression Parser::unary() {
    for (const char* sign : {"-", "+", "~"}) {
        if (accept(sign)) return node_of(Form::prefix, sign, nested(&Parser::unary));
    }
    Expression base = with_members(primary());
    if (dialect_ == Dialect::jinja || !accept("**")) return base;
    return node_of(Form::binary, "**", std::move(base), nested(&Parser::unary));
}

Expression Parser::with_members(Expression operand) {
    while (true) {
        if (accept("[")) {
            operand = node_of(Form::member, "", std::move(operand), expression());
            expect("]");
        } else if (accept(".")) {
            const std::string word = name();
            operand = accept("(") ? with_arguments(node_of(Form::method, word, std::move(operand)))
                                  : node_of(Form::member, "", std::move(operand),
                                            constant_of(Value::of_text(word)));
        } else {
            return operand;
        }
    }
}

Expression Parser::with_filters(Expression operand) {
    while (true) {
        if (accept("|")) {
            operand = node_of(Form::filter, name(), std::move(operand));
            if (accept("(")) operand = with_arguments(std::move(operand));
        } else if (accept("is")) {
            const bool negated = accept("not");
            operand = node_of(Form::test, name(), std::move(operand));
            if (negated) operand = node_of(Form::prefix, "not", std::move(operand));
        } else {
            return operand;
        }
    }
}

/// After the opening bracket.
Expression Parser::with_arguments(Expression call) {
    while (!accept(")")) {
        Expression argument = element();
        if (argument.kind == Form::name && accept("=")) {
            call.names.push_back(argument.word);
            argument = expression();
        } else if (!call.names.empty()) {
            refuse("an argument without a name follows one with a name; swap them");
        }
        add_operand(call, std::move(argument));
        if (peek() != ")") expect(",");
    }
    return call;
}

/// An expression, or `f(a) for a in list if condition`.
Expression Parser::element() {
    Expression result = expression();
    if (!accept("for")) return result;
    Expression loop = node_of(Form::comprehension, "", std::move(result));
    loop.names = names();
    expect("in");
    add_operand(loop, nested(&Parser::disjunction));
    add_operand(loop,
                accept("if") ? nested(&Parser::disjunction) : constant_of(Value::of_truth(true)));
    return loop;
}

Expression Parser::primary() {
    const std::string_view token = peek();
    if (accept("(")) return sequence(")");
    if (accept("[")) return sequence("]");
    if (accept("{")) return dictionary();
    if (token == "'" || token == "\"") return quoted();
    if (token == "." || (!token.empty() && is_numeral(token[0]))) return number();
    if (token.empty() || !is_word_letter(token[0])) refuse_token("a value");
    const std::string word = name();
    if (word == "True" || word == "true") return constant_of(Value::of_truth(true));
    if (word == "False" || word == "false") return constant_of(Value::of_truth(false));
    if (word == "None" || word == "none") return {};
    return accept("(") ? with_arguments(node_of(Form::call, word)) : node_of(Form::name, word);
}

/// A list, a tuple, or an expression in brackets.
Expression Parser::sequence(std::string_view close) {
    Expression list{Form::list};
    while (!accept(close)) {
        Expression item = element();
        if (list.operands.empty() && (close == ")" || item.kind == Form::comprehension) &&
            accept(close)) {
            return item;
        }
        add_operand(list, std::move(item));
        if (peek() != close) expect(",");
    }
    return list;
}

Expression Parser::dictionary() {
    Expression map{Form::map};
    while (!accept("}")) {
        add_operand(map, expression());
        expect(":");
        add_operand(map, expression());
        if (peek() != "}") expect(",");
    }
    return map;
}

Expression Parser::number() {
    const std::string_view rest = text_.substr(position_);
    std::size_t length = 0;
    while (length < rest.size() &&
           (is_word_letter(rest[length]) || rest[length] == '.' ||
            ((rest[length] == '-' || rest[length] == '+') && !rest.starts_with("0x") &&
             (rest[length - 1] == 'e' || rest[length - 1] == 'E')))) {
        ++length;
    }
    const auto whole = parse_integer(rest.substr(0, length));
    const auto real = parse_real(rest.substr(0, length));
    if (!whole && !real) refuse_token("a number");
    position_ += length;
    return constant_of(whole ? Value::of_integer(*whole) : Value::of_real(real.value_or(0)));
}

Expression Parser::quoted() {
    const char quote = text_[position_];
    std::string letters;
    for (std::size_t i = position_ + 1; i < text_.size(); ++i) {
        if (text_[i] == quote) {
            position_ = i + 1;
            return constant_of(Value::of_text(std::move(letters)));
        }
        const char next = i + 1 < text_.size() && text_[i] == '\\' ? text_[i + 1] : '\0';
        const std::size_t escape = std::string_view("nt\\'\"").find(next);
        letters += escape == std::string_view::npos ? text_[i] : "\n\t\\'\""[escape];
        if (escape != std::string_view::npos) ++i;
    }
    refuse("a text has no closing quote; add one");
}

Expression parse(std::string_view text, Dialect dialect) {
    Parser parser(text, dialect);
    Expression whole = parser.expression();
    parser.expect_end();
    return whole;
}

}  // namespace tpusim::mapping::expression
