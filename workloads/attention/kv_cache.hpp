#pragma once

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// Whether the machine can write a KV cache in fp8 and attend to it. If not, a note says that the
/// cache stays in 16 bits.
bool keeps_fp8_cache(Compilation& compilation);
/// Adds the stage in which a prefill's call copies its keys and values to the cache.
void write_kv_cache(Compilation& compilation, const Call& prefill);

}  // namespace tpusim
