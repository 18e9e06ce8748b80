#include "isa/number/format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/number/simd.hpp"

#if TPUSIM_HAS_AVX2
#include <immintrin.h>
#endif

namespace tpusim {
namespace {

static_assert(std::endian::native == std::endian::little, "memory images are little-endian");

constexpr std::uint32_t float_sign = 0x80000000U;
constexpr std::uint32_t float_infinity = 0x7f800000U;
constexpr std::uint32_t float_quiet_nan = 0x7fc00000U;
constexpr std::uint32_t fp16_infinity = 0x7c00;
constexpr std::uint32_t fp8_largest = 0x7e;
constexpr std::uint32_t fp8_nan = 0x7f;

/// Each format's own name comes first.
constexpr std::array<std::pair<std::string_view, NumberFormat>, 12> format_names{{
    {"fp16", NumberFormat::fp16},
    {"bf16", NumberFormat::bf16},
    {"fp8", NumberFormat::fp8},
    {"fp32", NumberFormat::fp32},
    {"mxfp7", NumberFormat::mxfp7},
    {"f16", NumberFormat::fp16},
    {"float16", NumberFormat::fp16},
    {"half", NumberFormat::fp16},
    {"bfloat16", NumberFormat::bf16},
    {"e4m3", NumberFormat::fp8},
    {"f32", NumberFormat::fp32},
    {"float32", NumberFormat::fp32},
}};

[[noreturn]] void refuse_block_format() {
    refuse("mxfp7 elements exist only in blocks with a shared scale; use fp16, bf16, fp8 or fp32");
}

/// Magnitudes of a format narrower than float in both fields, as if it had no largest value.
template <unsigned FractionBits, unsigned Bias>
struct SmallFloat {
    static constexpr unsigned dropped = 23 - FractionBits;
    static constexpr std::uint32_t rebias = (127 - Bias) << 23U;
    /// A float whose last place is worth the format's smallest subnormal.
    static constexpr std::uint32_t subnormal_grid = rebias + ((dropped + 1) << 23U);

    static std::uint32_t widen(std::uint32_t magnitude) {
        if (magnitude >> FractionBits != 0) return (magnitude << dropped) + rebias;
        return std::bit_cast<std::uint32_t>(std::bit_cast<float>(subnormal_grid + magnitude) -
                                            std::bit_cast<float>(subnormal_grid));
    }

    static std::uint32_t narrow(std::uint32_t magnitude) {
        if (magnitude < rebias + (1U << 23U)) {
            const float sum =
                std::bit_cast<float>(magnitude) + std::bit_cast<float>(subnormal_grid);
            return std::bit_cast<std::uint32_t>(sum) - subnormal_grid;
        }
        const std::uint32_t odd = (magnitude >> dropped) & 1U;
        return (magnitude - rebias + (1U << (dropped - 1)) - 1 + odd) >> dropped;
    }
};
using Half = SmallFloat<10, 15>;
using E4m3 = SmallFloat<3, 7>;

template <typename Bits, float (*Widen)(Bits)>
void widen_each(const std::uint8_t* bytes, float* values, Count first, Count count) {
    for (Count i = first; i < count; ++i) {
        Bits bits = 0;
        std::memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
        values[i] = Widen(bits);
    }
}

template <typename Bits, Bits (*Narrow)(float)>
void narrow_each(const float* values, std::uint8_t* bytes, Count first, Count count) {
    for (Count i = first; i < count; ++i) {
        const Bits bits = Narrow(values[i]);
        std::memcpy(bytes + i * sizeof bits, &bits, sizeof bits);
    }
}

#if TPUSIM_HAS_AVX2
/// Converts whole groups of eight 16-bit elements, and returns how many elements that was.
TPUSIM_AVX2 Count widen_by_eights(NumberFormat format, const std::uint8_t* bytes, float* values,
                                  Count count) {
    Count i = 0;
    for (; i + 8 <= count; i += 8) {
        const __m128i bits = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + 2 * i));
        _mm256_storeu_ps(values + i, format == NumberFormat::fp16
                                         ? _mm256_cvtph_ps(bits)
                                         : _mm256_castsi256_ps(
                                               _mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16)));
    }
    return i;
}

TPUSIM_AVX2 Count narrow_fp16_by_eights(const float* values, std::uint8_t* bytes, Count count) {
    Count i = 0;
    for (; i + 8 <= count; i += 8) {
        _mm_storeu_si128(reinterpret_cast<__m128i*>(bytes + 2 * i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(values + i), _MM_FROUND_TO_NEAREST_INT));
    }
    return i;
}
#endif

}  // namespace

std::string_view name(NumberFormat format) {
    return format_names.at(static_cast<std::size_t>(format)).first;
}

std::optional<NumberFormat> parse_number_format(std::string_view text) {
    const std::string wanted = lowercase(trim(text));
    for (const auto& [spelling, format] : format_names) {
        if (spelling == wanted) return format;
    }
    return std::nullopt;
}

