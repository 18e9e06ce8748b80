#pragma once

#include <cstdint>

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// Makes the host write seeded inputs first, and expect every call's result at the end.
void embed_seeded_data(const Workload& workload, const Compilation& compilation, std::uint64_t seed,
                       Program& program);

}  // namespace tpusim
