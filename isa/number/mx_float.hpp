#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

/// The accumulator's 22-bit float: a sign, 7 exponent bits with a bias of 63, and 14 fraction bits.
/// Exponent 0 is zero, and there is no subnormal, infinity or NaN. A float holds any such value.
namespace tpusim::mx_float {

constexpr unsigned width = 22;
constexpr unsigned fraction_bits = 14;
/// Fraction bits of a float that the accumulator lacks.
constexpr unsigned spare_bits = 23 - fraction_bits;
/// Bits below its last place that the adder keeps of the smaller operand.
constexpr unsigned guard_bits = 8;

// Fields and values as the bits of a float.
constexpr std::uint32_t sign_mask = 0x80000000U;
constexpr std::uint32_t exponent_mask = 0x7f800000U;
constexpr std::uint32_t spare_mask = (1U << spare_bits) - 1;
constexpr std::uint32_t rebias = 64U << 23U;
constexpr std::uint32_t smallest = rebias + (1U << 23U);
constexpr std::uint32_t top_binade = rebias + (127U << 23U);
constexpr std::uint32_t largest = rebias + (128U << 23U) - (1U << spare_bits);

inline std::uint32_t to_bits(float value) {
    if (value == 0) return 0;
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return (bits >> 31U) << (width - 1) | ((bits & ~sign_mask) - rebias) >> spare_bits;
}

/// Reads the low 22 bits.
inline float from_bits(std::uint32_t bits) {
    const std::uint32_t magnitude = ((bits & ((1U << (width - 1)) - 1)) << spare_bits) + rebias;
    if (magnitude < smallest) return 0;
    return std::bit_cast<float>((bits >> (width - 1)) << 31U | magnitude);
}

/// An exact product times 2^`exponent`, rounded to nearest even. Nothing checks the range here, so
/// the exponent wraps around.
inline float round_product(double product, int exponent) {
    if (product == 0) return 0;
    constexpr unsigned dropped = 52 - fraction_bits;
    const auto bits = std::bit_cast<std::uint64_t>(product);
    const std::uint64_t rounded =
        (bits + (1ULL << (dropped - 1)) - 1 + ((bits >> dropped) & 1U)) >> dropped;
    const std::uint64_t magnitude =
        rounded + (static_cast<std::uint64_t>(exponent + 63 - 1023) << fraction_bits);
    return from_bits((bits >> 63U) << (width - 1) | (magnitude & ((1U << (width - 1)) - 1)));
}

/// Rounds to nearest even, but for one case: bits lost beyond the guard bits push a tie away from
/// zero even in a subtraction. A sum in the top binade becomes the largest value.
inline float add(float a, float b) {
    if (a == 0 || b == 0) return a + b;
    const auto a_bits = std::bit_cast<std::uint32_t>(a);
    const auto b_bits = std::bit_cast<std::uint32_t>(b);
    const std::uint32_t big = a_bits << 1U >= b_bits << 1U ? a_bits : b_bits;
    const std::uint32_t small = a_bits ^ b_bits ^ big;
    const std::uint32_t gap = ((big & exponent_mask) - (small & exponent_mask)) >> 23U;
    // At a gap too wide to cut the leading one as well, the smaller operand rounds away anyhow.
    const std::uint32_t kept = small & (~0U << std::min(gap + spare_bits - guard_bits, 23U));
    const auto sum =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(big) + std::bit_cast<float>(kept));
    const std::uint32_t tie_goes_up = ((sum >> spare_bits) & 1U) | (kept != small ? 1U : 0U);
    const std::uint32_t magnitude = (sum + spare_mask / 2 + tie_goes_up) & ~spare_mask & ~sign_mask;
    if (magnitude < smallest) return 0;
    return std::bit_cast<float>((sum & sign_mask) |
                                (magnitude >= top_binade ? largest : magnitude));
}

}  // namespace tpusim::mx_float
