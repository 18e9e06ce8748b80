#pragma once

#include <algorithm>
#include <limits>

#include "isa/base/count.hpp"

namespace tpusim::mapping {

/// A positive decimal, held in billionths. Dividing in floating point would now and then round a
/// whole quotient up to the next count.
class Rate {
public:
    explicit Rate(double value)
        : billionths_(std::max<Wide>(1, static_cast<Wide>(std::min(value, 1e18) * 1e9L + 0.5L))) {}

    [[nodiscard]] Count divide_down(Count amount) const {
        return narrow(amount * kBillion / billionths_);
    }
    [[nodiscard]] Count divide_up(Count amount) const {
        return narrow((amount * kBillion + billionths_ - 1) / billionths_);
    }
    [[nodiscard]] Count multiply_up(Count amount) const {
        Wide product = 0;
        if (__builtin_mul_overflow(Wide{amount}, billionths_, &product)) count_overflowed();
        return narrow((product - 1) / kBillion + 1);
    }

private:
    using Wide = __int128;
    static constexpr Wide kBillion = 1'000'000'000;

    static Count narrow(Wide value) {
        if (value > std::numeric_limits<Count>::max()) count_overflowed();
        return static_cast<Count>(value);
    }

    Wide billionths_;
};

}  // namespace tpusim::mapping