float fp16_to_float(std::uint16_t bits) {
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t magnitude = bits & 0x7fffU;
    if (magnitude < fp16_infinity) return std::bit_cast<float>(sign | Half::widen(magnitude));
    const std::uint32_t special = magnitude == fp16_infinity ? float_infinity : float_quiet_nan;
    return std::bit_cast<float>(sign | special | magnitude << Half::dropped);
}

float bf16_to_float(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

float fp8_to_float(std::uint8_t bits) {
    const std::uint32_t sign = (bits & 0x80U) << 24U;
    const std::uint32_t magnitude = bits & 0x7fU;
    return std::bit_cast<float>(sign |
                                (magnitude == fp8_nan ? float_quiet_nan : E4m3::widen(magnitude)));
}

std::uint16_t float_to_fp16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t sign = (bits & float_sign) >> 16U;
    const std::uint32_t magnitude = bits & ~float_sign;
    if (magnitude > float_infinity) return sign | 0x7e00U | ((magnitude >> Half::dropped) & 0x3ffU);
    return sign | std::min(Half::narrow(magnitude), fp16_infinity);
}

std::uint16_t float_to_bf16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if ((bits & ~float_sign) > float_infinity) return (bits | float_quiet_nan) >> 16U;
    return (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
}

std::uint8_t float_to_fp8(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t sign = (bits & float_sign) >> 24U;
    const std::uint32_t magnitude = bits & ~float_sign;
    if (magnitude > float_infinity) return sign | fp8_nan;
    return sign | std::min(E4m3::narrow(magnitude), fp8_largest);
}

float decode_element(NumberFormat format, std::uint32_t bits) {
    switch (format) {
        case NumberFormat::fp16: return fp16_to_float(bits);
        case NumberFormat::bf16: return bf16_to_float(bits);
        case NumberFormat::fp8: return fp8_to_float(bits);
        case NumberFormat::fp32: return std::bit_cast<float>(bits);
        case NumberFormat::mxfp7: break;
    }
    refuse_block_format();
}

std::uint32_t encode_element(NumberFormat format, float value) {
    switch (format) {
        case NumberFormat::fp16: return float_to_fp16(value);
        case NumberFormat::bf16: return float_to_bf16(value);
        case NumberFormat::fp8: return float_to_fp8(value);
        case NumberFormat::fp32: return std::bit_cast<std::uint32_t>(value);
        case NumberFormat::mxfp7: break;
    }
    refuse_block_format();
}

std::uint32_t load_element_bits(NumberFormat format, const std::uint8_t* bytes) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, bytes, element_bytes(format).count());
    return bits;
}

void decode_elements(NumberFormat format, const std::uint8_t* bytes, float* values, Count count) {
    Count done = 0;
#if TPUSIM_HAS_AVX2
    if (element_bytes(format) == 2_B && simd_path() == SimdPath::avx2) {
        done = widen_by_eights(format, bytes, values, count);
    }
#endif
    switch (format) {
        case NumberFormat::fp16:
            return widen_each<std::uint16_t, fp16_to_float>(bytes, values, done, count);
        case NumberFormat::bf16:
            return widen_each<std::uint16_t, bf16_to_float>(bytes, values, done, count);
        case NumberFormat::fp8:
            return widen_each<std::uint8_t, fp8_to_float>(bytes, values, done, count);
        case NumberFormat::fp32:
            std::copy_n(bytes, count * sizeof(float), reinterpret_cast<std::uint8_t*>(values));
            return;
        case NumberFormat::mxfp7: refuse_block_format();
    }
}

void encode_elements(NumberFormat format, const float* values, std::uint8_t* bytes, Count count) {
    Count done = 0;
#if TPUSIM_HAS_AVX2
    if (format == NumberFormat::fp16 && simd_path() == SimdPath::avx2) {
        done = narrow_fp16_by_eights(values, bytes, count);
    }
#endif
    switch (format) {
        case NumberFormat::fp16:
            return narrow_each<std::uint16_t, float_to_fp16>(values, bytes, done, count);
        case NumberFormat::bf16:
            return narrow_each<std::uint16_t, float_to_bf16>(values, bytes, done, count);
        case NumberFormat::fp8:
            return narrow_each<std::uint8_t, float_to_fp8>(values, bytes, done, count);
        case NumberFormat::fp32:
            std::copy_n(reinterpret_cast<const std::uint8_t*>(values), count * sizeof(float),
                        bytes);
            return;
        case NumberFormat::mxfp7: refuse_block_format();
    }
}

Count ulp_distance(NumberFormat format, std::uint32_t bits_a, std::uint32_t bits_b) {
    const bool a_is_nan = std::isnan(decode_element(format, bits_a));
    const bool b_is_nan = std::isnan(decode_element(format, bits_b));
    if (a_is_nan || b_is_nan) return a_is_nan == b_is_nan ? 0 : nan_ulp_distance;
    const std::uint32_t sign = 1U << (8 * element_bytes(format).count() - 1);
    const auto rank = [sign](std::uint32_t bits) {
        const Count magnitude = bits & (sign - 1);
        return (bits & sign) != 0 ? -magnitude : magnitude;
    };
    return std::abs(rank(bits_a) - rank(bits_b));
}

}  // namespace tpusim
