#include <algorithm>
#include <cmath>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/vector/names.hpp"
#include "isa/vector/text.hpp"

namespace tpusim {
namespace vec {
namespace {

using Code = std::vector<std::uint32_t>;

template <typename Enum, std::size_t N>
Enum spelled(std::string_view word, const std::array<std::string_view, N>& names,
             std::string_view what) {
    const auto found = std::find(names.begin(), names.end(), word);
    if (found != names.end()) return static_cast<Enum>(found - names.begin());
    refuse("'{}' is no {}; {}", excerpt(word), what, suggest(word, {names.begin(), names.end()}));
}

int small_integer(std::string_view text) {
    const std::optional<Count> value = parse_integer(text);
    if (!value) refuse("'{}' is no whole number", excerpt(text));
    if (*value < -(1 << 30) || *value > 1 << 30) refuse("{} does not fit any field", *value);
    return static_cast<int>(*value);
}

std::optional<int> number_after(std::string_view prefix, std::string_view text) {
    if (!text.starts_with(prefix)) return std::nullopt;
    const std::string_view digits = text.substr(prefix.size());
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
        return std::nullopt;
    }
    return small_integer(digits);
}

int numbered(std::string_view prefix, std::string_view text) {
    if (const std::optional<int> number = number_after(prefix, text)) return *number;
    refuse("found '{}' where {}0, {}1 and so on belong", excerpt(text), prefix, prefix);
}

Operand source_operand(std::string_view text) {
    if (text == "chain") return kChain;
    for (std::size_t source = 0; source < kSourceNames.size(); ++source) {
        if (const std::optional<int> number = number_after(kSourceNames[source], text)) {
            return {static_cast<Source>(source), *number};
        }
    }
    refuse("'{}' is no operand; use v0 to v15, s0 to s15, k0 to k3 or chain", excerpt(text));
}

/// The operands of a line, taken one by one: in order, or by the name before their `=`.
class OperandList {
public:
    explicit OperandList(std::string_view text) {
        if (text.empty()) return;
        for (const std::string_view piece : split(text, ',')) left_.push_back(trim(piece));
    }

    [[nodiscard]] bool has_next() const {
        return !left_.empty() && left_.front().find('=') == std::string_view::npos;
    }
    std::string_view next(std::string_view what) {
        if (!has_next()) refuse("{} is missing; operands are separated by commas", what);
        const std::string_view first = left_.front();
        left_.erase(left_.begin());
        return first;
    }
    int vector() { return numbered("v", next("a vector register")); }
    int scalar() { return numbered("s", next("a scalar register")); }
    int predicate() { return numbered("p", next("a predicate")); }
    int descriptor() { return numbered("d", next("a descriptor")); }
    int integer_or_zero() { return has_next() ? small_integer(next("a number")) : 0; }

