#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <cstdint>

#include "isa/machine/config.hpp"
#include "sim/cli/options.hpp"
#include "workloads/compile.hpp"
#include "workloads/models/given_values.hpp"

// The module tpusim._core. Only the package's own Python calls it; _core.pyi declares it.

namespace tpusim::python {

namespace nb = nanobind;

/// Other threads run during a call that is declared with this.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

struct LoadedMachine {
    LoadedMachine(Config written, std::map<std::string, std::string> changed);

    Config config;
    /// The keys that were set over its file's, with their texts.
    std::map<std::string, std::string> settings;
    Machine machine;
    /// No two in a process have the same, and none has 0.
    std::uint64_t serial;
};

struct LoadedProgram {
    /// Where it was read from a file, only `program` is filled in.
    Compiled compiled;
    /// These two are null where it was not compiled here.
    std::shared_ptr<const Workload> workload;
    std::shared_ptr<const LoadedMachine> target;
    CompileOptions options;
    /// The serial of the last machine that it was checked against.
    mutable std::atomic<std::uint64_t> checked_for = 0;

    /// Refuses a machine that cannot run it.
    [[nodiscard]] const Program& checked(const LoadedMachine& loaded) const;
};

/// By name: a shape, and the bytes of that many doubles.
using PackedArrays = std::map<std::string, std::pair<Shape, nb::bytes>>;
GivenArrays unpacked_arrays(const PackedArrays& packed);

/// Flags, parsed and refused as that command does.
Arguments arguments_of(const std::string& command, const std::vector<std::string>& words);

/// Names in users' files need not be UTF-8.
nb::str python_text(std::string_view text);

void bind_files(nb::module_& module);
void bind_machine(nb::module_& module);
void bind_program(nb::module_& module);
void bind_run(nb::module_& module);
void bind_mapping(nb::module_& module);
void bind_language(nb::module_& module);

}  // namespace tpusim::python
