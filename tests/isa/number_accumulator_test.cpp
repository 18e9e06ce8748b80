#include <bit>
#include <vector>

#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/number/mx_accumulator.hpp"
#include "tests/isa/number_paths.hpp"

namespace tpusim::test {
namespace {

constexpr int unit_scale = mx7_scale_bias << 3;
constexpr float largest_sum = 0x1.fffcp64F;

/// Every lane starts with `count` copies of `element`.
Mx7Entry even_entry(int element, int count, int scale_field = unit_scale) {
    Mx7Entry entry;
    for (int lane = 0; lane < mx7_lanes; ++lane) {
        entry.set_scale_field(lane, scale_field);
        for (int k = 0; k < count; ++k) entry.set_element(lane, k, element);
    }
    return entry;
}

std::vector<Mx7Entry> random_bank(Random& random, Count lowest_field, Count highest_field) {
    std::vector<Mx7Entry> bank(7);
    for (Mx7Entry& entry : bank) {
        for (std::uint8_t& code : entry.codes) code = random.between(0, 127);
        for (int lane = 0; lane < mx7_lanes; ++lane)
            entry.set_scale_field(lane, random.between(lowest_field, highest_field));
    }
    return bank;
}

MxSubTile tile_of(float value) {
    MxSubTile tile;
    tile.values.fill(value);
    return tile;
}

float after_block(float start, const Mx7Entry& a, const Mx7Entry& b, int anchor = mx_unit_anchor) {
    MxSubTile tile = tile_of(start);
    mx_sweep({1, 1, 1, anchor, true}, {{&a, 1}}, {{&b, 1}}, {&tile, 1});
    CHECK(tile == tile_of(tile.values[0]));
    return tile.values[0];
}

float after_peer(float start, float sent) {
    std::array<std::uint8_t, mx_peer_bytes> words{};
    mx_pack_peer(tile_of(sent), words.data());
    MxSubTile tile = tile_of(start);
    mx_add_peer(words.data(), tile);
    CHECK(tile == tile_of(tile.values[0]));
    return tile.values[0];
}

std::uint16_t emitted(float value) {
    MxSubTile tile;
    tile.values[6] = value;
    std::array<std::uint8_t, mx_emit_bytes> word{};
    mx_emit(tile, word.data());
    return word[12] | word[13] << 8;
}

}  // namespace

TEST_CASE("a sweep numbers entries group by group, wraps in the bank and fills sub-tiles by rows") {
    on_each_simd_path([] {
        Random random(5);
        std::vector<Mx7Entry> a = random_bank(random, unit_scale, unit_scale);
        const std::vector<Mx7Entry> b = random_bank(random, unit_scale, unit_scale);
        // Elements of A from -2 to 1 keep every sum exact.
        for (Mx7Entry& entry : a) {
            for (std::uint8_t& code : entry.codes) code = Mx7Entry::code_bias - 2 + code % 4;
        }
        std::vector<MxSubTile> tiles(21, tile_of(9));
        std::vector<MxSubTile> expected(20);
        expected.push_back(tile_of(9));
        for (int t = 0; t < 20; ++t) {
            for (int i = 0; i < 16; ++i) {
                for (int k = 0; k < 3 * mx7_block; ++k) {
                    expected[t].values[i] += a[(5 + t / 10 * 3 + k / 32) % 7].value(i / 4, k % 32) *
                                             b[(1 + t % 10 * 3 + k / 32) % 7].value(i % 4, k % 32);
                }
            }
        }
        mx_sweep({2, 10, 3}, {a, 5}, {b, 1}, tiles);
        CHECK(tiles == expected);
        CHECK_THROWS_AS(mx_sweep({2, 11, 3}, {a}, {b}, tiles), InputError);
        CHECK_THROWS_AS(mx_sweep({1, 1, 1}, {a}, {}, tiles), InputError);
    });
}

TEST_CASE("a block's product is a number rounded once to 15 bits") {
    on_each_simd_path([] {
        CHECK(after_block(0, even_entry(-64, 32), even_entry(-64, 32)) == 131072);
        CHECK(after_block(0, even_entry(-64, 32), even_entry(63, 32)) == -129024);
        CHECK(after_block(0, even_entry(63, 9), even_entry(63, 9)) == 35720);    // From 35721.
        CHECK(after_block(0, even_entry(63, 11), even_entry(63, 11)) == 43660);  // From 43659.
        // 77,089 * 15 * 15 is 1 over a tie in 25 bits, which a rounding to float would make a tie.
        Mx7Entry a = even_entry(63, 19, unit_scale + 7);
        Mx7Entry b = a;
        for (int lane = 0; lane < mx7_lanes; ++lane) {
            a.set_element(lane, 19, 63);
            b.set_element(lane, 19, 26);
            a.set_element(lane, 20, 1);
            b.set_element(lane, 20, 40);
        }
        CHECK(after_block(0, a, b) == 16939 * 16);
    });
}

TEST_CASE("accumulated numbers round to even, unless bits were lost past the guard bits") {
    on_each_simd_path([] {
        const Mx7Entry one = even_entry(1, 1);
        CHECK(after_block(32768, one, one) == 32768);
        CHECK(after_block(32770, one, one) == 32772);
        CHECK(std::bit_cast<std::uint32_t>(after_block(-1, one, one)) == 0);
        // 1 + 1/1024 loses its last bit beside 32772: 32770.999 then rounds as a tie, and up.
        const Mx7Entry a = even_entry(-25, 1, unit_scale - 10 * 8);
        const Mx7Entry b = even_entry(41, 1);
        CHECK(after_block(32772, a, b) == 32772);
        CHECK(after_block(32770, a, b) == 32770);
        CHECK(after_block(-32768, a, b) == -32770);
    });
}

TEST_CASE("the anchor scales a product, whose exponent wraps, while a sum of numbers saturates") {
    on_each_simd_path([] {
        const Mx7Entry one = even_entry(1, 1);
        CHECK(after_block(0, one, one, mx_unit_anchor + 3) == 0.125F);
        CHECK(after_block(0, one, one, mx_unit_anchor + 62) == 0x1p-62F);
        CHECK(after_block(0, one, one, mx_unit_anchor + 63) == 0);
        CHECK(after_block(0, one, one, mx_unit_anchor + 64) == 0x1p64F);
        CHECK(after_block(0x1p64F, one, one) == largest_sum);
        CHECK(after_block(0x1p64F, one, Mx7Entry{}) == 0x1p64F);
    });
    CHECK(after_peer(-0x1p63F, -0x1p63F) == -largest_sum);
    CHECK(after_peer(0x1.8p-62F, -0x1p-62F) == 0);
}

TEST_CASE("a sub-tile's numbers reach a peer as 22 bits each, end to end") {
    MxSubTile tile;
    tile.values[1] = -0x1.0004p0F;  // Sign 1, exponent 63, fraction 1: 0x2fc001 from bit 22.
    std::array<std::uint8_t, mx_peer_bytes> words{};
    words.fill(0xff);
    mx_pack_peer(tile, words.data());
    CHECK(words == std::array<std::uint8_t, mx_peer_bytes>{0, 0, 0x40, 0x00, 0xf0, 0x0b});
    CHECK(after_peer(0, -largest_sum) == -largest_sum);
    CHECK(after_peer(2, 0x1.0008p0F) == 0x1.8004p1F);
}

TEST_CASE("emitted numbers round to even, saturate and have no subnormals") {
    CHECK(emitted(2049) == 0x6800);
    CHECK(emitted(2051) == 0x6802);
    CHECK(emitted(65520) == 0x7bff);
    CHECK(emitted(-largest_sum) == 0xfbff);
    CHECK(emitted(0x1.ffep-15F) == 0x0400);
    CHECK(emitted(-0x1.ffcp-15F) == 0x8000);
    CHECK(emitted(0) == 0);
}

TEST_CASE("a sweep gives the same numbers on every path") {
    Random random(6);
    for (int trial = 0; trial < 150; ++trial) {
        const Count lowest = random.between(0, 255);
        const Count highest = random.between(lowest, 255);
        const auto a = random_bank(random, lowest, highest);
        const auto b = random_bank(random, lowest, highest);
        const MxSweep sweep{random.between(1, 3), random.between(1, 20), random.between(1, 12),
                            static_cast<int>(random.between(31, 48)), true};
        std::vector<std::vector<MxSubTile>> results;
        on_each_simd_path([&] {
            mx_sweep(sweep, {a, 2}, {b, 3}, results.emplace_back(60, tile_of(-3)));
        });
        CHECK(results.front() == results.back());
    }
}

}  // namespace tpusim::test
