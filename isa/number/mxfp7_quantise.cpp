#include <algorithm>
#include <cstring>

#include "isa/number/mxfp7.hpp"
#include "isa/number/simd.hpp"

#if TPUSIM_HAS_AVX2
#include <immintrin.h>
#endif

namespace tpusim {
namespace {

constexpr int largest_element = 63;
constexpr int lane_source_bytes = mx7_source_bytes / mx7_lanes;

/// An fp16 magnitude as significand * 2^(exponent - 25). The quantiser knows no infinity or NaN:
/// exponent 31 is one more binade.
struct HalfParts {
    int exponent;
    int significand;
};

HalfParts split_half(int magnitude) {
    const int exponent = std::max(magnitude >> 10, 1);
    return {exponent, magnitude - ((exponent - 1) << 10)};
}

/// The smallest scale that brings `peak`, an fp16 magnitude, down to 63. Under a subnormal peak
/// the exponent stops at the bottom of its field, and the fraction stays as it was chosen.
inline std::uint8_t scale_field_for(int peak) {
    if (peak == 0) return mx7_scale_bias << 3;
    const HalfParts parts = split_half(peak);
    const int shift =
        11 - static_cast<int>(std::bit_width(static_cast<unsigned>(parts.significand)));
    constexpr unsigned per_eighth = 2 * largest_element;
    const auto eighths =
        static_cast<int>(((parts.significand << shift) + per_eighth - 1) / per_eighth);
    const int exponent = parts.exponent - shift - 1 + eighths / 16;
    return std::max(exponent, 0) << 3 | eighths % 8;
}

/// The hardware divides by multiplying with 4096 / (1 + M/8). Its table has that to the nearest
/// integer, except for M = 5, where it has 2520 for 2520.6.
int scale_reciprocal(std::uint8_t field) {
    static constexpr std::array<int, 8> reciprocals{4096, 3641, 3277, 2979, 2731, 2520, 2341, 2185};
    return reciprocals[field % 8];
}

/// The exponent of the largest fp16 that a scale can hold.
int top_exponent(std::uint8_t field) { return field / 8 + 1; }

int quantise_element(std::uint16_t half, std::uint8_t field) {
    const HalfParts parts = split_half(half & 0x7fff);
    const int shift = 15 + std::min(top_exponent(field) - parts.exponent, 8);
    const int halves = (parts.significand * scale_reciprocal(field)) >> shift;
    const int magnitude = std::min((halves + 1) / 2, largest_element);
    return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

Mx7Entry quantise_portable(const std::uint8_t* source) {
    Mx7Entry entry;
    for (int lane = 0; lane < mx7_lanes; ++lane) {
        std::array<std::uint16_t, mx7_block> halves{};
        std::memcpy(halves.data(), source + lane * lane_source_bytes, sizeof halves);
        int peak = 0;
        for (const std::uint16_t half : halves) peak = std::max(peak, half & 0x7fff);
        const std::uint8_t field = scale_field_for(peak);
        entry.set_scale_field(lane, field);
        for (int k = 0; k < mx7_block; ++k)
            entry.set_element(lane, k, quantise_element(halves[k], field));
    }
    return entry;
}

#if TPUSIM_HAS_AVX2
TPUSIM_AVX2 inline __m256i load_sixteen(const std::uint8_t* source, int lane, int k) {
    return _mm256_loadu_si256(
        reinterpret_cast<const __m256i*>(source + lane * lane_source_bytes + 2 * k));
}

TPUSIM_AVX2 inline __m256i half_magnitudes(__m256i halves) {
    return _mm256_and_si256(halves, _mm256_set1_epi16(0x7fff));
}

TPUSIM_AVX2 inline int peak_magnitude(__m256i first, __m256i second) {
    const __m256i both = _mm256_max_epu16(half_magnitudes(first), half_magnitudes(second));
    const __m128i eight =
        _mm_max_epu16(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
    return ~_mm_cvtsi128_si32(_mm_minpos_epu16(_mm_xor_si128(eight, _mm_set1_epi8(-1)))) & 0xffff;
}

/// quantise_element for 16 values. AVX2 cannot shift 16-bit lanes by varying counts, so the shift
/// is a multiplication by a power of two from a byte table.
TPUSIM_AVX2 inline __m256i quantise_sixteen(__m256i halves, std::uint8_t field) {
    const __m256i magnitude = half_magnitudes(halves);
    const __m256i binade =
        _mm256_subs_epu16(_mm256_srli_epi16(magnitude, 10), _mm256_set1_epi16(1));
    const __m256i significand = _mm256_sub_epi16(magnitude, _mm256_slli_epi16(binade, 10));
    const __m256i product =
        _mm256_mulhi_epu16(significand, _mm256_set1_epi16(4 * scale_reciprocal(field)));
    const __m256i shift = _mm256_min_epi16(
        _mm256_sub_epi16(_mm256_set1_epi16(top_exponent(field) - 1), binade), _mm256_set1_epi16(8));
    const __m256i powers = _mm256_set_epi64x(0, 0x0102040810204080, 0, 0x0102040810204080);
    const __m256i factor = _mm256_slli_epi16(_mm256_shuffle_epi8(powers, shift), 8);
    const __m256i rounded =
        _mm256_avg_epu16(_mm256_mulhi_epu16(product, factor), _mm256_setzero_si256());
    return _mm256_sign_epi16(_mm256_min_epi16(rounded, _mm256_set1_epi16(largest_element)), halves);
}

/// The lane's codes in fours: groups 0, 1, 4, 5, then 2, 3, 6, 7.
TPUSIM_AVX2 inline __m256i quantise_lane(const std::uint8_t* source, int lane,
                                         const Mx7Entry& entry) {
    const std::uint8_t field = entry.scale_field(lane);
    const __m256i elements =
        _mm256_packs_epi16(quantise_sixteen(load_sixteen(source, lane, 0), field),
                           quantise_sixteen(load_sixteen(source, lane, 16), field));
    return _mm256_add_epi8(elements, _mm256_set1_epi8(Mx7Entry::code_bias));
}

/// Interleaves two pairs of lanes into four groups of 16 codes.
TPUSIM_AVX2 inline void store_four_groups(__m256i lanes_01, __m256i lanes_23, std::uint8_t* codes) {
    auto* groups = reinterpret_cast<__m128i*>(codes);
    _mm256_storeu2_m128i(groups + 2, groups, _mm256_unpacklo_epi64(lanes_01, lanes_23));
    _mm256_storeu2_m128i(groups + 3, groups + 1, _mm256_unpackhi_epi64(lanes_01, lanes_23));
}

TPUSIM_AVX2 Mx7Entry quantise_avx2(const std::uint8_t* source) {
    Mx7Entry entry;
    for (int lane = 0; lane < mx7_lanes; ++lane) {
        const int peak =
            peak_magnitude(load_sixteen(source, lane, 0), load_sixteen(source, lane, 16));
        entry.set_scale_field(lane, scale_field_for(peak));
    }
    const __m256i lane_0 = quantise_lane(source, 0, entry);
    const __m256i lane_1 = quantise_lane(source, 1, entry);
    const __m256i lane_2 = quantise_lane(source, 2, entry);
    const __m256i lane_3 = quantise_lane(source, 3, entry);
    store_four_groups(_mm256_unpacklo_epi32(lane_0, lane_1), _mm256_unpacklo_epi32(lane_2, lane_3),
                      &entry.codes[0]);
    store_four_groups(_mm256_unpackhi_epi32(lane_0, lane_1), _mm256_unpackhi_epi32(lane_2, lane_3),
                      &entry.codes[64]);
    return entry;
}
#endif

}  // namespace

Mx7Entry mx7_quantise(const std::uint8_t* source) {
#if TPUSIM_HAS_AVX2
    if (simd_path() == SimdPath::avx2) return quantise_avx2(source);
#endif
    return quantise_portable(source);
}

}  // namespace tpusim
