#include "sim/python/bindings/bindings.hpp"
#include "workloads/language/tile_kernel.hpp"

namespace tpusim::python {
namespace {

/// Its `at` statements name the user's own files.
const std::string kTracedSource = "<kernel>";

struct LoadedKernel {
    std::shared_ptr<const Kernel> kernel;
};

std::pair<Shape, nb::bytes> exact_array(const std::string& text, const Dims& dims,
                                        const PackedArrays& packed) {
    const GivenArray output =
        language::exact_output(text, kTracedSource, dims, unpacked_arrays(packed));
    return {output.shape, nb::bytes(output.values->data(), output.values->size() * sizeof(double))};
}

}  // namespace

void bind_language(nb::module_& module) {
    const nb::class_<LoadedKernel> kernel(module, "Kernel");
    module.def("parse_kernel", [](const std::string& text) {
        return LoadedKernel{language::kernel_from_text(text, kTracedSource)};
    });
    module.def("load_kernel",
               [](const std::string& path) { return LoadedKernel{language::load_kernel(path)}; });
    module.def("lone_workload",
               [](const LoadedKernel& loaded, const Dims& dims, const Settings& settings) {
                   return language::lone_workload(loaded.kernel, dims, settings);
               });
    module.def("replace_calls",
               [](Workload workload, const std::string& calls, const LoadedKernel& loaded) {
                   language::replace_calls(workload, calls, loaded.kernel);
                   return workload;
               });
    module.def("exact_output", exact_array);
}

}  // namespace tpusim::python
