#include <algorithm>
#include <cctype>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/sweep/formula/typed.hpp"

namespace tpusim::sweep {
namespace {

constexpr std::size_t kLongestFormula = 1000;
constexpr int kDeepestFormula = 40;

bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool starts_word(char letter) {
    return letter == '_' || std::isalpha(static_cast<unsigned char>(letter)) != 0;
}
bool continues_word(char letter) { return starts_word(letter) || is_decimal_digit(letter); }
bool is_keyword(std::string_view word) {
    const std::string lower = lowercase(word);
    return lower == "and" || lower == "or" || lower == "not" || lower == "in";
}

/// Each method reads one level of precedence, the loosest first.
class FormulaParser {
public:
    FormulaParser(std::string_view text, const FormulaNames& names) : text_(text), names_(names) {}

    Formula whole() {
        TypedFormula formula = alternatives();
        if (accept_word("in")) show_in(formula);
        if (const char extra = next(); at_ < text_.size()) {
            blamed_ = at_;
            if (extra == ',')
                refuse("a comma parts only a function's arguments; write 1024 or 1.5");
            refuse("expected an operator or the end, found '{}'", excerpt(text_.substr(at_)));
        }
        return {formula.type, std::move(formula.node),
                TypedFormula::of_quantity(1, formula.type.unit, names_).node};
    }

    /// Where the last refusal applies.
    [[nodiscard]] std::size_t blamed() const { return blamed_; }

private:
    using Operation = FormulaNode::Operation;
    using Level = TypedFormula (FormulaParser::*)();
    using Operators = std::initializer_list<std::pair<std::string_view, Operation>>;

    TypedFormula alternatives() {
        return chain(&FormulaParser::conjunction,
                     {{"or", Operation::either}, {"||", Operation::either}});
    }
    TypedFormula conjunction() {
        return chain(&FormulaParser::negation, {{"and", Operation::both}, {"&&", Operation::both}});
    }

    TypedFormula negation() {
        const std::size_t start = position();
        if (!accept_word("not")) return comparison();
        TypedFormula operand = nested(&FormulaParser::negation);
        blamed_ = start;
        return since(start, applied(Operation::opposite, std::move(operand)));
    }

    TypedFormula comparison() {
        const std::size_t start = position();
        TypedFormula left = sum();
        const std::size_t place = position();
        const std::string_view sign = comparison_sign();
        if (sign.empty()) return left;
        TypedFormula right = sum();
        blamed_ = position();
        if (!comparison_sign().empty()) refuse("comparisons do not chain; join two with 'and'");
        blamed_ = place;
        if (sign[0] == '>') std::swap(left, right);
        const Operation operation = sign[0] == '=' || sign[0] == '!' ? Operation::equal
                                    : sign.size() == 2               ? Operation::at_most
                                                                     : Operation::less;
        TypedFormula result = joined(operation, std::move(left), std::move(right), names_);
        return since(start, sign == "!=" ? applied(Operation::opposite, std::move(result))
                                         : std::move(result));
    }

    std::string_view comparison_sign() {
        for (const std::string_view sign : {"<=", ">=", "==", "!=", "<", ">", "="}) {
            if (accept(sign)) return sign;
        }
        return {};
    }

    TypedFormula sum() {
        return chain(&FormulaParser::product, {{"+", Operation::add}, {"-", Operation::subtract}});
    }
    TypedFormula product() {
        return chain(&FormulaParser::signed_factor,
                     {{"*", Operation::multiply}, {"/", Operation::divide}});
    }

    TypedFormula signed_factor() {
        const std::size_t start = position();
        const bool negative = accept("-");
        TypedFormula left = negative ? TypedFormula::of_number(-1) : operand();
        const std::size_t place = position();
        if (!negative && !accept("^") && !accept("**")) return left;
        TypedFormula right = nested(&FormulaParser::signed_factor);
        blamed_ = place;
        return since(start, joined(negative ? Operation::multiply : Operation::power,
                                   std::move(left), std::move(right), names_));
    }

