#pragma once

#include "workloads/graph/kernel.hpp"

// One pass over memory that does an elementwise call, or all the calls that it fuses.

namespace tpusim {

/// Of a vector core's eight descriptors, three walk L1 and one the result.
constexpr std::size_t kMostElementInputs = 4;
/// A register each holds the result of all but the last.
constexpr std::size_t kMostElementCalls = 10;

/// Whether a pass can do this call among others.
bool is_elementwise(const Call& call);
void lower_element_call(Compilation& compilation, const Call& call);
Reference element_reference(const Call& call, const InputValues& inputs, const Machine& machine);

}  // namespace tpusim
