#pragma once

#include <doctest/doctest.h>

#include "isa/number/simd.hpp"

namespace tpusim::test {

/// Runs `check` on the portable path, then on AVX2 if the processor has it.
template <typename Check>
void on_each_simd_path(Check check) {
    const SimdPath before = simd_path();
    for (const SimdPath path : {SimdPath::portable, SimdPath::avx2}) {
        INFO("on the ", doctest::String(path == SimdPath::avx2 ? "AVX2" : "portable"), " path");
        if (use_simd_path(path)) check();
    }
    use_simd_path(before);
}

}  // namespace tpusim::test
