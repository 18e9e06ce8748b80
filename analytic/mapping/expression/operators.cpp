#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "analytic/mapping/expression/value.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping::expression {
namespace {

using ValueKind = Value::Kind;

std::optional<Count> whole_power(Count base, Count exponent) {
    if (exponent < 0 || exponent > 63) return std::nullopt;
    Count power = 1;
    for (Count i = 0; i < exponent; ++i) {
        if (__builtin_mul_overflow(power, base, &power)) return std::nullopt;
    }
    return power;
}

/// Absent where the result is no whole number of 64 bits.
std::optional<Count> whole_arithmetic(std::string_view sign, Count left, Count right) {
    Count result = 0;
    if (sign == "+" && !__builtin_add_overflow(left, right, &result)) return result;
    if (sign == "-" && !__builtin_sub_overflow(left, right, &result)) return result;
    if (sign == "*" && !__builtin_mul_overflow(left, right, &result)) return result;
    if (sign == "**") return whole_power(left, right);
    if ((sign != "//" && sign != "%") || left == std::numeric_limits<Count>::min()) {
        return std::nullopt;
    }
    // Python rounds a quotient down, not towards zero.
    const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
    return sign == "//" ? left / right - (rounded_up ? 1 : 0)
                        : left % right + (rounded_up ? right : 0);
}

Value arithmetic(std::string_view sign, const Value& left, const Value& right) {
    const double a = left.real();
    const double b = right.real();
    if (b == 0 && (sign == "/" || sign == "//" || sign == "%")) refuse("this divides by zero");
    if (left.is_whole() && right.is_whole()) {
        if (const auto result = whole_arithmetic(sign, left.integer(), right.integer())) {
            return Value::of_integer(*result);
        }
    }
    const double result = sign == "+"    ? a + b
                          : sign == "-"  ? a - b
                          : sign == "*"  ? a * b
                          : sign == "/"  ? a / b
                          : sign == "//" ? std::floor(a / b)
                          : sign == "%"  ? a - b * std::floor(a / b)
                                         : std::pow(a, b);
    if (std::isnan(result)) refuse("{} {} {} is no number", a, sign, b);
    return Value::of_real(result);
}

Value bitwise(std::string_view sign, const Value& left, const Value& right) {
    const bool are_sets = left.kind() == ValueKind::tensors;
    const auto a = are_sets ? left.members() : static_cast<std::uint64_t>(left.integer());
    const auto b = are_sets ? right.members() : static_cast<std::uint64_t>(right.integer());
    const std::uint64_t bits = sign == "&"   ? a & b
                               : sign == "|" ? a | b
                               : sign == "^" ? a ^ b
                                             : a & ~b;
    return are_sets ? left.with_members(bits) : Value::of_integer(static_cast<Count>(bits));
}

bool is_less(const Value& left, const Value& right) {
    if (left.kind() == ValueKind::text) return left.text() < right.text();
    if (left.is_whole() && right.is_whole()) return left.integer() < right.integer();
    return left.real() < right.real();
}

bool is_within(const Value& part, const Value& whole) {
    if (whole.kind() == ValueKind::tensors) return (part.members() & ~whole.members()) == 0;
    if (whole.kind() == ValueKind::text) return whole.text().find(part.text()) != std::string::npos;
    const std::vector<Value> elements = whole.elements();
    return std::any_of(elements.begin(), elements.end(),
                       [&](const Value& element) { return element.equals(part); });
}

std::optional<bool> comparison(std::string_view sign, const Value& a, const Value& b) {
    if (sign == "==" || sign == "!=") return a.equals(b) == (sign == "==");
    if (sign == "in" || sign == "not in") return is_within(a, b) == (sign == "in");
    if (sign == "<" || sign == ">=") return is_less(a, b) == (sign == "<");
    if (sign == ">" || sign == "<=") return is_less(b, a) == (sign == ">");
    return std::nullopt;
}

/// AccelForge's lists of actions are also indexed by name.
const Value* item_named(const Value& list, const Value& name) {
    for (const Value& item : list.items()) {
        const Value* own = item.kind() == ValueKind::map ? item.find("name") : nullptr;
        if (own != nullptr && own->equals(name)) return &item;
    }
    return nullptr;
}

}  // namespace

Value apply_operator(std::string_view sign, const Value& left, const Value& right) {
    if (const auto truth = comparison(sign, left, right)) return Value::of_truth(*truth);
    if (sign == "~") return Value::of_text(left.printed() + right.printed());
    if (sign == "&" || sign == "|" || sign == "^" ||
        (sign == "-" && left.kind() == ValueKind::tensors)) {
        return bitwise(sign, left, right);
    }
    if (sign == "<<" || sign == ">>") {
        return arithmetic(sign == "<<" ? "*" : "//", left,
                          arithmetic("**", Value::of_integer(2), right));
    }
    if (sign == "+" && left.kind() == ValueKind::text) {
        return Value::of_text(left.text() + right.text());
    }
    if (sign == "+" && left.kind() == ValueKind::list) {
        std::vector<Value> items = left.items();
        items.insert(items.end(), right.items().begin(), right.items().end());
        return Value::of_list(std::move(items));
    }
    return arithmetic(sign, left, right);
}

Value apply_prefix(std::string_view sign, const Value& operand) {
    if (sign == "not") return Value::of_truth(!operand.truth());
    if (sign == "~") return operand.with_members(~operand.members());
    return arithmetic(sign, Value::of_integer(0), operand);
}

Value member_of(const Value& whole, const Value& key) {
    if (whole.kind() == ValueKind::tensors && key.text() == "bits_per_value") return whole.width();
    if (whole.kind() == ValueKind::list && key.is_whole()) {
        const auto size = static_cast<Count>(whole.items().size());
        const Count index = key.integer() < 0 ? key.integer() + size : key.integer();
        if (index < 0 || index >= size) refuse("a list of {} has no item {}", size, key.integer());
        return whole.items()[index];
    }
    const Value* found =
        whole.kind() == ValueKind::list ? item_named(whole, key) : whole.find(key.printed());
    if (found != nullptr) return *found;
    return Value::of_unknown(fmt::format("there is no member called {}", excerpt(key.printed())));
}

}  // namespace tpusim::mapping::expression
