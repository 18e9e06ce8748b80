#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace tpusim {

constexpr int mx7_lanes = 4;
/// Elements along K that share one scale.
constexpr int mx7_block = 32;
/// An entry before quantisation: 32 fp16 of lane 0, then those of lane 1, and so on.
constexpr int mx7_source_bytes = 256;
constexpr int mx7_word_bytes = 32;
constexpr int mx7_packed_words = 4;
constexpr int mx7_packed_bytes = mx7_packed_words * mx7_word_bytes;
/// A scale field {E:5, M:3} stands for (1 + M/8) * 2^(E - bias).
constexpr int mx7_scale_bias = 20;

/// The operand that an entry belongs to. A lane is a row of A or a column of B.
enum class Mx7Side : std::uint8_t { a, b };

/// One L1 entry: 4 lanes of 32 integers in [-64, 63], and a scale for each lane. It is the same
/// for both sides, and starts as an entry whose packed bits are all zero.
struct alignas(16) Mx7Entry {
    static constexpr int code_bias = 64;
    static constexpr std::uint32_t smallest_scale_bits = (127U - mx7_scale_bias) << 23U;

    /// Elements plus `code_bias`, in the order of place(): what a byte dot product reads as it is.
    std::array<std::uint8_t, 128> codes;
    std::array<float, mx7_lanes> scales;

    constexpr Mx7Entry() {
        codes.fill(code_bias);
        scales.fill(std::bit_cast<float>(smallest_scale_bits));
    }
    bool operator==(const Mx7Entry&) const = default;

    static constexpr int place(int lane, int k) { return k / 4 * 16 + lane * 4 + k % 4; }

    [[nodiscard]] int element(int lane, int k) const { return codes[place(lane, k)] - code_bias; }
    void set_element(int lane, int k, int element) { codes[place(lane, k)] = element + code_bias; }

    [[nodiscard]] std::uint8_t scale_field(int lane) const {
        return (std::bit_cast<std::uint32_t>(scales[lane]) - smallest_scale_bits) >> 20U;
    }
    void set_scale_field(int lane, std::uint8_t field) {
        scales[lane] = std::bit_cast<float>(smallest_scale_bits + (std::uint32_t{field} << 20U));
    }

    [[nodiscard]] float value(int lane, int k) const {
        return static_cast<float>(element(lane, k)) * scales[lane];
    }
};

/// The memory port's quantiser, on `mx7_source_bytes` of fp16.
Mx7Entry mx7_quantise(const std::uint8_t* source);

/// Writes `mx7_packed_bytes`: the four words in which an entry crosses the NoC, and in which a
/// pre-quantised operand lies in memory.
void mx7_pack(const Mx7Entry& entry, Mx7Side side, std::uint8_t* packed);
/// Reads `mx7_packed_bytes`. Every word carries the scales, and those of the first count.
Mx7Entry mx7_unpack(const std::uint8_t* packed, Mx7Side side);

inline void mx7_quantise_packed(const std::uint8_t* source, Mx7Side side, std::uint8_t* packed) {
    mx7_pack(mx7_quantise(source), side, packed);
}

}  // namespace tpusim
