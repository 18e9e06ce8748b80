#include "isa/number/mx_accumulator.hpp"

#include <cstring>

#include "isa/number/mx_float.hpp"

namespace tpusim {

void mx_emit(const MxSubTile& tile, std::uint8_t* word) {
    std::array<std::uint16_t, 16> halves{};
    for (std::size_t i = 0; i < halves.size(); ++i) {
        const auto bits = std::bit_cast<std::int32_t>(tile.values[i]);
        const std::int32_t magnitude = bits & 0x7fffffff;
        const std::int32_t rounded =
            ((magnitude + 0xfff + ((magnitude >> 13) & 1)) >> 13) - ((127 - 15) << 10);
        const std::int32_t limited = rounded < 0x400 ? 0 : std::min(rounded, 0x7bff);
        halves[i] = ((bits >> 16) & 0x8000) | limited;
    }
    std::memcpy(word, halves.data(), sizeof halves);
}

// The 16 values lie end to end from bit 0, so each is within four bytes of the one it starts in.
void mx_pack_peer(const MxSubTile& tile, std::uint8_t* words) {
    std::memset(words, 0, mx_peer_bytes);
    std::uint32_t carried = 0;
    for (std::size_t i = 0; i < tile.values.size(); ++i) {
        const std::size_t bit = i * mx_float::width;
        const std::uint32_t window = carried | mx_float::to_bits(tile.values[i]) << (bit % 8);
        std::memcpy(words + bit / 8, &window, sizeof window);
        carried = window >> ((bit % 8 + mx_float::width) / 8 * 8);
    }
}

void mx_add_peer(const std::uint8_t* words, MxSubTile& tile) {
    for (std::size_t i = 0; i < tile.values.size(); ++i) {
        const std::size_t bit = i * mx_float::width;
        std::uint32_t window = 0;
        std::memcpy(&window, words + bit / 8, sizeof window);
        tile.values[i] = mx_float::add(tile.values[i], mx_float::from_bits(window >> (bit % 8)));
    }
}

}  // namespace tpusim
