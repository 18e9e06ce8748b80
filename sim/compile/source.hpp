#pragma once

#include <string>

#include "isa/formats/load.hpp"
#include "sim/cli/options.hpp"
#include "workloads/compile.hpp"

namespace tpusim {

/// Whether a file is a prog.bin, a KohakuTPU program or assembly, and so no workload.
bool holds_program(std::string bytes);

/// Whether the one positional argument, which program_from() has read, is a kernel or a workload.
bool names_workload(const Arguments& arguments);
/// Refuses a compiled program, for a `flag` that compiles.
void require_workload(const Arguments& arguments, std::string_view flag);

/// compile(), with a line on a terminal while it works out the values of a program with data.
Compiled compile_showing_progress(const Workload& workload, const Machine& machine,
                                  const CompileOptions& options);

/// The flags of `compile` that program_from() reads.
std::vector<Option> source_flags();
/// The program that the one positional argument names, or the kernel or the workload compiled.
Compiled program_from(const Arguments& arguments, const Machine& machine, HostData data);

}  // namespace tpusim
