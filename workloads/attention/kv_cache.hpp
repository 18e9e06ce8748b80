#pragma once

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// Whether the machine can write a KV cache in fp8 and attend to it. If not, a note says that the
/// cache stays in 16 bits.
bool keeps_fp8_cache(Compilation& compilation);

}  // namespace tpusim
