#pragma once

#include <memory>

#include "workloads/models/given_values.hpp"

// A user's kernel in the tile language (docs/language.md), as one that workloads can call.

namespace tpusim::language {

/// Its Kernel::name ends in this, so that it is never taken for a built-in one.
constexpr std::string_view kKernelSuffix = ".tile";

/// `source` names the text in messages.
std::shared_ptr<const Kernel> kernel_from_text(std::string_view text, const std::string& source);
std::shared_ptr<const Kernel> load_kernel(const std::string& path);

/// One call of it, on inputs that the host supplies.
Workload lone_workload(const std::shared_ptr<const Kernel>& kernel, const Dims& dims,
                       const Settings& settings = {});

/// Puts the kernel in the place of each call that `what` names, by its operator, its own name or
/// its kernel's. "A+B" names the calls from an A to the next B.
void replace_calls(Workload& workload, const std::string& what,
                   const std::shared_ptr<const Kernel>& kernel);

/// A kernel's output in double precision, for no machine in particular. Every input must be given.
GivenArray exact_output(std::string_view text, const std::string& source, const Dims& dims,
                        const GivenArrays& arrays);

}  // namespace tpusim::language
