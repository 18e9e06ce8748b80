#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/number/float_gemm.hpp"
#include "isa/number/format.hpp"
#include "tests/isa/number_paths.hpp"

namespace tpusim::test {
namespace {

using enum NumberFormat;
constexpr float infinite = std::numeric_limits<float>::infinity();

std::vector<float> random_floats(Random& random, Count count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random.real() - 0.5);
    return values;
}

}  // namespace

TEST_CASE("number formats are read by any of their names") {
    for (const NumberFormat format : {fp16, bf16, fp8, fp32, mxfp7}) {
        CHECK(parse_number_format(name(format)) == format);
    }
    CHECK(parse_number_format("Half") == fp16);
    CHECK(parse_number_format("BFloat16") == bf16);
    CHECK(parse_number_format("E4M3") == fp8);
    CHECK_FALSE(parse_number_format("e5m2"));
    CHECK_FALSE(parse_number_format(""));
    CHECK_THROWS_AS(decode_element(mxfp7, 0), InputError);
}

TEST_CASE("number formats end where their definitions say") {
    CHECK(fp16_to_float(0x0001) == 0x1p-24F);
    CHECK(fp16_to_float(0xfbff) == -65504.0F);
    CHECK(fp16_to_float(0x7c00) == infinite);
    CHECK(float_to_fp16(65519.0F) == 0x7bff);
    CHECK(float_to_fp16(65520.0F) == 0x7c00);
    CHECK(float_to_fp16(-0.0F) == 0x8000);
    CHECK(bf16_to_float(0x3fc0) == 1.5F);
    CHECK(float_to_bf16(std::numeric_limits<float>::max()) == 0x7f80);
    CHECK(fp8_to_float(0x01) == 0x1p-9F);
    CHECK(fp8_to_float(0x7e) == 448.0F);
    CHECK(float_to_fp8(480.0F) == 0x7e);
    CHECK(float_to_fp8(-infinite) == 0xfe);
    for (const NumberFormat format : {fp16, bf16, fp8, fp32}) {
        const auto nan_in_lowest_bit = std::bit_cast<float>(0x7f800001U);
        CHECK(std::isnan(decode_element(format, encode_element(format, nan_in_lowest_bit))));
    }
}

TEST_CASE("numbers round to the nearer neighbour, and to the even one on a tie") {
    for (const auto& [format, largest] :
         {std::pair{fp16, 0x7bffU}, {bf16, 0x7f7fU}, {fp8, 0x7eU}}) {
        int wrong = 0;
        for (std::uint32_t bits = 0; bits < largest; ++bits) {
            const float low = decode_element(format, bits);
            const float tie = low + (decode_element(format, bits + 1) - low) / 2;
            wrong += encode_element(format, low) != bits;
            wrong += encode_element(format, std::nextafter(tie, 0.0F)) != bits;
            wrong += encode_element(format, tie) != bits + bits % 2;
            wrong += encode_element(format, std::nextafter(tie, infinite)) != bits + 1;
        }
        const std::string_view format_name = name(format);
        CHECK_MESSAGE(wrong == 0, format_name);
    }
}

TEST_CASE("numbers convert in bulk as they do one by one") {
    on_each_simd_path([] {
        constexpr Count count = 8003;
        Random random(1);
        std::vector<float> values(count);
        for (float& value : values)
            value = std::bit_cast<float>(static_cast<std::uint32_t>(random.bits()));
        for (const NumberFormat format : {fp16, bf16, fp8, fp32}) {
            const Count size = element_bytes(format).count();
            std::vector<std::uint8_t> bytes(1 + count * size);
            std::vector<float> back(count);
            encode_elements(format, values.data(), &bytes[1], count);
            decode_elements(format, &bytes[1], back.data(), count);
            int wrong = 0;
            for (Count i = 0; i < count; ++i) {
                const std::uint32_t bits = encode_element(format, values[i]);
                wrong += load_element_bits(format, &bytes[1 + i * size]) != bits;
                wrong += encode_element(fp32, back[i]) !=
                         encode_element(fp32, decode_element(format, bits));
            }
            CHECK_MESSAGE(wrong == 0, name(format));
        }
    });
}

TEST_CASE("the distance between numbers counts steps, through zero too") {
    CHECK(ulp_distance(fp16, 0x3bff, 0x3c01) == 2);
    CHECK(ulp_distance(fp16, 0x8000, 0x0000) == 0);
    CHECK(ulp_distance(fp8, 0x82, 0x01) == 3);
    CHECK(ulp_distance(bf16, 0x7fc0, 0xffc1) == 0);
    CHECK(ulp_distance(fp16, 0x7c00, 0x7c01) == nan_ulp_distance);
    CHECK(ulp_distance(fp32, 0x7f800000, 0xff800000) == 2 * Count{0x7f800000});
}

TEST_CASE("a float GEMM of any number of rows and columns adds in order of k, within its tile") {
    on_each_simd_path([] {
        Random random(2);
        for (int trial = 0; trial < 40; ++trial) {
            const FloatGemm gemm{random.between(0, 10), random.between(0, 35),
                                 trial < 36 ? random.between(0, 20) : random.between(256, 600),
                                 random.chance(0.5)};
            const Count in_stride = gemm.k + 1;
            const Count out_stride = gemm.n + 3;
            const std::vector<float> a = random_floats(random, gemm.m * in_stride);
            const std::vector<float> w = random_floats(random, gemm.n * in_stride);
            std::vector<float> c = random_floats(random, (gemm.m + 1) * out_stride);
            std::vector<float> expected = c;
            for (Count i = 0; i < gemm.m; ++i) {
                for (Count j = 0; j < gemm.n; ++j) {
                    float& sum = expected[i * out_stride + j];
                    if (!gemm.accumulate) sum = 0;
                    for (Count k = 0; k < gemm.k; ++k)
                        sum += a[i * in_stride + k] * w[j * in_stride + k];
                }
            }
            float_gemm(gemm, {a.data(), in_stride}, {w.data(), in_stride}, {c.data(), out_stride});
            CHECK(c == expected);
        }
    });
}

TEST_CASE("a float GEMM keeps infinities and gives one NaN for whatever is not a number") {
    on_each_simd_path([] {
        const std::vector<float> w{0.0F, -1.0F, std::bit_cast<float>(0xffc12345U)};
        std::vector<float> c(3);
        float_gemm({1, 3, 1}, {&infinite, 1}, {w.data(), 1}, {c.data(), 3});
        CHECK(std::bit_cast<std::uint32_t>(c[0]) == 0x7fc00000U);
        CHECK(c[1] == -infinite);
        CHECK(std::bit_cast<std::uint32_t>(c[2]) == 0x7fc00000U);
    });
}

}  // namespace tpusim::test
