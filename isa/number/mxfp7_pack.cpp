// Word w of a packed entry holds k = 8w to 8w + 7 of every lane. Read as a little-endian number,
// it is 32 slots of 7 bits from the top bit down, and then the four lanes' scale fields.

#include <cstring>

#include "isa/number/mxfp7.hpp"
#include "isa/number/simd.hpp"

#if TPUSIM_HAS_AVX2
#include <immintrin.h>
#endif

namespace tpusim {
namespace {

constexpr int slots_per_word = 32;

/// Where a slot's code lies among the 32 that its word holds. A goes lane by lane, B by k.
constexpr int slot_place(Mx7Side side, int slot) {
    return side == Mx7Side::a ? Mx7Entry::place(slot / 8, slot % 8)
                              : Mx7Entry::place(slot % 4, slot / 4);
}

/// The byte of a word at which to read 64 bits whose top 56 are slots `first` to `first + 7`.
constexpr int slot_group_byte(int first) { return 24 - first / 8 * 7; }

/// A code and the 7-bit two's complement of its element differ in this bit.
constexpr unsigned code_flip = Mx7Entry::code_bias;

void pack_slots_portable(const Mx7Entry& entry, Mx7Side side, std::uint8_t* packed) {
    for (int first = 0; first < mx7_packed_words * slots_per_word; first += 8) {
        const int word = first / slots_per_word * mx7_word_bytes;
        const int slot = first % slots_per_word;
        std::uint64_t group = 0;
        for (int i = 0; i < 8; ++i) {
            group = group << 7U | (entry.codes[word + slot_place(side, slot + i)] ^ code_flip);
        }
        std::memcpy(packed + word + slot_group_byte(slot) + 1, &group, 7);
    }
}

void unpack_slots_portable(const std::uint8_t* packed, Mx7Side side, Mx7Entry& entry) {
    for (int first = 0; first < mx7_packed_words * slots_per_word; first += 8) {
        const int word = first / slots_per_word * mx7_word_bytes;
        const int slot = first % slots_per_word;
        std::uint64_t group = 0;
        std::memcpy(&group, packed + word + slot_group_byte(slot), sizeof group);
        for (int i = 0; i < 8; ++i, group <<= 7U) {
            entry.codes[word + slot_place(side, slot + i)] = (group >> 57U) ^ code_flip;
        }
    }
}

#if TPUSIM_HAS_AVX2
// Slots 0 to 15 are the top 14 of the 16 bytes from here, and slots 16 to 31 likewise.
constexpr int early_slots_byte = 16;
constexpr int late_slots_byte = 2;

TPUSIM_AVX2 inline __m256i shuffle_each_half(__m256i bytes, __m128i order) {
    return _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order));
}

TPUSIM_AVX2 inline __m256i transpose_fours(__m256i bytes) {
    return shuffle_each_half(bytes,
                             _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
}

TPUSIM_AVX2 void pack_slots_avx2(const Mx7Entry& entry, Mx7Side side, std::uint8_t* packed) {
#pragma GCC unroll 4
    for (int word = 0; word < mx7_packed_bytes; word += mx7_word_bytes) {
        const __m256i elements = _mm256_xor_si256(
            _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&entry.codes[word])),
            _mm256_set1_epi8(code_flip));
        const __m256i slots =
            side == Mx7Side::a
                ? _mm256_permutevar8x32_epi32(elements, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
                : transpose_fours(elements);
        const __m256i twos = _mm256_maddubs_epi16(_mm256_set1_epi16(0x0180), slots);
        const __m256i fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(0x00014000));
        const __m256i eights =
            _mm256_or_si256(_mm256_slli_epi64(fours, 28), _mm256_srli_epi64(fours, 32));
        const __m256i bytes = shuffle_each_half(
            eights, _mm_setr_epi8(-1, -1, 8, 9, 10, 11, 12, 13, 14, 0, 1, 2, 3, 4, 5, 6));
        // Each store spoils two bytes below its slots, which the next store or the scales mend.
        _mm_storeu_si128(reinterpret_cast<__m128i*>(packed + word + early_slots_byte),
                         _mm256_castsi256_si128(bytes));
        _mm_storeu_si128(reinterpret_cast<__m128i*>(packed + word + late_slots_byte),
                         _mm256_extracti128_si256(bytes, 1));
    }
}

/// The eight slots that end at byte `top` of each half, one to a 16-bit lane.
TPUSIM_AVX2 inline __m256i spread_eight_slots(__m256i bytes, char top) {
    const __m128i below_top = _mm_setr_epi8(1, 0, 1, 0, 2, 1, 3, 2, 4, 3, 5, 4, 6, 5, 7, 6);
    const __m256i pairs = shuffle_each_half(bytes, _mm_sub_epi8(_mm_set1_epi8(top), below_top));
    const __m256i to_top = _mm256_broadcastsi128_si256(_mm_setr_epi16(1, 128, 64, 32, 16, 8, 4, 2));
    return _mm256_srli_epi16(_mm256_mullo_epi16(pairs, to_top), 9);
}

TPUSIM_AVX2 void unpack_slots_avx2(const std::uint8_t* packed, Mx7Side side, Mx7Entry& entry) {
#pragma GCC unroll 4
    for (int word = 0; word < mx7_packed_bytes; word += mx7_word_bytes) {
        const __m256i bytes =
            _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(packed + word + late_slots_byte),
                                reinterpret_cast<const __m128i*>(packed + word + early_slots_byte));
        const __m256i slots =
            _mm256_packus_epi16(spread_eight_slots(bytes, 15), spread_eight_slots(bytes, 8));
        const __m256i elements =
            side == Mx7Side::a
                ? _mm256_permutevar8x32_epi32(slots, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7))
                : transpose_fours(slots);
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(&entry.codes[word]),
                            _mm256_xor_si256(elements, _mm256_set1_epi8(code_flip)));
    }
}
#endif

void pack_slots(const Mx7Entry& entry, Mx7Side side, std::uint8_t* packed) {
#if TPUSIM_HAS_AVX2
    if (simd_path() == SimdPath::avx2) return pack_slots_avx2(entry, side, packed);
#endif
    pack_slots_portable(entry, side, packed);
}

void unpack_slots(const std::uint8_t* packed, Mx7Side side, Mx7Entry& entry) {
#if TPUSIM_HAS_AVX2
    if (simd_path() == SimdPath::avx2) return unpack_slots_avx2(packed, side, entry);
#endif
    unpack_slots_portable(packed, side, entry);
}

}  // namespace

void mx7_pack(const Mx7Entry& entry, Mx7Side side, std::uint8_t* packed) {
    pack_slots(entry, side, packed);
    std::uint32_t fields = 0;
#pragma GCC unroll 4
    for (int lane = 0; lane < mx7_lanes; ++lane) fields = fields << 8U | entry.scale_field(lane);
#pragma GCC unroll 4
    for (int word = 0; word < mx7_packed_bytes; word += mx7_word_bytes) {
        std::memcpy(packed + word, &fields, sizeof fields);
    }
}

Mx7Entry mx7_unpack(const std::uint8_t* packed, Mx7Side side) {
    Mx7Entry entry;
    unpack_slots(packed, side, entry);
#pragma GCC unroll 4
    for (int lane = 0; lane < mx7_lanes; ++lane)
        entry.set_scale_field(lane, packed[mx7_lanes - 1 - lane]);
    return entry;
}

}  // namespace tpusim
