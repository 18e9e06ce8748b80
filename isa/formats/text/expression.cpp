#include "isa/formats/text/expression.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/limits.hpp"

namespace tpusim {
namespace {

bool has_ring(const Place& value) { return value != Place{value.base}; }

Place within_limits(Place value) {
    for (const Affine* part : {&value.base, &value.turn}) {
        schema::limit_number(part->constant());
        for (const Count times : part->coefficients()) schema::limit_number(times);
    }
    schema::limit_number(value.pitch);
    return value;
}

/// A modulo of constants is kept as a ring while it can be, so that every Place has a spelling.
Place folded(const Place& value) {
    if (!has_ring(value) || !value.turn.is_constant()) return value;
    return within_limits({value.base + Place{0, value.turn, value.depth, value.pitch}.at({})});
}

bool is_number(const Place& value) { return !has_ring(value) && value.base.is_constant(); }

class ExpressionReader {
public:
    ExpressionReader(Scanner& scanner, const Scope& scope) : scanner_(scanner), scope_(scope) {}

    Place sum() {
        Place value = product();
        while (true) {
            if (scanner_.accept('+')) {
                value = add(value, product());
            } else if (scanner_.accept('-')) {
                value = add(value, scale(product(), -1));
            } else {
                return value;
            }
        }
    }

private:
    static constexpr int kDeepest = 64;

    Place product() {
        Place value = factor();
        while (true) {
            if (scanner_.accept('*')) {
                value = multiply(value, factor());
            } else if (scanner_.accept('%')) {
                value = modulo(folded(value), folded(factor()));
            } else if (scanner_.accept('/')) {
                value = divide(folded(value), folded(factor()));
            } else {
                return value;
            }
        }
    }

    Place factor() {
        if (++depth_ > kDeepest) refuse("the expression nests over {} deep; simplify it", kDeepest);
        Place value;
        if (scanner_.accept('-')) {
            value = scale(factor(), -1);
        } else if (scanner_.accept('(')) {
            value = sum();
            scanner_.expect(')');
        } else {
            value.base = scanner_.accept('$') ? positional_index() : atom();
        }
        --depth_;
        return value;
    }

    Affine positional_index() {
        const std::optional<Count> position = parse_integer(scanner_.word());
        if (!position || *position >= Count{schema::kMostIndices}) {
            refuse("$ takes an index's position; give one from 0 to {}", schema::kMostIndices - 1);
        }
        return Affine::index(*position);
    }

    Affine atom() {
        // In `a= b=1` the value is missing: b is the next field.
        if (scanner_.peek_word().empty() || scanner_.word_precedes('=')) {
            scanner_.unexpected("a number or a name");
        }
        const std::string_view word = scanner_.word();
        if (is_identifier(word)) return scope_.value_of(word);
        const std::optional<Count> number = parse_integer(word);
        if (!number) {
            refuse("'{}' is no 64-bit whole number; write it as 4096 or 0x1000", excerpt(word));
        }
        return *number;
    }

    static Place scale(Place value, Count times) {
        value.base = value.base * times;
        value.pitch = checked_mul(value.pitch, times);
        return value;
    }

    [[nodiscard]] Place add(Place left, Place right) const {
        if (has_ring(left) && has_ring(right)) {
            left = folded(left);
            right = folded(right);
        }
        if (has_ring(left) && has_ring(right)) {
            refuse("{} and {} are two rings, and a place has one; keep a single %", text(left),
                   text(right));
        }
        if (has_ring(right)) std::swap(left, right);
        left.base = left.base + right.base;
        return left;
    }

    [[nodiscard]] Place multiply(const Place& left, const Place& right) const {
        if (is_number(left)) return scale(right, left.base.constant());
        if (is_number(folded(right))) return scale(left, folded(right).base.constant());
        if (is_number(folded(left))) return scale(right, folded(left).base.constant());
        refuse("{} * {} is not affine; multiply an index only by a constant", text(left),
               text(right));
    }

    [[nodiscard]] Place modulo(const Place& left, const Place& right) const {
        if (has_ring(left) || !is_number(right) || right.base.constant() < 1) {
            refuse("{} % {} is no ring; take an affine value modulo a constant of 1 or more",
                   text(left), text(right));
        }
        return {0, left.base, right.base.constant(), 1};
    }

    [[nodiscard]] Place divide(const Place& left, const Place& right) const {
        if (!is_number(left) || !is_number(right)) {
            refuse("{} / {} is not affine; split the loop in two instead", text(left), text(right));
        }
        const Count divisor = right.base.constant();
        if (divisor < 1 || left.base.constant() % divisor != 0) {
            refuse("{} / {} is no whole number; divide by a positive factor", text(left), divisor);
        }
        return {left.base.constant() / divisor};
    }

    [[nodiscard]] std::string text(const Place& value) const {
        const std::string plain = place_text(value, scope_);
        return plain.find(' ') == std::string::npos ? plain : "(" + plain + ")";
    }

    Scanner& scanner_;
    const Scope& scope_;
    int depth_ = 0;
};

void append_term(std::string& text, std::string_view term) {
    if (!text.empty()) {
        const bool negative = term.starts_with('-');
        text += negative ? " - " : " + ";
        term.remove_prefix(negative ? 1 : 0);
    }
    text += term;
}

/// Empty where every term is zero.
std::string terms_text(const Affine& value, const Scope& scope, bool is_address) {
    std::string text;
    Count constant = value.constant();
    if (const Tensor* tensor = is_address ? scope.tensor_at(constant) : nullptr) {
        text = tensor->name;
        constant -= tensor->address;
    }
    if (constant != 0) {
        append_term(text, is_address ? fmt::format("{:#x}", constant) : std::to_string(constant));
    }
    for (std::size_t position = 0; position < value.coefficients().size(); ++position) {
        const Count times = value.coefficient(position);
        if (times == 0) continue;
        const std::string index = scope.index_text(position);
        append_term(text, times == 1    ? index
                          : times == -1 ? "-" + index
                                        : fmt::format("{}*{}", times, index));
    }
    return text;
}

}  // namespace

Place read_place(Scanner& scanner, const Scope& scope) {
    return within_limits(ExpressionReader(scanner, scope).sum());
}

Affine read_affine(Scanner& scanner, const Scope& scope) {
    const Place value = folded(read_place(scanner, scope));
    if (has_ring(value)) {
        refuse(
            "{} is not affine: only a place in a unit's own storage may use %; split the loop in "
            "two instead",
            place_text(value, scope));
    }
    return value.base;
}

Count read_constant(Scanner& scanner, const Scope& scope) {
    const Place value = folded(read_place(scanner, scope));
    if (!is_number(value)) {
        refuse("{} depends on an index; give a constant", place_text(value, scope));
    }
    return value.base.constant();
}

std::string affine_text(const Affine& value, const Scope& scope) {
    return place_text({value}, scope);
}

std::string address_text(const Affine& value, const Scope& scope) {
    return place_text({value}, scope, true);
}

std::string place_text(const Place& value, const Scope& scope, bool is_address) {
    std::string text = terms_text(value.base, scope, is_address);
    if (has_ring(value)) {
        std::string turn = affine_text(value.turn, scope);
        if (!is_identifier(turn)) turn = "(" + turn + ")";
        append_term(text, fmt::format("{}*({}%{})", value.pitch, turn, value.depth));
    }
    return text.empty() ? "0" : text;
}

}  // namespace tpusim
