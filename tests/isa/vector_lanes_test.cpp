#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "isa/base/random.hpp"
#include "isa/number/simd.hpp"
#include "isa/vector/e8m15.hpp"
#include "isa/vector/lanes.hpp"
#include "isa/vector/walk.hpp"

namespace tpusim::vec {
namespace {

constexpr float kInf = std::numeric_limits<float>::infinity();

float random_lane_value(Random& random, int octaves) {
    const double size =
        std::ldexp(1 + random.real(), static_cast<int>(random.between(-octaves, octaves)));
    return e8m15::round(static_cast<float>(random.chance(0.5) ? size : -size));
}

/// The error of an E8M15 result, in units of its last place.
double lane_ulps(float result, double exact) {
    return std::abs(result - exact) / std::ldexp(1.0, std::ilogb(exact) - 15);
}

Chunk filled(float value) {
    Chunk chunk;
    chunk.fill(value);
    return chunk;
}

TEST_CASE("e8m15: a multiply-add of near exponents is correctly rounded") {
    Random random(1);
    double worst = 0;
    for (int i = 0; i < 20000; ++i) {
        const float a = random_lane_value(random, 4);
        const float b = random_lane_value(random, 4);
        const float c = random_lane_value(random, 4);
        worst = std::max(worst, lane_ulps(e8m15::fma(a, b, c), static_cast<double>(a) * b + c));
    }
    CHECK(worst <= 0.5);
}

TEST_CASE("e8m15: ties, zeros and range follow the hardware") {
    // A sum's tie goes to even, but the same tie in a plain product goes up.
    CHECK(e8m15::fma(1, 1, 0x1p-16F) == 1);
    CHECK(e8m15::fma(1 + 0x1p-8F, 1 + 0x1p-8F, 0) == 1 + 0x1p-7F + 0x1p-15F);
    CHECK(e8m15::round(1 + 0x1p-16F) == 1);
    CHECK(e8m15::round(1 + 0x3p-16F) == 1 + 0x1p-14F);
    CHECK_FALSE(std::signbit(e8m15::fma(-1, 0, 0)));
    CHECK_FALSE(std::signbit(e8m15::fma(1, 1, -1)));
    CHECK(e8m15::fma(0x1p-63F, 0x1p-63F, 0) == 0x1p-126F);
    CHECK(e8m15::fma(0x1p-63F, 0x1p-64F, 0) == 0);
    CHECK(e8m15::fma(0x1p64F, -0x1p64F, 0) == -kInf);
    CHECK(std::isnan(e8m15::fma(kInf, 0, 1)));
    CHECK(std::isnan(e8m15::fma(kInf, 1, -kInf)));
}

TEST_CASE("e8m15: transcendentals are within a unit, and exact at powers of two") {
    Random random(2);
    double worst = 0;
    for (int i = 0; i < 20000; ++i) {
        const float x = random_lane_value(random, 5);
        const double size = std::abs(x);
        worst = std::max({worst, lane_ulps(e8m15::exp2(x), std::exp2(static_cast<double>(x))),
                          lane_ulps(e8m15::inv(x), 1.0 / x),
                          lane_ulps(e8m15::rsqrt(std::abs(x)), 1 / std::sqrt(size))});
        // Near 1 the logarithm's error is absolute.
        if (size < 0.5 || size > 2) {
            worst = std::max(worst, lane_ulps(e8m15::log2(std::abs(x)), std::log2(size)));
        }
    }
    CHECK(worst < 0.75);
    CHECK(e8m15::exp2(-3) == 0.125F);
    CHECK(e8m15::log2(1) == 0);
    CHECK(e8m15::inv(-4) == -0.25F);
    CHECK(e8m15::rsqrt(16) == 0.25F);
    CHECK(e8m15::exp2(-130) == 0);
    CHECK(e8m15::exp2(-kInf) == 0);
    CHECK(e8m15::exp2(128) == kInf);
    CHECK(e8m15::log2(0) == -kInf);
    CHECK(e8m15::inv(0) == kInf);
    CHECK(std::isnan(e8m15::rsqrt(-1)));
}

TEST_CASE("vector lanes: a sum pairs neighbours first") {
    // From the left, each small element would be lost against the large one.
    Chunk chunk = filled(1);
    chunk[0] = 0x1p16F;
    CHECK(reduce_chunks(LaneFormat::e8m15, Reduction::sum, {&chunk, 1}, {}) == 0x1p16F + 14);
    CHECK(reduce_chunks(LaneFormat::fp32, Reduction::sum, {&chunk, 1}, {}) == 0x1p16F + 15);
    const std::vector<Chunk> many(40, filled(3));
    CHECK(reduce_chunks(LaneFormat::fp32, Reduction::dot, many, many) == 40 * 16 * 9);
}

TEST_CASE("vector lanes: only E8M15 saturates an fp16 store") {
    const auto stored = [](LaneFormat lanes, float value) {
        const Chunk chunk = filled(value);
        std::array<std::uint8_t, 32> bytes{};
        narrow(lanes, NumberFormat::fp16, {&chunk, 1}, bytes.data());
        return load_element_bits(NumberFormat::fp16, bytes.data());
    };
    CHECK(stored(LaneFormat::e8m15, -1e6F) == 0xFBFF);
    CHECK(stored(LaneFormat::e8m15, kInf) == 0x7C00);
    CHECK(stored(LaneFormat::fp32, -1e6F) == 0xFC00);
}

TEST_CASE("vector lanes: fp32 gives the same bits on every processor path") {
    Random random(3);
    std::array<Chunk, 3> in{};
    for (Chunk& chunk : in) {
        for (float& value : chunk) value = static_cast<float>(random.real() * 4);
    }
    const SimdPath usual = simd_path();
    for (int op = 0; op <= static_cast<int>(Opcode::rsqrt); ++op) {
        const auto on = [&](SimdPath path) {
            use_simd_path(path);
            Chunk out;
            compute(LaneFormat::fp32, static_cast<Opcode>(op), {{{&in[0]}, {&in[1]}, {&in[2]}}},
                    {&out, 1});
            return out;
        };
        const Chunk portable = on(SimdPath::portable);
        CHECK(portable == on(usual));
    }
}

TEST_CASE("vector walk: it runs innermost first, and coalesces contiguous words") {
    Walk walk({100, {{{1, 2}, {0, 1}, {-10, 2}, {5, 2}}}});
    std::vector<Count> addresses{walk.address()};
    while (walk.step()) addresses.push_back(walk.address());
    CHECK(addresses == std::vector<Count>{100, 101, 90, 91, 105, 106, 95, 96});
    CHECK(walk.address() == 96);

    const Runs runs({0, {{{32, 4}, {7, 1}, {128, 2}, {4096, 3}}}});
    CHECK(runs.words == 8);
    CHECK(runs.starts.steps() == 3);
}

}  // namespace
}  // namespace tpusim::vec
