#pragma once

#include "isa/io/yaml.hpp"
#include "workloads/graph/workload.hpp"

namespace tpusim {

/// A workload file (docs/workloads.md). `dims` bind its symbols, and win over its own values.
/// The paths of its own kernels start at `folder`.
Workload read_chain(const Yaml& file, const std::string& name, const Dims& dims,
                    const std::string& folder = "");

}  // namespace tpusim
