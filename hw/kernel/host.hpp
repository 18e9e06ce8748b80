#pragma once

#include <optional>

#include "hw/memory/sparse_memory.hpp"
#include "hw/simulate.hpp"

namespace tpusim {

/// Does one untimed step of the host. An expectation adds to `check`.
void run_host_step(const HostStep& step, SparseMemory& memory, std::optional<ValueCheck>& check);

}  // namespace tpusim
