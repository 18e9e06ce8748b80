#pragma once

#include "workloads/graph/workload.hpp"

// One pass over memory that does an elementwise call, or all the calls that it fuses.

namespace tpusim {

/// Of a vector core's eight descriptors, three walk L1 and one the result.
constexpr std::size_t kMostElementInputs = 4;
/// A register each holds the result of all but the last, and one more spreads a column.
constexpr std::size_t kMostElementCalls = 9;

/// Such an input stands in the code, and is not read.
inline bool is_known_number(const LogicalTensor& tensor) {
    return tensor.values && tensor.values->size() == 1;
}
/// Whether a pass can do this call among others.
bool is_elementwise(const Call& call);
void lower_element_call(Compilation& compilation, const Call& call);
Reference element_reference(const Call& call, const InputValues& inputs, const Machine& machine);

}  // namespace tpusim
