#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/number/mx_accumulator.hpp"
#include "isa/number/mx_float.hpp"
#include "isa/number/simd.hpp"

#if TPUSIM_HAS_AVX2
#include <immintrin.h>
#endif

namespace tpusim {
namespace {

/// Steps through a bank, wrapping around without a division.
class BankWalk {
public:
    BankWalk(const MxOperand& operand, Count step)
        : entries_(operand.bank.data()),
          size_(std::ssize(operand.bank)),
          at_(operand.first % size_),
          step_(step % size_) {}

    const Mx7Entry& operator*() const { return entries_[at_]; }
    void next_group() { advance(step_); }
    void next_block() { advance(1); }

private:
    void advance(Count by) {
        at_ += by;
        if (at_ >= size_) at_ -= size_;
    }

    const Mx7Entry* entries_;
    Count size_;
    Count at_;
    Count step_;
};

/// One A entry against every B group of its block, into one row of sub-tiles.
using RowKernel = void (*)(const Mx7Entry& a, BankWalk b, int anchor, std::span<MxSubTile> row);

using LaneElements = std::array<std::array<std::int16_t, mx7_block>, mx7_lanes>;

LaneElements lane_elements(const Mx7Entry& entry) {
    LaneElements lanes;
    for (int lane = 0; lane < mx7_lanes; ++lane) {
        std::array<std::uint8_t, mx7_block> codes;
        for (int k = 0; k < mx7_block; k += 4)
            std::copy_n(&entry.codes[Mx7Entry::place(lane, k)], 4, &codes[k]);
        for (int k = 0; k < mx7_block; ++k) lanes[lane][k] = codes[k] - Mx7Entry::code_bias;
    }
    return lanes;
}

void add_row_portable(const Mx7Entry& a, BankWalk b, int anchor, std::span<MxSubTile> row) {
    const LaneElements rows = lane_elements(a);
    for (MxSubTile& tile : row) {
        const LaneElements columns = lane_elements(*b);
        for (int i = 0; i < mx7_lanes; ++i) {
            for (int j = 0; j < mx7_lanes; ++j) {
                int dot = 0;
                for (int k = 0; k < mx7_block; ++k) dot += rows[i][k] * columns[j][k];
                const double product = static_cast<double>(a.scales[i] * (*b).scales[j]) * dot;
                float& sum = tile.values[i * mx7_lanes + j];
                sum = mx_float::add(sum, mx_float::round_product(product, mx_unit_anchor - anchor));
            }
        }
        b.next_group();
    }
}

#if TPUSIM_HAS_AVX2
/// Two rows of an A entry, each spread over the four columns that it meets.
struct RowPair {
    __m256i groups[mx7_block / 4];
    /// Takes the bias of B's codes out of the dot products.
    __m256i offset;
    __m256 scales;
};

TPUSIM_AVX2 inline __m256i load_group_twice(const Mx7Entry& entry, int group) {
    return _mm256_broadcastsi128_si256(
        _mm_load_si128(reinterpret_cast<const __m128i*>(&entry.codes[16 * group])));
}

TPUSIM_AVX2 inline void spread_rows(const Mx7Entry& a, int first, float gain, RowPair& pair) {
    const __m256i pick = _mm256_set_m128i(_mm_set1_epi32(first + 1), _mm_set1_epi32(first));
    const __m256i bias = _mm256_set1_epi8(Mx7Entry::code_bias);
    __m256i sums = _mm256_setzero_si256();
#pragma GCC unroll 8
    for (int group = 0; group < mx7_block / 4; ++group) {
        const __m256 codes =
            _mm256_permutevar_ps(_mm256_castsi256_ps(load_group_twice(a, group)), pick);
        pair.groups[group] = _mm256_sub_epi8(_mm256_castps_si256(codes), bias);
        sums =
            _mm256_add_epi16(sums, _mm256_maddubs_epi16(_mm256_set1_epi8(1), pair.groups[group]));
    }
    pair.offset = _mm256_madd_epi16(sums, _mm256_set1_epi16(-Mx7Entry::code_bias));
    const __m256 scales = _mm256_broadcast_ps(reinterpret_cast<const __m128*>(a.scales.data()));
    pair.scales = _mm256_mul_ps(_mm256_permutevar_ps(scales, pick), _mm256_set1_ps(gain));
}

TPUSIM_AVX2 inline __m256i dot_products(const RowPair& pair, const Mx7Entry& b) {
    __m256i dots = pair.offset;
#pragma GCC unroll 4
    for (int group = 0; group < mx7_block / 4; group += 2) {
        // Four products of a code and an element, 127 * 64 at most, just fit 16 bits.
        const __m256i fours = _mm256_add_epi16(
            _mm256_maddubs_epi16(load_group_twice(b, group), pair.groups[group]),
            _mm256_maddubs_epi16(load_group_twice(b, group + 1), pair.groups[group + 1]));
        dots = _mm256_add_epi32(dots, _mm256_madd_epi16(fours, _mm256_set1_epi16(1)));
    }
    return dots;
}

/// The power of two at or below each magnitude.
TPUSIM_AVX2 inline __m256 binades(__m256 values) {
    return _mm256_and_ps(values, _mm256_castsi256_ps(_mm256_set1_epi32(mx_float::exponent_mask)));
}

/// A product has up to 25 bits, so it is rounded once, inside a fused add to a number whose last
/// place is the accumulator's.
TPUSIM_AVX2 inline __m256 rounded_products(const RowPair& pair, const Mx7Entry& b) {
    const __m256 dots = _mm256_cvtepi32_ps(dot_products(pair, b));
    const __m256 scales = _mm256_mul_ps(
        pair.scales, _mm256_broadcast_ps(reinterpret_cast<const __m128*>(b.scales.data())));
    const __m256 grid = _mm256_mul_ps(binades(_mm256_mul_ps(dots, scales)),
                                      _mm256_set1_ps(1.5F * (1U << mx_float::spare_bits)));
    return _mm256_sub_ps(_mm256_fmadd_ps(dots, scales, grid), grid);
}

/// mx_float::add, for sums that stay in range.
TPUSIM_AVX2 inline __m256 add_in_range(__m256 a, __m256 b) {
    const __m256i a_bits = _mm256_castps_si256(a);
    const __m256i b_bits = _mm256_castps_si256(b);
    const __m256i gap = _mm256_srai_epi32(
        _mm256_sub_epi32(_mm256_castps_si256(binades(a)), _mm256_castps_si256(binades(b))), 23);
    // Only the smaller operand has bits to lose, and at a gap over 22 it rounds away uncut.
    const __m256i fraction = _mm256_set1_epi32(0x7fffff);
    const __m256i widest = _mm256_set1_epi32(mx_float::fraction_bits + mx_float::guard_bits);
    const __m256i a_lost =
        _mm256_and_si256(a_bits, _mm256_srlv_epi32(fraction, _mm256_add_epi32(widest, gap)));
    const __m256i b_lost =
        _mm256_and_si256(b_bits, _mm256_srlv_epi32(fraction, _mm256_sub_epi32(widest, gap)));
    const __m256i sum =
        _mm256_castps_si256(_mm256_add_ps(_mm256_castsi256_ps(_mm256_xor_si256(a_bits, a_lost)),
                                          _mm256_castsi256_ps(_mm256_xor_si256(b_bits, b_lost))));
    const __m256i odd = _mm256_and_si256(sum, _mm256_set1_epi32(mx_float::spare_mask + 1));
    const __m256i tie_stays = _mm256_cmpeq_epi32(
        _mm256_or_si256(_mm256_or_si256(a_lost, b_lost), odd), _mm256_setzero_si256());
    const __m256i raised = _mm256_add_epi32(
        _mm256_add_epi32(sum, _mm256_set1_epi32(mx_float::spare_mask / 2 + 1)), tie_stays);
    return _mm256_castsi256_ps(
        _mm256_andnot_si256(_mm256_set1_epi32(mx_float::spare_mask), raised));
}

TPUSIM_AVX2 void add_row_avx2(const Mx7Entry& a, BankWalk b, int anchor, std::span<MxSubTile> row) {
    const auto gain = std::bit_cast<float>((127 + mx_unit_anchor - anchor) << 23);
    RowPair upper;
    RowPair lower;
    spread_rows(a, 0, gain, upper);
    spread_rows(a, 2, gain, lower);
    for (MxSubTile& tile : row) {
        float* sums = tile.values.data();
        const __m256 upper_products = rounded_products(upper, *b);
        const __m256 lower_products = rounded_products(lower, *b);
        _mm256_store_ps(sums, add_in_range(_mm256_load_ps(sums), upper_products));
        _mm256_store_ps(sums + 8, add_in_range(_mm256_load_ps(sums + 8), lower_products));
        b.next_group();
    }
}

/// A product's exponent field is between 63 - anchor and 143 - anchor. From 17 to 110, it neither
/// wraps, nor cancels a sum into underflow, nor moves one into the top binade.
TPUSIM_AVX2 bool stays_in_range(int anchor, std::span<const MxSubTile> row) {
    __m256 peak = _mm256_setzero_ps();
    for (const MxSubTile& tile : row) {
        peak = _mm256_max_ps(peak, _mm256_max_ps(binades(_mm256_load_ps(&tile.values[0])),
                                                 binades(_mm256_load_ps(&tile.values[8]))));
    }
    const __m256 top = _mm256_set1_ps(std::bit_cast<float>(mx_float::top_binade));
    return 63 - anchor >= 17 && 143 - anchor <= 110 &&
           _mm256_movemask_ps(_mm256_cmp_ps(peak, top, _CMP_GE_OQ)) == 0;
}
#endif

RowKernel row_kernel([[maybe_unused]] int anchor, [[maybe_unused]] std::span<const MxSubTile> row) {
#if TPUSIM_HAS_AVX2
    if (simd_path() == SimdPath::avx2 && stays_in_range(anchor, row)) return add_row_avx2;
#endif
    return add_row_portable;
}

void check_sweep(const MxSweep& sweep, const MxOperand& a, const MxOperand& b, Count tiles) {
    if (std::min({sweep.gm, sweep.gn, sweep.nk}) < 1 || checked_mul(sweep.gm, sweep.gn) > tiles) {
        refuse(
            "a sweep of {} x {} sub-tiles and {} blocks needs counts of at least 1, and at most {} "
            "sub-tiles",
            sweep.gm, sweep.gn, sweep.nk, tiles);
    }
    if (a.bank.empty() || b.bank.empty() || a.first < 0 || b.first < 0) {
        refuse("a sweep needs L1 entries on both sides, at offsets of 0 or more");
    }
}

}  // namespace

// The RTL has K outermost. Sub-tiles are independent, so finishing them row by row gives the same
// bits and keeps the sums in cache.
void mx_sweep(const MxSweep& sweep, const MxOperand& a, const MxOperand& b,
              std::span<MxSubTile> tiles) {
    check_sweep(sweep, a, b, std::ssize(tiles));
    BankWalk a_walk(a, 1);
    const BankWalk b_start(b, sweep.nk);
    for (Count g = 0; g < sweep.gm; ++g) {
        const std::span<MxSubTile> row = tiles.subspan(g * sweep.gn, sweep.gn);
        if (!sweep.accumulate) std::ranges::fill(row, MxSubTile{});
        const RowKernel add_row = row_kernel(sweep.anchor, row);
        BankWalk b_walk = b_start;
        for (Count kb = 0; kb < sweep.nk; ++kb) {
            add_row(*a_walk, b_walk, sweep.anchor, row);
            a_walk.next_block();
            b_walk.next_block();
        }
    }
}

}  // namespace tpusim
