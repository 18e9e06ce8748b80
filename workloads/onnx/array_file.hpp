#pragma once

#include <string>

#include "workloads/onnx/model.hpp"

namespace tpusim::onnx {

/// NumPy's .npy, or a TensorProto. The content decides which.
Array parse_array(std::string_view bytes);
Array read_array(const std::string& path);

/// A .npy file of float32.
std::string npy_bytes(const Shape& shape, const Values& values);

}  // namespace tpusim::onnx
