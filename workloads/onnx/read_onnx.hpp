#pragma once

#include "workloads/graph/workload.hpp"
#include "workloads/onnx/model.hpp"

namespace tpusim::onnx {

struct ReadOptions {
    Dims dims;
    Settings settings;
    /// The values of some of the graph's inputs, by name.
    std::map<std::string, Array> inputs;
    /// Whether the workload's tensors get the values that are known.
    bool with_values = false;
    /// A limit on the memory that constants take, in elements.
    Count most_evaluated = Count{1} << 29;
};

/// Whether a file that starts so is binary, as a model is, and no text.
bool looks_like_onnx(std::string_view start);

/// Refuses a model with unsupported operators, and lists them, unless option `unsupported` is
/// `skip`.
Workload read_onnx(const Model& model, const ReadOptions& options);

}  // namespace tpusim::onnx
