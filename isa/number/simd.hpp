#pragma once

#include <cstdint>

#if defined(__x86_64__) && defined(__GNUC__)
#define TPUSIM_HAS_AVX2 1
/// Marks a function that may be called only while simd_path() is `avx2`.
#define TPUSIM_AVX2 __attribute__((target("avx2,fma,f16c")))
#else
#define TPUSIM_HAS_AVX2 0
#endif

namespace tpusim {

/// The code that does bulk arithmetic. Every path gives the same bits.
enum class SimdPath : std::uint8_t { portable, avx2 };

/// At first the fastest that the processor has, or `portable` if TPUSIM_SIMD=portable is set.
SimdPath simd_path();
/// Returns false, and changes nothing, if the processor lacks `path`.
bool use_simd_path(SimdPath path);

}  // namespace tpusim
