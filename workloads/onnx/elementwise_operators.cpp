#include <algorithm>
#include <array>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/node_reader.hpp"

namespace tpusim::onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

OpId affine(Graph& graph, OpId x, double scale, double offset) {
    if (scale == 1 && offset == 0) return x;
    return graph.unary("affine", x, {{"scale", scale}, {"offset", offset}});
}

OpId clipped(Graph& graph, OpId x, double low, double high) {
    if (low == 0 && high >= std::numeric_limits<float>::max()) return graph.unary("relu", x);
    return graph.unary("clip", x, {{"low", low}, {"high", high}});
}

/// `gain` times the ELU of x over `width`.
OpId exponential_unit(Graph& graph, OpId x, double alpha, double width, double gain) {
    return affine(graph, graph.unary("elu", affine(graph, x, 1 / width, 0), {{"alpha", alpha}}),
                  gain, 0);
}

/// Before opset 7, the second operand's axes may start at any axis of the first.
OpId second_operand(NodeReader& node) {
    if (node.opset >= 7 || node.attribute("axis") == nullptr) return node.input(1);
    Shape shape = node.shape(1);
    shape.resize(std::max(node.rank(1), node.rank(0) - node.axis(0)), 1);
    return node.graph.reshape(node.input(1), shape);
}

OpId folded_inputs(NodeReader& node, const std::string& function) {
    OpId result = node.input(0);
    for (std::size_t i = 1; i < node.input_count(); ++i) {
        result = node.graph.binary(function, result, node.input(i));
    }
    return result;
}

void read_clip(NodeReader& node) {
    Graph& graph = node.graph;
    // MobileNets that come without their weights come without these limits too.
    constexpr double kRelu6 = 6;
    const auto absent = [&](std::size_t i) {
        return node.has(i) && !graph[node.input(i)].known &&
               graph[node.input(i)].origin == Origin::constant;
    };
    if (absent(1) || absent(2)) {
        node.notes.emplace_back("a Clip whose limits are not in the file is taken as 0 to 6");
        return node.give(clipped(graph, node.input(), 0, kRelu6));
    }
    OpId x = node.input();
    std::array limits = {node.real("min", -kInfinity), node.real("max", kInfinity)};
    for (const std::size_t i : {1, 2}) {
        if (!node.has(i)) continue;
        if (graph[node.input(i)].known) {
            limits[i - 1] = node.number(i);
        } else {
            x = graph.binary(i == 1 ? "max" : "min", x, node.input(i));
        }
    }
    const bool binds = limits[0] > -kInfinity || limits[1] < kInfinity;
    node.give(binds ? clipped(graph, x, limits[0], limits[1]) : x);
}

void read_prelu(NodeReader& node) {
    Graph& graph = node.graph;
    const OpId x = node.input();
    if (const std::optional<double> alpha = graph.uniform_value(node.input(1))) {
        return node.give(graph.unary("leaky_relu", x, {{"alpha", *alpha}}));
    }
    Shape shape = node.shape(1);
    if (node.opset < 7 && shape.size() == 1 && node.rank() > 2) shape.resize(node.rank() - 1, 1);
    node.give(graph.binary("prelu", x, graph.reshape(node.input(1), shape)));
}

void read_cast(NodeReader& node, Element to) {
    if (to == Element::other) throw UnsupportedUse("to this type");
    node.give(node.graph.cast(node.input(), to));
}

/// A scale or a zero point, which may have a value for each index of one axis.
OpId quantising_operand(NodeReader& node, std::size_t i) {
    Graph& graph = node.graph;
    if (node.integer("block_size", 0) != 0) throw UnsupportedUse("in blocks");
    if (!node.has(i)) return graph.scalar(0);
    const OpId operand = graph.cast(graph.as_weight(node.input(i)), Element::real);
    if (graph[operand].elements() == 1) return graph.reshape(operand, {});
    Shape shape(node.rank() - node.axis(1), 1);
    shape.front() = graph[operand].elements();
    return graph.reshape(operand, shape);
}

void read_quantise(NodeReader& node) {
    node.notes.emplace_back(
        "the file's quantising of activations is left out, and its weights are dequantised; "
        "--dtype and --weights choose the formats");
    if (node.type() == "DynamicQuantizeLinear") {
        node.outputs = {node.input(), node.graph.scalar(1), node.graph.scalar(0)};
        return;
    }
    // Only a DequantizeLinear can read this.
    node.give(
        node.graph.add({OpKind::unary, "quantise", {node.input()}, node.shape(), Element::byte}));
}

