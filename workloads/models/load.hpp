#pragma once

#include <string>

#include "workloads/models/given_values.hpp"

namespace tpusim {

/// What a model's own values are wanted for.
struct ModelData {
    /// Whether the program will carry data.
    bool embedded = false;
    /// The paths of files with the values of inputs, by the input's name.
    Settings inputs;
    /// The same for values that are in memory. Only an ONNX model reads these.
    GivenArrays arrays;
};

/// A kernel by its name, or else a workload file, an ONNX model, a Hugging Face config.json or a
/// SCALE-Sim topology. The content decides which, not the file's name.
Workload load_workload(const std::string& kernel_or_path, const Dims& dims,
                       const Settings& settings = {}, const ModelData& data = {});

}  // namespace tpusim
