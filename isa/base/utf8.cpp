#include "isa/base/utf8.hpp"

namespace tpusim {
namespace {

constexpr std::uint32_t kStrayBytes = 0xf700;

struct Character {
    std::uint32_t code = 0;
    /// 0 where the bytes begin with no valid character.
    std::size_t size = 0;
};

Character first_character(std::string_view bytes) {
    const auto lead = static_cast<unsigned char>(bytes.front());
    if (lead < 0x80) return {lead, 1};
    const std::size_t size = lead < 0xc0   ? 0
                             : lead < 0xe0 ? 2
                             : lead < 0xf0 ? 3
                             : lead < 0xf8 ? 4
                                           : 0;
    if (size == 0 || size > bytes.size()) return {};
    std::uint32_t code = lead & (0x7fU >> size);
    for (std::size_t i = 1; i < size; ++i) {
        const auto next = static_cast<unsigned char>(bytes[i]);
        if ((next & 0xc0U) != 0x80) return {};
        code = code << 6U | (next & 63U);
    }
    const std::uint32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < least || code > 0x10ffff || surrogate ? Character{} : Character{code, size};
}

}  // namespace

void append_utf8(std::string& text, std::uint32_t code) {
    const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    const std::uint32_t lead = tail == 0 ? 0 : (0xff80U >> tail) & 0xffU;
    text += static_cast<char>(lead | (code >> (6 * tail)));
    for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 63));
}

std::string with_stray_bytes_escaped(std::string_view bytes) {
    std::string text;
    text.reserve(bytes.size());
    while (!bytes.empty()) {
        const std::size_t size = first_character(bytes).size;
        if (size == 0) append_utf8(text, kStrayBytes + static_cast<unsigned char>(bytes.front()));
        text += bytes.substr(0, size);
        bytes.remove_prefix(size > 0 ? size : 1);
    }
    return text;
}

std::string with_stray_bytes_restored(std::string_view text) {
    if (text.find('\xef') == std::string_view::npos) return std::string(text);
    std::string bytes;
    while (!text.empty()) {
        const Character next = first_character(text);
        const std::size_t size = next.size > 0 ? next.size : 1;
        if (next.code >= kStrayBytes + 0x80 && next.code <= kStrayBytes + 0xff) {
            bytes += static_cast<char>(next.code - kStrayBytes);
        } else {
            bytes += text.substr(0, size);
        }
        text.remove_prefix(size);
    }
    return bytes;
}

}  // namespace tpusim
