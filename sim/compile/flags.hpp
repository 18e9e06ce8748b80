#pragma once

#include <string>
#include <vector>

#include "sim/cli/options.hpp"
#include "workloads/compile.hpp"
#include "workloads/models/given_values.hpp"

namespace tpusim {

/// The flags that the two functions below read.
std::vector<Option> compile_flags();
/// The kernel or the file that the one positional argument names, with --dim and --option bound.
Workload workload_from(const Arguments& arguments, const GivenArrays& arrays = {});
CompileOptions compile_options_from(const Arguments& arguments);

/// Each kernel with its dims and options.
std::string kernel_help();

}  // namespace tpusim
