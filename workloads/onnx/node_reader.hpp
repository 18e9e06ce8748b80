#pragma once

#include <stdexcept>

#include "workloads/onnx/graph.hpp"

namespace tpusim::onnx {

/// A use of an operator that is valid, but not supported. The text says which, as "with a negative
/// step"; it is empty for the whole operator.
class UnsupportedUse : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One node, as the function that translates its operator sees it.
class NodeReader {
public:
    NodeReader(Graph& into, const Node& node, Count version,
               std::vector<std::optional<OpId>> inputs)
        : graph(into), opset(version), node_(node), inputs_(std::move(inputs)) {}

    Graph& graph;
    const Count opset;
    /// Those that the translation leaves out may not be used.
    std::vector<OpId> outputs;
    /// Of its convolutions and matrix products.
    Count macs = 0;
    std::vector<std::string> notes;
    /// The tensors of its first input, and of its output, where those are sequences.
    std::vector<OpId> sequence;
    std::vector<OpId> output_sequence;

    [[nodiscard]] const std::string& type() const { return node_.type; }
    [[nodiscard]] std::size_t input_count() const { return inputs_.size(); }
    [[nodiscard]] std::size_t output_count() const { return node_.outputs.size(); }
    [[nodiscard]] bool has(std::size_t i) const { return i < inputs_.size() && inputs_[i]; }
    [[nodiscard]] OpId input(std::size_t i = 0) const;
    [[nodiscard]] const Shape& shape(std::size_t i = 0) const { return graph[input(i)].shape; }
    [[nodiscard]] Count rank(std::size_t i = 0) const { return std::ssize(shape(i)); }
    /// Refuses an input with fewer axes.
    void require_rank(Count least, std::size_t i = 0) const;
    /// Makes an operand of integers one of reals, less input `zero_point`, which may have a value
    /// for each index of `axis`.
    void subtract_zero_point(std::size_t i, std::size_t zero_point, Count axis);
    void give(OpId output) { outputs.push_back(output); }

    /// An input that the host must be able to work out.
    const Values& values(std::size_t i);
    /// The same for one that decides a shape, and so may rest on no assumed input.
    const Values& given_values(std::size_t i);
    double number(std::size_t i);
    Shape sizes(std::size_t i);

    [[nodiscard]] const Attribute* attribute(const std::string& name) const;
    [[nodiscard]] Count integer(const std::string& name, Count preset) const;
    [[nodiscard]] Count integer(const std::string& name) const;
    [[nodiscard]] double real(const std::string& name, double preset) const;
    [[nodiscard]] std::string text(const std::string& name, const std::string& preset) const;
    /// `count` numbers from `least` on, or as many of `preset`.
    [[nodiscard]] Shape per_axis(const std::string& name, Count count, Count preset,
                                 Count least) const;
    /// What older opsets give as an attribute, and newer ones as input `i`.
    std::optional<Shape> list(const std::string& name, std::size_t i);
    /// The attribute `axis`, counted from the start of the first input's axes.
    [[nodiscard]] Count axis(Count preset) const;

private:
    const Node& node_;
    std::vector<std::optional<OpId>> inputs_;
};

/// An axis from either end, as one from the start. Refuses one that is not there.
Count axis_within(Count axis, Count rank);
/// A size held as a real. Exporters write the largest integer for "to the end".
Count whole_number(double value);

/// A matrix that is true on a diagonal and to one side of it. The main diagonal is 0.
OpId triangle(Graph& graph, Count rows, Count columns, double diagonal, bool upper);

using Translation = std::function<void(NodeReader&)>;
/// By operator.
using Translations = std::map<std::string, Translation>;

void add_elementwise_operators(Translations& table);
void add_layout_operators(Translations& table);
void add_constant_operators(Translations& table);
void add_image_operators(Translations& table);
void add_product_operators(Translations& table);
void add_norm_operators(Translations& table);
void add_sequence_operators(Translations& table);

}  // namespace tpusim::onnx
