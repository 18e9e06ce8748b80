#include <algorithm>
#include <cmath>
#include <vector>

#include "isa/base/random.hpp"
#include "isa/number/format.hpp"
#include "isa/number/mxfp7.hpp"
#include "tests/isa/number_paths.hpp"

namespace tpusim::test {
namespace {

using Packed = std::array<std::uint8_t, mx7_packed_bytes>;

/// The fp16 `halves` from the start of lane 0, and zeros after them.
Mx7Entry quantised(std::vector<std::uint16_t> halves) {
    halves.resize(mx7_source_bytes / 2);
    return mx7_quantise(reinterpret_cast<const std::uint8_t*>(halves.data()));
}

/// Both signs, and magnitudes from `peak` down through twelve binades.
std::vector<std::uint16_t> halves_under(Random& random, int peak) {
    std::vector<std::uint16_t> halves(mx7_source_bytes / 2);
    for (std::uint16_t& half : halves)
        half = (random.bits() & 0x8000U) | random.between(std::max(peak - 0x3000, 0), peak);
    return halves;
}

Packed packed(const Mx7Entry& entry, Mx7Side side) {
    Packed bytes{};
    mx7_pack(entry, side, bytes.data());
    return bytes;
}

}  // namespace

TEST_CASE("MXFP7 numbers round ties away from zero under the smallest scale that fits") {
    on_each_simd_path([] {
        const Mx7Entry unit = quantised(
            {float_to_fp16(-63), float_to_fp16(2.5F), float_to_fp16(-0.5F), float_to_fp16(0.499F)});
        CHECK(unit.scales[0] == 1.0F);
        CHECK(unit.element(0, 0) == -63);
        CHECK(unit.element(0, 1) == 3);
        CHECK(unit.element(0, 2) == -1);
        CHECK(unit.element(0, 3) == 0);
        CHECK(quantised({float_to_fp16(63.03125F)}).scales[0] == 1.125F);
        // The reciprocal of 1.625 is a little low, so exactly 3.5 steps round down.
        const Mx7Entry thirteenths = quantised({float_to_fp16(102), float_to_fp16(3.5F * 1.625F)});
        CHECK(thirteenths.scales[0] == 1.625F);
        CHECK(thirteenths.element(0, 1) == 3);
    });
}

TEST_CASE("MXFP7 numbers from zeros, subnormals, infinities and NaNs") {
    on_each_simd_path([] {
        CHECK(quantised({0x8000}).scales[0] == 1.0F);
        CHECK(quantised({0x8000}).element(0, 0) == 0);
        // 2^-16 wants a scale of 1.125 * 2^-22 and gets 1.125 * 2^-20.
        CHECK(quantised({0x0100}).scales[0] == 0x1.2p-20F);
        CHECK(quantised({0x0100}).element(0, 0) == 14);
        CHECK(quantised({0xfc00}).value(0, 0) == -57 * 1152.0F);
        CHECK(quantised({0x7fff}).value(0, 0) == 57 * 2304.0F);
    });
}

TEST_CASE("MXFP7 numbers are within half a step of their source, and use the top of the range") {
    Random random(3);
    for (int trial = 0; trial < 200; ++trial) {
        const auto halves = halves_under(random, static_cast<int>(random.between(0x1400, 0x7bff)));
        const Mx7Entry entry = quantised(halves);
        float worst = 0;
        int peak = 0;
        for (int k = 0; k < mx7_block; ++k) {
            worst = std::max(
                worst, std::abs(entry.value(2, k) - fp16_to_float(halves[2 * mx7_block + k])));
            peak = std::max(peak, std::abs(entry.element(2, k)));
        }
        CHECK(worst <= 0.52F * entry.scales[2]);
        CHECK(peak >= 56);
    }
}

TEST_CASE("MXFP7 numbers are packed from the top bit down, lane by lane for A and by k for B") {
    on_each_simd_path([] {
        Mx7Entry entry;
        CHECK(packed(entry, Mx7Side::a) == Packed{});
        entry.set_element(1, 8, -1);
        entry.set_scale_field(0, 0xa5);
        Packed a{};
        for (int word = 0; word < mx7_packed_words; ++word) a[word * mx7_word_bytes + 3] = 0xa5;
        Packed b = a;
        a[32 + 24] = 0xfe;  // Word 1, slot 8: bits 199 to 193.
        b[32 + 31] = 0x01;  // Word 1, slot 1: bits 248 to 242.
        b[32 + 30] = 0xfc;
        CHECK(packed(entry, Mx7Side::a) == a);
        CHECK(packed(entry, Mx7Side::b) == b);
        a[32 + 3] = 0;
        CHECK(mx7_unpack(a.data(), Mx7Side::a) == entry);
    });
}

TEST_CASE("MXFP7 numbers quantise and pack alike on every path, and unpack to themselves") {
    Random random(4);
    for (int peak = 0; peak <= 0x7fff; peak += peak < 64 ? 1 : 61) {
        const auto halves = halves_under(random, peak);
        const Mx7Side side = random.chance(0.5) ? Mx7Side::a : Mx7Side::b;
        std::vector<Packed> results;
        on_each_simd_path([&] {
            const Mx7Entry entry = quantised(halves);
            results.push_back(packed(entry, side));
            CHECK(mx7_unpack(results.back().data(), side) == entry);
        });
        CHECK(results.front() == results.back());
    }
}

}  // namespace tpusim::test