    std::optional<std::string_view> named(std::string_view key) {
        for (auto piece = left_.begin(); piece != left_.end(); ++piece) {
            const std::size_t equals = piece->find('=');
            if (equals == std::string_view::npos || trim(piece->substr(0, equals)) != key) continue;
            const std::string_view value = trim(piece->substr(equals + 1));
            left_.erase(piece);
            return value;
        }
        return std::nullopt;
    }
    bool flag(std::string_view key) { return std::erase(left_, key) > 0; }
    void finish() const {
        if (!left_.empty()) refuse("it takes no operand '{}'; remove it", excerpt(left_.front()));
    }

private:
    std::vector<std::string_view> left_;
};

std::uint32_t arithmetic_word(Opcode op, OperandList& list) {
    const int result = is_compare(op) ? list.predicate() : list.vector();
    std::array<Operand, 3> slots;
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
        if (reads_slot(op, static_cast<int>(slot))) {
            slots[slot] = source_operand(list.next("a source"));
        } else {
            const std::optional<std::string_view> given = list.named(kSlotNames[slot]);
            slots[slot] = given ? source_operand(*given) : slots[0];
        }
    }
    const auto writing = [&](int d) { return arithmetic(op, d, slots[0], slots[1], slots[2]); };
    if (is_compare(op)) {
        const std::optional<std::string_view> unused = list.named("d");
        return guarded(writing(unused ? numbered("v", *unused) : slots[0].number), Guard::always,
                       result);
    }
    if (const auto p = list.named("if")) {
        return guarded(writing(result), Guard::if_set, numbered("p", *p));
    }
    if (const auto p = list.named("unless")) {
        return guarded(writing(result), Guard::if_clear, numbered("p", *p));
    }
    return writing(result);
}

std::uint32_t reduction_word(std::string_view suffix, OperandList& list) {
    const auto kind = spelled<Reduction>(suffix, kReductionNames, "reduction");
    const int scalar = list.scalar();
    if (kind >= Reduction::any) return reduce_predicate(kind, scalar, list.predicate());
    const int vector = list.vector();
    if (kind == Reduction::dot || kind == Reduction::expsum) {
        return reduce(kind, scalar, vector, list.vector());
    }
    const std::optional<std::string_view> second = list.named("b");
    return second ? reduce(kind, scalar, vector, numbered("v", *second))
                  : reduce(kind, scalar, vector);
}

std::uint32_t formatted_word(Opcode op, std::string_view suffix, OperandList& list) {
    const std::optional<NumberFormat> format = parse_number_format(suffix);
    if (!format) refuse("it needs a format: .fp16, .bf16, .fp8 or .fp32");
    const int vector = list.vector();
    if (op == Opcode::cvt) return convert(vector, *format, list.vector());
    const int descriptor = list.descriptor();
    return (op == Opcode::ld ? load : store)(vector, *format, descriptor, list.integer_or_zero());
}

std::uint32_t broadcast_word(OperandList& list) {
    const std::string_view first = list.next("a register");
    if (const std::optional<int> scalar = number_after("s", first)) {
        return extract(*scalar, list.vector());
    }
    const int vector = numbered("v", first);
    return broadcast(vector, list.scalar());
}

std::uint32_t raw_word(std::string_view text) {
    const std::optional<Count> bits = parse_integer(text);
    if (!bits || *bits < 0 || *bits > std::numeric_limits<std::uint32_t>::max()) {
        refuse("'{}' is no 32-bit word; use 0 to 0xffffffff", excerpt(text));
    }
    return static_cast<std::uint32_t>(*bits);
}

std::uint32_t immediate_word(std::string_view text) {
    if (text.starts_with("0x")) return raw_word(text);
    if (const std::optional<Count> count = parse_integer(text)) {
        if (*count < 0) refuse("a count cannot be negative; for the number write {}.0", *count);
        return count_immediate(*count);
    }
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    if (text == "inf") return real_immediate(kInfinity);
    if (text == "-inf") return real_immediate(-kInfinity);
    const std::optional<double> value = parse_real(text);
    if (!value || std::abs(*value) >= 0x1.ffffffp127) {
        refuse("'{}' is no immediate; use a count (128), an fp32 number (0.5) or bits (0x3f8000)",
               excerpt(text));
    }
    return real_immediate(static_cast<float>(*value));
}

Code immediate_words(OperandList& list) {
    const std::string_view target = list.next("a scalar register or k3");
    const std::uint32_t immediate = immediate_word(list.next("a value"));
    const auto pair =
        target == "k3" ? set_constant(immediate) : set_scalar(numbered("s", target), immediate);
    return {pair.begin(), pair.end()};
}

std::uint32_t walk_word(Opcode op, OperandList& list) {
    const bool signal = op == Opcode::drain && list.flag("signal");
    const int descriptor = list.descriptor();
    const int l1_word = list.integer_or_zero();
    if (op == Opcode::fill) return fill(descriptor, l1_word);
    const std::optional<std::string_view> x = list.named("x");
    const std::optional<std::string_view> y = list.named("y");
    if (x && y) {
        return drain_to_unit(descriptor, l1_word, {small_integer(*x), small_integer(*y)},
                             small_integer(list.named("buffer").value_or("0")), signal);
    }
    if (x || y || signal) refuse("a drain to another unit needs both x= and y=");
    if (const std::optional<std::string_view> side = list.named("cluster")) {
        constexpr std::array<std::string_view, 2> kSides = {"a", "b"};
        return drain_to_cluster(descriptor, l1_word, spelled<int>(*side, kSides, "side"));
    }
    return drain(descriptor, l1_word);
}

Code instruction_words(Opcode op, std::string_view suffix, OperandList& list) {
    if (op == Opcode::red) return {reduction_word(suffix, list)};
    if (op >= Opcode::cvt && op <= Opcode::st) return {formatted_word(op, suffix, list)};
    if (!suffix.empty()) refuse("it takes no suffix; remove '.{}'", excerpt(suffix));
    switch (op) {
        case Opcode::bcast: return {broadcast_word(list)};
        case Opcode::shuf: {
            const int destination = list.vector();
            const int vector = list.vector();
            return {shuffle(destination, vector, list.scalar())};
        }
        case Opcode::setvl: return {set_length(list.scalar())};
        case Opcode::setmode:
            return {set_mode(spelled<Mode>(list.next("a mode"), kModeNames, "mode"))};
        case Opcode::seti: return immediate_words(list);
        case Opcode::loop: {
            const int scalar = list.scalar();
            return {loop(scalar, small_integer(list.next("the length of the body")))};
        }
        case Opcode::bar: return {barrier()};
        case Opcode::fill:
        case Opcode::drain: return {walk_word(op, list)};
        case Opcode::halt: return {halt()};
        default: return {arithmetic_word(op, list)};
    }
}

}  // namespace
}  // namespace vec

std::vector<std::uint32_t> assemble_vector_line(std::string_view line) {
    const std::string lower = lowercase(trim(line));
    const std::string_view text = lower;
    const std::string_view head = text.substr(0, text.find_first_of(" \t"));
    const std::string_view rest = trim(text.substr(head.size()));
    if (head == ".word") return {vec::raw_word(rest)};

    const std::string_view stem = head.substr(0, head.find('.'));
    const auto op = vec::spelled<vec::Opcode>(stem, vec::kMnemonics, "vector instruction");
    try {
        vec::OperandList list(rest);
        const std::string_view suffix = head.substr(std::min(stem.size() + 1, head.size()));
        vec::Code code = vec::instruction_words(op, suffix, list);
        list.finish();
        return code;
    } catch (const InputError& error) {
        refuse("{}: {}", stem, error.what());
    }
}

}  // namespace tpusim