    TypedFormula operand() {
        const std::size_t start = blamed_ = position();
        const char first = next();
        if (is_decimal_digit(first) || first == '.') return since(start, quantity());
        if (first == '"' || first == '\'') return since(start, quoted_text(first));
        if (accept("(")) {
            TypedFormula inner = nested(&FormulaParser::alternatives);
            close_parenthesis();
            return since(start, std::move(inner));
        }
        const std::string_view name = word();
        if (name.empty() || is_keyword(name)) {
            refuse("expected a number, a name or (, found {}",
                   start == text_.size() ? "the end"
                                         : fmt::format("'{}'", excerpt(text_.substr(start))));
        }
        if (accept("(")) return since(start, call(lowercase(name), start));
        return since(start, TypedFormula::of_name(names_(lowercase(name))));
    }

    TypedFormula call(const std::string& function, std::size_t start) {
        const std::vector<std::string> known = {"min", "max", "sum", "mean", "geomean", "abs"};
        constexpr Operation kOfOne[] = {
            Operation::least, Operation::most,           Operation::sum,
            Operation::mean,  Operation::geometric_mean, Operation::absolute};
        const auto found = std::ranges::find(known, function);
        if (found == known.end())
            refuse("{} is no function; {}", excerpt(function), suggest(function, known));
        TypedFormula result = nested(&FormulaParser::alternatives);
        bool several = false;
        for (blamed_ = position(); accept(","); blamed_ = position()) {
            if (function != "min" && function != "max") refuse("{} takes one argument", function);
            const std::size_t place = position();
            TypedFormula other = nested(&FormulaParser::alternatives);
            blamed_ = place;
            result =
                since(start, joined(function == "min" ? Operation::lesser : Operation::greater_of,
                                    std::move(result), std::move(other), names_));
            several = true;
        }
        close_parenthesis();
        blamed_ = start;
        return several ? std::move(result)
                       : applied(kOfOne[found - known.begin()], std::move(result));
    }

    TypedFormula quoted_text(char quote) {
        const std::size_t end = text_.find(quote, at_ + 1);
        if (end == std::string_view::npos) refuse("this text has no closing {}", quote);
        const std::string_view content = text_.substr(at_ + 1, end - at_ - 1);
        at_ = end + 1;
        return TypedFormula::of_text(content);
    }

    TypedFormula quantity() {
        const std::size_t start = at_;
        while (is_decimal_digit(peek()) || peek() == '.' || peek() == '_') ++at_;
        const std::size_t sign = peek(1) == '-' || peek(1) == '+' ? 1 : 0;
        if ((peek() == 'e' || peek() == 'E') && is_decimal_digit(peek(1 + sign))) {
            for (at_ += 1 + sign; is_decimal_digit(peek());) ++at_;
        }
        std::string digits(text_.substr(start, at_ - start));
        std::erase(digits, '_');
        const std::optional<double> number = parse_real(digits);
        if (!number) refuse("'{}' is no number", excerpt(digits));
        if (accept("%")) return TypedFormula::of_quantity(*number / 100, {}, names_);
        const std::optional<FormulaUnit> unit = unit_after_number();
        return unit ? TypedFormula::of_quantity(*number, *unit, names_)
                    : TypedFormula::of_number(*number);
    }

    /// "GB/s", "/s/W". After a / or a * the unit goes on only with a word that is one.
    std::optional<FormulaUnit> unit_after_number() {
        std::optional<FormulaUnit> unit;
        const std::size_t start = blamed_ = position();
        if (const std::string_view first = word(); is_keyword(first)) {
            at_ = start;
        } else if (!first.empty()) {
            unit = FormulaUnit::named(first);
            if (!unit) refuse("'{}' is no unit; {}", excerpt(first), FormulaUnit::advice_on(first));
            unit = FormulaUnit().times(*unit, unit_power());
        }
        while (peek() == '/' || peek() == '*') {
            const std::size_t sign = at_++;
            const std::string_view name = word();
            // `cycles` is a figure too, as in 1e9/cycles.
            const auto part = name == "cycles" && !unit ? std::nullopt : FormulaUnit::named(name);
            if (!part) {
                at_ = sign;
                break;
            }
            const int power = unit_power();
            unit = unit.value_or(FormulaUnit()).times(*part, text_[sign] == '/' ? -power : power);
        }
        return unit;
    }

