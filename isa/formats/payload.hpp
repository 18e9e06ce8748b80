#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "isa/program/instruction.hpp"

namespace tpusim {

/// The 256 bits of one KohakuTPU instruction.
class Payload {
public:
    /// Bits above the 256th are a flit's routing header, and are dropped.
    static Payload from_decimal(std::string_view digits);

    /// `width` bits, at most 63, from bit `top` down.
    [[nodiscard]] Count field(unsigned top, unsigned width) const;
    [[nodiscard]] bool bit(unsigned position) const { return field(position, 1) != 0; }

private:
    std::array<std::uint64_t, 4> limbs_{};
};

/// What a cluster makes of a payload.
Operation cluster_operation(const Payload& payload, Count l1_bank_entries);
/// What a vector core makes of a payload.
Operation vector_operation(const Payload& payload);

}  // namespace tpusim
