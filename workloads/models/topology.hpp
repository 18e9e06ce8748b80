#pragma once

#include "isa/io/csv.hpp"
#include "workloads/graph/workload.hpp"

namespace tpusim {

/// A SCALE-Sim topology, in its GEMM form or its convolution form. Each row is one call, on inputs
/// of its own. `dims` may bind `batch`.
Workload read_topology(const Csv& csv, const std::string& name, const Dims& dims);

}  // namespace tpusim
