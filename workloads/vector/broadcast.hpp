#pragma once

#include "workloads/vector/lower.hpp"

namespace tpusim {

/// Does elementwise work of one sweep, whose inputs broadcast to the output's shape. Interlocked
/// cores read each input where it lies, and a small one only once for many elements.
void lower_broadcast(Compilation& compilation, VectorWork work);

}  // namespace tpusim
