#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "workloads/graph/shape.hpp"

// An ONNX file as plain records. Only decode.cpp knows protobuf.

namespace tpusim::onnx {

/// What a tensor holds. Integers of 8 bits are quantised data, and wider ones are sizes and
/// indices.
enum class Element : std::uint8_t { real, byte, integer, boolean, other };

/// For a TensorProto's data type.
Element element_of(Count data_type);

struct Array {
    Shape shape;
    Element element = Element::real;
    /// Empty where the file leaves the values out.
    std::function<Values()> load;
};

struct Subgraph;

struct Attribute {
    std::vector<Count> integers;
    Values reals;
    std::string text;
    std::optional<Array> array;
    std::shared_ptr<const Subgraph> graph;
    /// Within a function, the caller's attribute that it stands for.
    std::string reference;
};

struct Node {
    std::string name;
    std::string type;
    /// Empty for ONNX's own.
    std::string domain;
    /// An empty name leaves an optional one out.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::map<std::string, Attribute> attributes;
};

/// An axis of a declared shape: a size, or else a symbol, which may have no name.
struct DeclaredSize {
    std::optional<Count> size;
    std::string symbol;
};

struct Declaration {
    std::string name;
    Element element = Element::other;
    std::optional<std::vector<DeclaredSize>> shape;
};

/// The main graph, a branch, or the body of a function.
struct Subgraph {
    std::vector<Node> nodes;
    std::vector<Declaration> inputs;
    std::vector<Declaration> outputs;
    std::vector<Declaration> intermediates;
    std::map<std::string, Array> initialisers;
};

struct Model {
    Count opset = 1;
    Subgraph graph;
    /// By domain and name.
    std::map<std::pair<std::string, std::string>, Subgraph> functions;
};

/// External data is looked for beside `path`; an empty one has none.
Model decode_model(std::string_view bytes, const std::string& path);
/// A lone TensorProto, as ONNX's test data has them.
Array decode_array(std::string_view bytes);

/// Refuses a negative size, and a shape too large to count.
Count elements_in(const Shape& shape);

/// Little-endian values of a TensorProto's data type. Refuses any other number than `count`.
Values unpack_values(std::string_view bytes, Count data_type, Count count);

}  // namespace tpusim::onnx
