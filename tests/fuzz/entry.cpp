#include <cstddef>
#include <cstdint>

#include "tests/fuzz/targets.hpp"

/// What libFuzzer calls. The build names one target for each executable.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    tpusim::fuzz::TPUSIM_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
    return 0;
}
