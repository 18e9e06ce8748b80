#pragma once

#include "workloads/onnx/graph.hpp"

namespace tpusim::onnx {

/// The nodes that are not supported, by operator and manner of use.
class UnsupportedNodes {
public:
    void add(const std::string& type, const std::string& use, const std::string& node);
    [[nodiscard]] bool empty() const { return nodes_.empty(); }
    /// "LSTM (2 nodes, the first a), Pad in mode b (node c)".
    [[nodiscard]] std::string text() const;

private:
    std::map<std::string, std::vector<std::string>> nodes_;
};

/// A model at fixed sizes.
struct Imported {
    Graph graph;
    std::vector<std::pair<std::string, OpId>> outputs;
    /// What unsupported nodes read, which is still computed where they are skipped.
    std::vector<OpId> unread;
    /// Of the file's convolutions and matrix products.
    Count macs = 0;
    /// Each has been passed over, so that the rest could be read.
    UnsupportedNodes unsupported;
    std::vector<std::string> notes;

    [[nodiscard]] std::vector<OpId> roots() const;
};

/// `inputs` are by name, in any letter case. See Graph for `most_evaluated`.
Imported import_model(const Model& model, const Dims& dims,
                      const std::map<std::string, Array>& inputs, Count most_evaluated);

}  // namespace tpusim::onnx
