#pragma once

#include <compare>
#include <cstdint>

namespace tpusim {

using Count = std::int64_t;

/// Throws InputError: a program or machine so large that a 64-bit count would wrap.
[[noreturn]] void count_overflowed();

constexpr Count checked_add(Count a, Count b) {
    Count sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) count_overflowed();
    return sum;
}

constexpr Count checked_sub(Count a, Count b) {
    Count difference = 0;
    if (__builtin_sub_overflow(a, b, &difference)) count_overflowed();
    return difference;
}

constexpr Count checked_mul(Count a, Count b) {
    Count product = 0;
    if (__builtin_mul_overflow(a, b, &product)) count_overflowed();
    return product;
}

/// The nearest count to `value`; refuses one that does not fit.
Count checked_round(double value);

/// For a >= 0 and b > 0.
constexpr Count ceil_div(Count a, Count b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr Count round_up(Count a, Count step) { return checked_mul(ceil_div(a, step), step); }

/// A checked count that mixes only with its own kind.
template <typename Tag>
class Quantity {
public:
    constexpr Quantity() = default;
    constexpr explicit Quantity(Count value) : value_(value) {}

    [[nodiscard]] constexpr Count count() const { return value_; }
    [[nodiscard]] constexpr double real() const { return static_cast<double>(value_); }

    constexpr bool operator==(const Quantity&) const = default;
    constexpr bool operator<(Quantity other) const { return value_ < other.value_; }
    constexpr bool operator>(Quantity other) const { return value_ > other.value_; }
    constexpr bool operator<=(Quantity other) const { return value_ <= other.value_; }
    constexpr bool operator>=(Quantity other) const { return value_ >= other.value_; }

    constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
    constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
    friend constexpr Quantity operator+(Quantity a, Quantity b) {
        return Quantity(checked_add(a.value_, b.value_));
    }
    friend constexpr Quantity operator-(Quantity a, Quantity b) {
        return Quantity(checked_sub(a.value_, b.value_));
    }
    friend constexpr Quantity operator*(Quantity a, Count times) {
        return Quantity(checked_mul(a.value_, times));
    }

private:
    Count value_ = 0;
};

/// A duration, or a moment counted from the start of a run.
using Cycles = Quantity<struct CyclesTag>;
using Bytes = Quantity<struct BytesTag>;

constexpr Cycles operator""_cy(unsigned long long n) { return Cycles(static_cast<Count>(n)); }
constexpr Bytes operator""_B(unsigned long long n) { return Bytes(static_cast<Count>(n)); }

/// A cell of a layout picture: x runs east and y south from the top left.
struct Coord {
    int x = 0;
    int y = 0;
    constexpr bool operator==(const Coord&) const = default;
};

}  // namespace tpusim
