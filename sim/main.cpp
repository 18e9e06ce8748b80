#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "sim/cli/driver.hpp"

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
namespace {

/// SystemC's library clears 3 MiB of heap as it loads, and those page faults are a fifth of a short
/// run. This runs before any library's constructor, and asks for the first heap in huge pages.
void start_heap_in_huge_pages(int /*argc*/, char** /*argv*/, char** /*environment*/) {
    constexpr std::uintptr_t kHugePage = 2U << 20U;
    constexpr int kFirstHeap = 2 * kHugePage;
    sbrk(static_cast<std::intptr_t>(-reinterpret_cast<std::uintptr_t>(sbrk(0)) % kHugePage));
    void* heap = sbrk(0);
    mallopt(M_MMAP_THRESHOLD, kFirstHeap);
    mallopt(M_TOP_PAD, kFirstHeap);
    void* volatile first = std::malloc(1);
    std::free(first);
    madvise(heap, kFirstHeap, MADV_HUGEPAGE);
}

[[gnu::section(".preinit_array"), gnu::used]] const auto kBeforeLibraries =
    &start_heap_in_huge_pages;

}  // namespace
#endif

int main(int argc, char** argv) {
    return static_cast<int>(tpusim::run_command_line({argv + 1, argv + argc}));
}
