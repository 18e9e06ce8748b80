#include <nanobind/stl/filesystem.h>

#include "isa/io/file.hpp"
#include "isa/io/input_guard.hpp"
#include "sim/python/bindings/bindings.hpp"

namespace tpusim::python {
namespace {

using Files = std::vector<std::filesystem::path>;

/// What `work` returns, and the files that were read, `earlier` among them. It may replace none.
std::pair<nb::object, Files> guarded(const nb::callable& work, const Files& earlier) {
    const InputGuard guard;
    for (const std::filesystem::path& path : earlier) InputGuard::note_input(path);
    nb::object result = work();
    return {std::move(result), Files(guard.inputs().begin(), guard.inputs().end())};
}

}  // namespace

void bind_files(nb::module_& module) {
    module.def("guarded", guarded);
    module.def("write_file", [](const std::filesystem::path& path, const nb::bytes& bytes) {
        write_file(path, {bytes.c_str(), bytes.size()});
    });
    module.def("require_unread", [](const std::filesystem::path& path) {
        InputGuard::note_output(&path, path);
        InputGuard::forget_output(&path);
    });
}

}  // namespace tpusim::python
