#pragma once

#include <bit>

#include "isa/base/random.hpp"

namespace tpusim {

/// For a power of two.
inline int log2_of(Bytes size) {
    return std::countr_zero(static_cast<std::uint64_t>(size.count()));
}

/// Spreads blocks over targets. Each run of as many blocks as there are targets covers them all,
/// from a start that is hashed so that no stride lands on one alone.
class Interleave {
public:
    Interleave(Bytes block, Count targets) : shift_(log2_of(block)), targets_(targets) {}

    struct Location {
        int target = 0;
        Count local_address = 0;
    };
    [[nodiscard]] Location locate(Count address) const {
        if (targets_ == 1) return {0, address};
        const Count block = address >> shift_;
        const Count run = block / targets_;
        const auto start = static_cast<Count>((mix_bits(run) >> 32U) * targets_ >> 32U);
        const Count target = block % targets_ + start;
        return {static_cast<int>(target < targets_ ? target : target - targets_),
                address + ((run - block) << shift_)};
    }

private:
    int shift_;
    Count targets_;
};

}  // namespace tpusim
