#pragma once

#include <cstddef>
#include <limits>

#include "isa/base/count.hpp"
#include "isa/base/error.hpp"

// What every program format holds to, so that a program read from one can be written in another.

namespace tpusim::schema {

/// The most indices that may be in scope at once, the wave included.
constexpr std::size_t kMostIndices = 32;

inline void limit_indices(std::size_t in_scope) {
    if (in_scope <= kMostIndices) return;
    refuse("loops and grid dimensions nest over {} deep, the limit; merge some", kMostIndices - 1);
}

/// Of stages, instructions, loops and the like, as they are written, whatever the trip counts.
inline void limit_statements(std::size_t count) {
    constexpr std::size_t kMostStatements = 2'000'000;
    if (count <= kMostStatements) return;
    refuse("it has over 2,000,000 statements, the limit; use loops, or split the program");
}

/// The least 64-bit number cannot be negated, so text has no spelling for it.
inline Count limit_number(Count value) {
    if (value == std::numeric_limits<Count>::min()) count_overflowed();
    return value;
}

}  // namespace tpusim::schema
