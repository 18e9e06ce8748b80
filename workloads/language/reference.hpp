#pragma once

#include "workloads/language/syntax.hpp"

namespace tpusim::language {

/// Runs the statements as they are written, in double precision. The kernel must have passed
/// bind_kernel() with these dims. It refuses an element of the output that is not written once.
Values interpret(const KernelText& text, const Dims& dims, const InputValues& inputs);

/// The same, with the error of a second run in which each step is off by the machine's rounding.
Reference reference_on(const Machine& machine, const KernelText& text, const Dims& dims,
                       const InputValues& inputs);

}  // namespace tpusim::language
