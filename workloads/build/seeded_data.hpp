#pragma once

#include <cstdint>

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// Makes the host write the inputs first, seeded where their values are not known, and check every
/// call's result. One that later calls read is then replaced by what was expected of it.
void embed_seeded_data(const Workload& workload, const Compilation& compilation, std::uint64_t seed,
                       Program& program);

/// The same program with the host leaving every result alone, so that it computes from end to end.
Program without_checks(Program program);

}  // namespace tpusim
