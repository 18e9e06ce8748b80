#pragma once

#include <cstdint>

#include "isa/base/count.hpp"

namespace tpusim {

/// A well-mixed hash of 64 bits (the SplitMix64 finaliser).
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
    return bits ^ (bits >> 31U);
}

/// Seeded numbers that are the same with every standard library, unlike <random>'s distributions.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(mix_bits(seed)) {}

    std::uint64_t bits() { return mix_bits(state_ += 0x9e3779b97f4a7c15ULL); }
    /// Uniform in [0, 1).
    double real() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
    /// Uniform in [low, high].
    Count between(Count low, Count high) {
        return low + static_cast<Count>(bits() % static_cast<std::uint64_t>(high - low + 1));
    }
    bool chance(double probability) { return real() < probability; }

private:
    std::uint64_t state_;
};

}  // namespace tpusim
