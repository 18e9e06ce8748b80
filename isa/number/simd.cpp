#include "isa/number/simd.hpp"

#include <cstdlib>

#include "isa/base/text.hpp"

namespace tpusim {
namespace {

bool processor_has(SimdPath path) {
#if TPUSIM_HAS_AVX2
    // Every processor with AVX2 has F16C, which not every compiler can ask about.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return true;
#endif
    return path == SimdPath::portable;
}

SimdPath first_path() {
    const char* wish = std::getenv("TPUSIM_SIMD");
    if (wish != nullptr && lowercase(wish) == "portable") return SimdPath::portable;
    return processor_has(SimdPath::avx2) ? SimdPath::avx2 : SimdPath::portable;
}

SimdPath& chosen_path() {
    static SimdPath path = first_path();
    return path;
}

}  // namespace

SimdPath simd_path() { return chosen_path(); }

bool use_simd_path(SimdPath path) {
    if (!processor_has(path)) return false;
    chosen_path() = path;
    return true;
}

}  // namespace tpusim
