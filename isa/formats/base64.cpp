#include "isa/formats/base64.hpp"

#include <algorithm>
#include <array>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/// Has bits above the 24 of a group, wherever in the group it is shifted to.
constexpr std::uint32_t kNotBase64 = 0xffffffffU;

constexpr std::array<std::uint32_t, 256> kSextets = [] {
    std::array<std::uint32_t, 256> table{};
    table.fill(kNotBase64);
    for (std::uint32_t i = 0; i < kAlphabet.size(); ++i) {
        table[static_cast<unsigned char>(kAlphabet[i])] = i;
    }
    return table;
}();

std::uint32_t sextet(char letter) { return kSextets[static_cast<unsigned char>(letter)]; }

/// Decodes up to the first group of four that is not plain; returns how many groups that was.
std::size_t decode_plain_groups(std::string_view text, std::uint8_t* out) {
    const std::size_t groups = text.size() / 4;
    const char* in = text.data();
    for (std::size_t i = 0; i < groups; ++i, in += 4, out += 3) {
        const std::uint32_t bits =
            sextet(in[0]) << 18U | sextet(in[1]) << 12U | sextet(in[2]) << 6U | sextet(in[3]);
        if (bits > 0xffffffU) return i;
        out[0] = static_cast<std::uint8_t>(bits >> 16U);
        out[1] = static_cast<std::uint8_t>(bits >> 8U);
        out[2] = static_cast<std::uint8_t>(bits);
    }
    return groups;
}

}  // namespace

std::vector<std::uint8_t> decode_base64(std::string_view text) {
    std::vector<std::uint8_t> bytes(text.size() / 4 * 3 + 2);
    const std::size_t groups = decode_plain_groups(text, bytes.data());
    std::size_t size = groups * 3;
    std::uint32_t pending = 0;
    unsigned pending_bits = 0;
    bool padded = false;
    for (std::size_t at = groups * 4; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t') continue;
        if (letter == '=') {
            padded = true;
            continue;
        }
        if (padded || sextet(letter) == kNotBase64) {
            refuse("the data is not base64 from character {} on: '{}'; encode it again", at + 1,
                   excerpt(text.substr(at, 8)));
        }
        pending = pending << 6U | sextet(letter);
        pending_bits += 6;
        if (pending_bits >= 8) {
            pending_bits -= 8;
            bytes[size++] = static_cast<std::uint8_t>(pending >> pending_bits);
        }
    }
    if (pending_bits == 6) refuse("the base64 data ends within a byte; check that it is whole");
    bytes.resize(size);
    return bytes;
}

std::string encode_base64(std::span<const std::uint8_t> bytes) {
    std::string text;
    text.reserve((bytes.size() + 2) / 3 * 4);
    for (std::size_t at = 0; at < bytes.size(); at += 3) {
        const std::size_t present = std::min<std::size_t>(3, bytes.size() - at);
        std::uint32_t bits = 0;
        for (std::size_t i = 0; i < 3; ++i) bits = bits << 8U | (i < present ? bytes[at + i] : 0U);
        for (std::size_t i = 0; i < 4; ++i) {
            text += i <= present ? kAlphabet[(bits >> (18 - 6 * i)) & 63U] : '=';
        }
    }
    return text;
}

}  // namespace tpusim
