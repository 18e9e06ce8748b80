#pragma once

#include <string>

#include "workloads/graph/workload.hpp"

namespace tpusim {

/// A kernel by its name, or else a workload file, a Hugging Face config.json or a SCALE-Sim
/// topology. The content decides which, not the file's name.
Workload load_workload(const std::string& kernel_or_path, const Dims& dims,
                       const Settings& settings = {});

}  // namespace tpusim
