#pragma once

#include "workloads/onnx/model.hpp"

namespace tpusim::onnx {

/// The sizes and values of a graph's inputs, from what the user gave.
class Bindings {
public:
    /// Refuses a dim or an input that the graph does not have, and lists every symbol with no size.
    Bindings(const Subgraph& graph, Dims dims, const std::map<std::string, Array>& inputs);

    /// Nothing where it has no shape, or a symbol with no size.
    [[nodiscard]] std::optional<Shape> shape_of(const Declaration& tensor) const;
    /// Null where the user gave none.
    [[nodiscard]] const Array* given(const std::string& input) const;

private:
    void bind_to_given(const Declaration& input, const Array& array);
    [[nodiscard]] std::optional<Count> size_of(const std::string& symbol) const;

    Dims dims_;
    std::map<std::string, Array> given_;
};

}  // namespace tpusim::onnx
