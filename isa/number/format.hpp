#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "isa/base/count.hpp"

namespace tpusim {

/// `fp8` is e4m3: it has no infinity and saturates at 448. `mxfp7` is a block format (mxfp7.hpp),
/// so the functions here that take or give single elements refuse it.
enum class NumberFormat : std::uint8_t { fp16, bf16, fp8, fp32, mxfp7 };

std::string_view name(NumberFormat format);
/// Also reads f16, float16, half, bfloat16, e4m3, f32 and float32, in any letter case.
std::optional<NumberFormat> parse_number_format(std::string_view text);

/// An mxfp7 element counts as one byte, its share of the block's scale included.
constexpr Bytes element_bytes(NumberFormat format) {
    if (format == NumberFormat::fp32) return 4_B;
    return format == NumberFormat::fp16 || format == NumberFormat::bf16 ? 2_B : 1_B;
}

// Narrowing rounds to nearest, ties to even, and keeps subnormals. A NaN becomes a quiet NaN.
float fp16_to_float(std::uint16_t bits);
float bf16_to_float(std::uint16_t bits);
float fp8_to_float(std::uint8_t bits);
std::uint16_t float_to_fp16(float value);
std::uint16_t float_to_bf16(float value);
std::uint8_t float_to_fp8(float value);

float decode_element(NumberFormat format, std::uint32_t bits);
std::uint32_t encode_element(NumberFormat format, float value);

/// The bits of the little-endian element at `bytes`.
std::uint32_t load_element_bits(NumberFormat format, const std::uint8_t* bytes);

/// `count` little-endian elements; `bytes` needs no alignment.
void decode_elements(NumberFormat format, const std::uint8_t* bytes, float* values, Count count);
void encode_elements(NumberFormat format, const float* values, std::uint8_t* bytes, Count count);

/// What ulp_distance gives between a NaN and a number: more than any two numbers are apart.
constexpr Count nan_ulp_distance = Count{1} << 32;

/// The steps between two representable values. The two zeros are 0 apart, as are two NaNs.
Count ulp_distance(NumberFormat format, std::uint32_t bits_a, std::uint32_t bits_b);

}  // namespace tpusim
