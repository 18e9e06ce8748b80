#include "isa/base/count.hpp"

#include <cmath>

#include "isa/base/error.hpp"

namespace tpusim {

void count_overflowed() { refuse("a count passes 2^63; use smaller sizes or fewer trips"); }

Count checked_round(double value) {
    constexpr double kLimit = 9.2e18;
    if (!(std::abs(value) < kLimit)) count_overflowed();
    return std::llround(value);
}

}  // namespace tpusim
