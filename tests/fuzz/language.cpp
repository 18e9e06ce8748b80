#include "tests/fuzz/targets.hpp"
#include "workloads/compile.hpp"
#include "workloads/language/tile_kernel.hpp"

namespace tpusim::fuzz {

void tile_kernel(std::string_view input) {
    std::shared_ptr<const Kernel> kernel;
    if (!accepts([&] { kernel = language::kernel_from_text(input, "input"); })) return;
    Dims dims;
    for (const DimDeclaration& dim : kernel->dims) {
        if (!dim.preset) dims[dim.name] = 40;
    }
    for (const Machine& machine : machines()) {
        accepts([&] {
            const Compiled compiled = compile(language::lone_workload(kernel, dims), machine);
            demand(compiled.program.stages.size() == 1, "a kernel is one stage");
        });
    }
}

}  // namespace tpusim::fuzz
