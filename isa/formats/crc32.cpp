#include "isa/formats/crc32.hpp"

#include <array>

namespace tpusim {
namespace {

constexpr std::size_t kBytesAtOnce = 8;

/// Row n holds the remainder of each byte followed by n zero bytes.
constexpr auto kRemainders = [] {
    constexpr std::uint32_t kPolynomial = 0xedb88320U;
    std::array<std::array<std::uint32_t, 256>, kBytesAtOnce> rows{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
        std::uint32_t remainder = byte;
        for (auto& row : rows) {
            for (int bit = 0; bit < 8; ++bit) {
                remainder = (remainder >> 1U) ^ ((remainder & 1U) != 0 ? kPolynomial : 0);
            }
            row[byte] = remainder;
        }
    }
    return rows;
}();

}  // namespace

std::uint32_t crc32(std::string_view bytes) {
    std::uint32_t crc = 0xffffffffU;
    for (; bytes.size() >= kBytesAtOnce; bytes.remove_prefix(kBytesAtOnce)) {
        const std::uint64_t carried = crc;
        crc = 0;
#pragma GCC unroll 8
        for (std::size_t i = 0; i < kBytesAtOnce; ++i) {
            const auto byte = static_cast<std::uint8_t>(bytes[i] ^ (carried >> (8 * i)));
            crc ^= kRemainders[kBytesAtOnce - 1 - i][byte];
        }
    }
    for (const char byte : bytes) {
        crc = (crc >> 8U) ^ kRemainders[0][static_cast<std::uint8_t>(crc ^ byte)];
    }
    return ~crc;
}

}  // namespace tpusim
