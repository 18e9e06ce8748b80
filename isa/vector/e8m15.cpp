#include "isa/vector/e8m15.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace tpusim::vec::e8m15 {
namespace {

constexpr float kInfinite = std::numeric_limits<float>::infinity();
constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();
constexpr int kBias = 127;

/// A finite value is `significand * 2^(exponent - 15)`.
struct Parts {
    explicit Parts(float value)
        : negative(std::signbit(value)),
          exponent(static_cast<int>(std::bit_cast<std::uint32_t>(value) >> 23 & 0xFF) - kBias),
          significand((std::bit_cast<std::uint32_t>(value) >> 8 & 0x7FFF) | 0x8000) {}

    [[nodiscard]] bool zero() const { return exponent == -kBias; }
    [[nodiscard]] bool special() const { return exponent > kBias; }

    bool negative;
    int exponent;
    std::int64_t significand;
};

/// Rounds `magnitude * 2^scale`. `inexact` says that lower bits were lost.
float pack(bool negative, std::int64_t magnitude, int scale, bool inexact = false) {
    if (magnitude == 0) return 0;
    const int zeros = std::countl_zero(static_cast<std::uint64_t>(magnitude));
    const std::uint64_t top = static_cast<std::uint64_t>(magnitude) << zeros;
    const std::uint64_t kept = top >> 48;
    const bool up = (top << 16 | (inexact ? 1 : kept & 1)) > std::uint64_t{1} << 63;
    // The leading one of `kept`, and any carry out of it, add to the exponent field.
    const std::int64_t bits = std::int64_t{scale + 63 - zeros + kBias - 1} * 0x8000 +
                              static_cast<std::int64_t>(kept) + (up ? 1 : 0);
    const std::int64_t limited = bits < 0x8000 ? 0 : std::min<std::int64_t>(bits, 0x7F8000);
    return std::bit_cast<float>(static_cast<std::uint32_t>(limited) << 8 |
                                (negative ? 0x80000000U : 0));
}

float flushed(float value) { return Parts(value).zero() ? std::copysign(0.0F, value) : value; }

/// Approximates a function on [0, 1) from a 17-bit argument, to 20 fraction bits.
class Piecewise {
public:
    explicit Piecewise(double (*function)(double)) {
        // The parabola through a segment's three Chebyshev nodes, first about its middle.
        const double reach = std::sqrt(3.0) / 4;
        for (std::size_t i = 0; i < segments_.size(); ++i) {
            const auto at = [&](double u) { return function((static_cast<double>(i) + u) / 32); };
            const double low = at(0.5 - reach);
            const double middle = at(0.5);
            const double high = at(0.5 + reach);
            const double slope = (high - low) / (2 * reach);
            const double curve = (high + low - 2 * middle) / (2 * reach * reach);
            segments_[i] = {std::llround((middle - slope / 2 + curve / 4) * 0x1p20),
                            std::llround((slope - curve) * 0x1p24), std::llround(curve * 0x1p28)};
        }
    }

    [[nodiscard]] std::int64_t operator()(std::int64_t argument) const {
        const Segment& segment = segments_[static_cast<std::size_t>(argument >> 12)];
        const std::int64_t u = argument & 0xFFF;
        const auto times_u = [u](std::int64_t factor) { return (factor * u + 0x8000) >> 16; };
        return segment.constant + times_u(segment.linear + times_u(segment.square));
    }

private:
    struct Segment {
        std::int64_t constant;
        std::int64_t linear;
        std::int64_t square;
    };
    std::array<Segment, 32> segments_{};
};

constexpr std::int64_t kFixedOne = 1 << 20;

std::int64_t fraction_of(const Parts& x) { return (x.significand & 0x7FFF) << 2; }

}  // namespace

float round(float value) {
    if (std::isnan(value)) return kNotANumber;
    const auto bits = std::bit_cast<std::uint32_t>(flushed(value));
    return std::bit_cast<float>((bits + 0x7F + (bits >> 8 & 1)) & ~0xFFU);
}

float fma(float a, float b, float c) {
    const Parts x(a);
    const Parts y(b);
    const Parts z(c);
    if (x.special() || y.special() || z.special()) {
        const double sum = static_cast<double>(flushed(a)) * flushed(b) + c;
        return std::isnan(sum) ? kNotANumber : static_cast<float>(sum);
    }
    if (x.zero() || y.zero()) return flushed(c);

    // The addend slides down a window of 48 bits, whose lowest 32 hold the product.
    const int slide = z.zero() ? 48 : std::min(x.exponent + y.exponent - z.exponent + 17, 48);
    if (slide < 0) return c;
    const std::int64_t addend = z.significand << 32 >> slide;
    const bool inexact = addend << slide != z.significand << 32;
    const std::int64_t product = x.significand * y.significand;
    const std::int64_t sum =
        (x.negative != y.negative ? -product : product) + (z.negative ? -addend : addend);
    return pack(sum < 0, std::abs(sum), x.exponent + y.exponent - 30, inexact);
}

float exp2(float x) {
    static const Piecewise curve([](double f) { return std::exp2(f); });
    const Parts parts(x);
    if (std::isnan(x)) return kNotANumber;
    // The reduced argument has 8 whole bits. From 128 up the result is out of range anyway.
    if (parts.exponent >= 7) return parts.negative ? 0 : kInfinite;
    const std::int64_t halves = parts.significand << 10 >> std::min(7 - parts.exponent, 26);
    const std::int64_t fixed = (parts.negative ? -1 : 1) * ((halves + 1) >> 1);
    const std::int64_t fraction = fixed & 0x1FFFF;
    return pack(false, fraction == 0 ? kFixedOne : curve(fraction),
                static_cast<int>(fixed >> 17) - 20);
}

float log2(float x) {
    static const Piecewise curve([](double f) { return std::log2(1 + f); });
    const Parts parts(x);
    if (parts.zero()) return -kInfinite;
    if (parts.negative || std::isnan(x)) return kNotANumber;
    if (parts.special()) return kInfinite;
    const std::int64_t fraction = fraction_of(parts);
    const std::int64_t fixed = parts.exponent * kFixedOne + (fraction == 0 ? 0 : curve(fraction));
    return pack(fixed < 0, std::abs(fixed), -20);
}

float inv(float x) {
    static const Piecewise curve([](double f) { return 1 / (1 + f); });
    const Parts parts(x);
    if (std::isnan(x)) return kNotANumber;
    if (parts.zero() || parts.special()) return std::copysign(parts.zero() ? kInfinite : 0, x);
    const std::int64_t fraction = fraction_of(parts);
    return pack(parts.negative, fraction == 0 ? kFixedOne : curve(fraction), -parts.exponent - 20);
}

float rsqrt(float x) {
    static const Piecewise even([](double f) { return 1 / std::sqrt(1 + f); });
    static const Piecewise odd([](double f) { return 1 / std::sqrt(2 + 2 * f); });
    const Parts parts(x);
    if (parts.zero()) return kInfinite;
    if (parts.negative || std::isnan(x)) return kNotANumber;
    if (parts.special()) return 0;
    const std::int64_t fraction = fraction_of(parts);
    const int scale = -(parts.exponent >> 1) - 20;
    if (parts.exponent % 2 != 0) return pack(false, odd(fraction), scale);
    return pack(false, fraction == 0 ? kFixedOne : even(fraction), scale);
}

}  // namespace tpusim::vec::e8m15