void add_activations(Translations& table) {
    table["Neg"] = [](NodeReader& node) { node.give(affine(node.graph, node.input(), -1, 0)); };
    table["Clip"] = read_clip;
    table["PRelu"] = read_prelu;
    table["LeakyRelu"] = [](NodeReader& node) {
        node.give(
            node.graph.unary("leaky_relu", node.input(), {{"alpha", node.real("alpha", 0.01)}}));
    };
    table["HardSigmoid"] = [](NodeReader& node) {
        node.give(node.graph.unary(
            "hard_sigmoid", node.input(),
            {{"alpha", node.real("alpha", 0.2)}, {"beta", node.real("beta", 0.5)}}));
    };
    table["Gelu"] = [](NodeReader& node) {
        const bool tanh = node.text("approximate", "none") == "tanh";
        node.give(node.graph.unary(tanh ? "gelu_tanh" : "gelu", node.input()));
    };
    table["BiasGelu"] = table["FastGelu"] = [](NodeReader& node) {
        const OpId x = node.has(1) ? folded_inputs(node, "add") : node.input();
        node.give(node.graph.unary(node.type() == "FastGelu" ? "gelu_tanh" : "gelu", x));
    };
    table["Swish"] = table["QuickGelu"] = [](NodeReader& node) {
        const double alpha = node.real("alpha", node.type() == "Swish" ? 1 : 1.702);
        const OpId gate = node.graph.unary("sigmoid", affine(node.graph, node.input(), alpha, 0));
        node.give(node.graph.binary("mul", gate, node.input()));
    };
    table["Elu"] = [](NodeReader& node) {
        node.give(exponential_unit(node.graph, node.input(), node.real("alpha", 1), 1, 1));
    };
    table["Celu"] = [](NodeReader& node) {
        const double alpha = node.real("alpha", 1);
        if (alpha <= 0) throw UnsupportedUse("with an alpha that is not positive");
        node.give(exponential_unit(node.graph, node.input(), 1, alpha, alpha));
    };
    table["Selu"] = [](NodeReader& node) {
        node.give(exponential_unit(node.graph, node.input(), node.real("alpha", 1.6732632), 1,
                                   node.real("gamma", 1.0507010)));
    };
    table["Softsign"] = [](NodeReader& node) {
        const OpId divisor = affine(node.graph, node.graph.unary("abs", node.input()), 1, 1);
        node.give(node.graph.binary("div", node.input(), divisor));
    };
}

void add_arithmetic(Translations& table) {
    using Named = std::map<std::string, std::string>;
    for (const auto& named : Named{{"Add", "add"},
                                   {"Sub", "sub"},
                                   {"Mul", "mul"},
                                   {"Div", "div"},
                                   {"Pow", "pow"},
                                   {"And", "and"},
                                   {"Or", "or"},
                                   {"Xor", "xor"},
                                   {"Equal", "equal"},
                                   {"Less", "less"},
                                   {"LessOrEqual", "less_equal"}}) {
        table[named.first] = [function = named.second](NodeReader& node) {
            node.give(node.graph.binary(function, node.input(), second_operand(node)));
        };
    }
    table["Greater"] = table["GreaterOrEqual"] = [](NodeReader& node) {
        node.give(node.graph.binary(node.type() == "Greater" ? "less" : "less_equal",
                                    second_operand(node), node.input()));
    };
    table["Mod"] = [](NodeReader& node) {
        node.give(folded_inputs(node, node.integer("fmod", 0) == 0 ? "mod" : "fmod"));
    };
    table["Sum"] = [](NodeReader& node) { node.give(folded_inputs(node, "add")); };
    table["Max"] = [](NodeReader& node) { node.give(folded_inputs(node, "max")); };
    table["Min"] = [](NodeReader& node) { node.give(folded_inputs(node, "min")); };
    table["Mean"] = [](NodeReader& node) {
        node.give(node.graph.with_scalar("div", folded_inputs(node, "add"),
                                         static_cast<double>(node.input_count())));
    };
    table["Where"] = [](NodeReader& node) {
        node.give(node.graph.where(node.input(0), node.input(1), node.input(2)));
    };
}

void add_conversions(Translations& table) {
    table["Identity"] = table["Dropout"] = [](NodeReader& node) {
        if (node.has(2) && node.number(2) != 0) throw UnsupportedUse("in training");
        node.give(node.input());
    };
    table["Cast"] = [](NodeReader& node) { read_cast(node, element_of(node.integer("to"))); };
    table["CastLike"] = [](NodeReader& node) {
        read_cast(node, node.graph[node.input(1)].element);
    };
    table["QuantizeLinear"] = table["DynamicQuantizeLinear"] = read_quantise;
    table["DequantizeLinear"] = [](NodeReader& node) {
        Graph& graph = node.graph;
        const Op& from = graph[node.input()];
        if (from.is(OpKind::unary, "quantise")) return node.give(from.inputs[0]);
        const OpId steps = graph.binary("sub", graph.cast(node.input(), Element::real),
                                        quantising_operand(node, 2));
        node.give(graph.binary("mul", steps, quantising_operand(node, 1)));
    };
    table["IsNaN"] = [](NodeReader& node) {
        Graph& graph = node.graph;
        if (graph[node.input()].known) return node.give(graph.unary("is_nan", node.input()));
        // Exporters guard a softmax so against rows that are all masked. Masks are finite here.
        if (graph[node.input()].kind != OpKind::softmax) throw UnsupportedUse("on computed values");
        node.give(graph.expand(graph.scalar(0, Element::boolean), node.shape()));
    };
}

}  // namespace

void add_elementwise_operators(Translations& table) {
    for (const char* type :
         {"Abs", "Ceil", "Cos", "Erf", "Exp", "Floor", "Log", "Mish", "Not", "Reciprocal", "Relu",
          "Round", "Sigmoid", "Sign", "Silu", "Sin", "Softplus", "Sqrt", "Tanh"}) {
        table[type] = [function = lowercase(type)](NodeReader& node) {
            node.give(node.graph.unary(function, node.input()));
        };
    }
    table["HardSwish"] = [](NodeReader& node) {
        node.give(node.graph.unary("hard_swish", node.input()));
    };
    add_activations(table);
    add_arithmetic(table);
    add_conversions(table);
}

}  // namespace tpusim::onnx
