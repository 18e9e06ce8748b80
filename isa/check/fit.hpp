#pragma once

#include <optional>
#include <string_view>

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// Every refusal of require_fit() holds these words, by which a sweep knows it.
constexpr std::string_view kDoesNotFit = "does not fit in gmem";

inline bool fits(const MemoryNeed& need, const Machine& machine) {
    return need.total() <= machine.gmem.size;
}

/// The fewest chips whose gmem adds up to the need of all the machine's chips.
Count chips_needed(const MemoryNeed& need, const Machine& machine);

/// Refuses a need that passes both the machine's gmem and the one that the program assumes.
void require_fit(const MemoryNeed& need, const Machine& machine);

/// The machine with `gmem.size` set to where a program's addresses end: as far as it assumes, but
/// short of the on-chip store. Nothing where that changes nothing.
std::optional<Machine> with_addressable_gmem(const Machine& machine, const MemoryNeed& need);

}  // namespace tpusim
