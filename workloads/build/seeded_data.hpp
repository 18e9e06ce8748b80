#pragma once

#include <cstdint>

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// By the name of a tensor.
using NamedValues = std::map<std::string, Values>;

struct Seeding {
    std::uint64_t seed = 1;
    /// For one chip's share of a model: the values of the model on one chip. The share's inputs are
    /// cut from them, and its results are held to them wherever its plan says.
    const NamedValues* whole = nullptr;
    /// Where to leave the values, if they are wanted.
    NamedValues* kept = nullptr;
};

/// Makes the host write the inputs first, seeded where their values are not known, and check every
/// call's result. One that later calls read is then replaced by what was expected of it. In a
/// workload with a collective, each chip has seeded inputs of its own.
void embed_seeded_data(const Compilation& compilation, const Seeding& seeding, Program& program);

/// The same program with the host leaving every result alone, so that it computes from end to end.
Program without_checks(Program program);

}  // namespace tpusim