    int unit_power() {
        if (peek() != '^' || !is_decimal_digit(peek(1)) || is_decimal_digit(peek(2))) return 1;
        at_ += 2;
        return text_[at_ - 1] - '0';
    }

    void show_in(TypedFormula& formula) {
        const std::size_t place = blamed_ = position();
        formula.require(FormulaType::Kind::number);
        if (peek() == '1' && peek(1) == '/') ++at_;
        const std::optional<FormulaUnit> unit = unit_after_number();
        blamed_ = place;
        if (!unit) refuse("expected a unit after 'in', as in time in ms");
        if (!unit->measures_same_as(formula.type.unit)) {
            refuse("{} {}, which cannot be shown in {}", excerpt(formula.text),
                   formula.description(), unit->text());
        }
        formula.type = {.unit = *unit};
    }

    TypedFormula chain(Level level, Operators operators) {
        const std::size_t start = position();
        TypedFormula left = (this->*level)();
        while (true) {
            const std::size_t place = position();
            const auto* found = std::ranges::find_if(operators, [&](const auto& each) {
                return starts_word(each.first[0]) ? accept_word(each.first) : accept(each.first);
            });
            if (found == operators.end()) return left;
            TypedFormula right = (this->*level)();
            blamed_ = place;
            left = since(start, joined(found->second, std::move(left), std::move(right), names_));
        }
    }

    TypedFormula nested(Level level) {
        blamed_ = position();
        if (++depth_ > kDeepestFormula)
            refuse("it nests over {} deep; derive a column for a part of it", kDeepestFormula);
        TypedFormula inner = (this->*level)();
        --depth_;
        return inner;
    }

    void close_parenthesis() {
        blamed_ = position();
        if (!accept(")")) refuse("expected )");
    }

    TypedFormula since(std::size_t start, TypedFormula formula) const {
        formula.text = trim(text_.substr(start, at_ - start));
        return formula;
    }

    [[nodiscard]] char peek(std::size_t ahead = 0) const {
        return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
    }
    /// These two pass over white space first.
    std::size_t position() {
        while (std::isspace(static_cast<unsigned char>(peek())) != 0) ++at_;
        return at_;
    }
    char next() {
        position();
        return peek();
    }

    bool accept(std::string_view sign) {
        if (!text_.substr(position()).starts_with(sign)) return false;
        at_ += sign.size();
        return true;
    }

    bool accept_word(std::string_view wanted) {
        const std::size_t start = position();
        if (lowercase(word()) == wanted) return true;
        at_ = start;
        return false;
    }

    std::string_view word() {
        const std::size_t start = at_;
        if (!starts_word(peek())) return {};
        while (continues_word(peek()) || peek() == '.') ++at_;
        return text_.substr(start, at_ - start);
    }

    std::string_view text_;
    const FormulaNames& names_;
    std::size_t at_ = 0;
    std::size_t blamed_ = 0;
    int depth_ = 0;
};

}  // namespace

Formula parse_formula(std::string_view text, const FormulaNames& names) {
    constexpr std::size_t kShownBefore = 50;
    constexpr std::size_t kShown = 90;
    if (text.size() > kLongestFormula) {
        refuse("it has over {} characters; derive columns for its parts", kLongestFormula);
    }
    FormulaParser parser(text, names);
    try {
        return parser.whole();
    } catch (const InputError& error) {
        const std::size_t first = parser.blamed() - std::min(parser.blamed(), kShownBefore);
        const std::size_t column = printable(text.substr(first, parser.blamed() - first)).size();
        refuse("{}\n  {}\n  {}^", error.what(), printable(text.substr(first, kShown)),
               std::string(column, ' '));
    }
}

bool is_formula_name(std::string_view name) {
    return !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word) &&
           !is_keyword(name);
}

}  // namespace tpusim::sweep
