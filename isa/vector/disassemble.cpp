#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "isa/vector/names.hpp"
#include "isa/vector/text.hpp"

namespace tpusim {
namespace vec {
namespace {

std::string operand_text(Operand operand) {
    if (operand == kChain) return "chain";
    return fmt::format("{}{}", kSourceNames[static_cast<std::size_t>(operand.source)],
                       operand.number);
}

std::string arithmetic_text(Word word) {
    const Opcode op = word.opcode();
    std::string text = is_compare(op) ? fmt::format(" p{}", word.predicate())
                                      : fmt::format(" v{}", word.destination());
    std::string unread;
    for (int slot = 0; slot < 3; ++slot) {
        const Operand operand = word.operand(slot);
        if (reads_slot(op, slot)) {
            text += ", " + operand_text(operand);
        } else if (operand != word.operand(0)) {
            unread += fmt::format(", {}={}", kSlotNames[static_cast<std::size_t>(slot)],
                                  operand_text(operand));
        }
    }
    if (is_compare(op)) {
        if (word.destination() != word.a()) unread += fmt::format(", d=v{}", word.destination());
    } else if (word.guard() != Guard::always) {
        text += fmt::format(", {}=p{}", word.guard() == Guard::if_set ? "if" : "unless",
                            word.predicate());
    }
    return text + unread;
}

std::string reduction_text(Word word) {
    const Reduction kind = word.reduction();
    const std::string head =
        fmt::format(".{} s{}", kReductionNames[static_cast<std::size_t>(kind)], word.destination());
    if (kind >= Reduction::any) return fmt::format("{}, p{}", head, word.predicate());
    if (kind >= Reduction::dot) return fmt::format("{}, v{}, v{}", head, word.a(), word.b());
    const bool usual = word.b() == (kind == Reduction::sumsq ? word.a() : 0);
    return fmt::format("{}, v{}{}", head, word.a(), usual ? "" : fmt::format(", b=v{}", word.b()));
}

std::string formatted_text(Word word) {
    const std::string head = fmt::format(
        ".{} v{}", name(word.format().value_or(NumberFormat::fp16)), word.destination());
    if (word.opcode() == Opcode::cvt) return fmt::format("{}, v{}", head, word.a());
    return fmt::format("{}, d{}, {}", head, word.descriptor(), word.offset());
}

std::string immediate_text(std::uint32_t immediate) {
    if (immediate < 0x8000) return std::to_string(immediate);
    const auto value = std::bit_cast<float>(std::rotl(immediate, 8));
    if (!std::isnormal(value) && !std::isinf(value)) return fmt::format("{:#x}", immediate);
    const std::string text = fmt::format("{}", value);
    return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::string walk_text(Word word) {
    std::string head = fmt::format(" d{}, {}", word.descriptor(), word.l1_word());
    if (word.opcode() == Opcode::fill || !word.to_unit()) return head;
    if (word.to_own_cluster()) return head + (word.buffer() == 0 ? ", cluster=a" : ", cluster=b");
    return fmt::format("{}, x={}, y={}, buffer={}{}", head, word.unit().x, word.unit().y,
                       word.buffer(), word.signal() ? ", signal" : "");
}

/// What follows the mnemonic.
std::string tail_text(Word word, std::uint32_t immediate) {
    const int d = word.destination();
    const Source source = word.operand(0).source;
    switch (word.opcode()) {
        case Opcode::red: return reduction_text(word);
        case Opcode::cvt:
        case Opcode::ld:
        case Opcode::st: return formatted_text(word);
        case Opcode::bcast:
            return source == Source::scalar ? fmt::format(" v{}, s{}", d, word.a())
                                            : fmt::format(" s{}, v{}", d, word.a());
        case Opcode::shuf: return fmt::format(" v{}, v{}, s{}", d, word.a(), word.b());
        case Opcode::setvl: return fmt::format(" s{}", word.a());
        case Opcode::setmode:
            return fmt::format(" {}", kModeNames[static_cast<std::size_t>(word.mode())]);
        case Opcode::seti:
            return fmt::format(" {}, {}", operand_text(source == Source::constant ? k(3) : s(d)),
                               immediate_text(immediate));
        case Opcode::loop: return fmt::format(" s{}, {}", word.a(), word.loop_words());
        case Opcode::fill:
        case Opcode::drain: return walk_text(word);
        case Opcode::bar:
        case Opcode::halt: return "";
        default: return arithmetic_text(word);
    }
}

}  // namespace
}  // namespace vec

std::vector<std::string> disassemble_vector_code(std::span<const std::uint32_t> code) {
    std::vector<std::string> lines;
    while (!code.empty()) {
        const vec::Word word(code.front());
        const auto own = code.first(word.opcode() == vec::Opcode::seti && code.size() > 1 ? 2 : 1);
        std::string line = std::string(vec::mnemonic(word.opcode()));
        line += vec::tail_text(word, own.back());
        if (std::ranges::equal(assemble_vector_line(line), own)) {
            lines.push_back(std::move(line));
        } else {
            for (const std::uint32_t bits : own)
                lines.push_back(fmt::format(".word {:#010x}", bits));
        }
        code = code.subspan(own.size());
    }
    return lines;
}

}  // namespace tpusim
