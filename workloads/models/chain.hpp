#pragma once

#include "isa/io/yaml.hpp"
#include "workloads/graph/workload.hpp"

namespace tpusim {

/// A workload file (docs/workloads.md). `dims` bind its symbols, and win over its own values.
Workload read_chain(const Yaml& file, const std::string& name, const Dims& dims);

}  // namespace tpusim
