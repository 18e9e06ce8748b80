#include "workloads/onnx/import.hpp"

#include <algorithm>
#include <set>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/bindings.hpp"
#include "workloads/onnx/node_reader.hpp"

namespace tpusim::onnx {
namespace {

/// Null where there is none.
const Translation* translation_of(const Node& node) {
    static const Translations table = [] {
        Translations all;
        for (const auto add : {add_elementwise_operators, add_layout_operators,
                               add_constant_operators, add_image_operators, add_product_operators,
                               add_norm_operators, add_sequence_operators}) {
            add(all);
        }
        return all;
    }();
    // Other domains give their own meanings to names such as Attention, but not to these.
    static const std::set<std::string> in_any_domain = {"BiasGelu",
                                                        "FastGelu",
                                                        "Gelu",
                                                        "QuickGelu",
                                                        "Silu",
                                                        "Swish",
                                                        "LayerNormalization",
                                                        "SimplifiedLayerNormalization",
                                                        "QuantizeLinear",
                                                        "DequantizeLinear"};
    const auto found = table.find(node.type);
    const bool usable =
        found != table.end() && (node.domain.empty() || in_any_domain.contains(node.type));
    return usable ? &found->second : nullptr;
}

std::string name_of(const Node& node) {
    return node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
}

std::string type_of(const Node& node) {
    return node.domain.empty() ? node.type : fmt::format("{}.{}", node.domain, node.type);
}

/// The names of one graph, one branch or one call of a function.
struct Scope {
    const Subgraph& graph;
    Scope* outer = nullptr;
    const Node* caller = nullptr;
    std::string prefix;
    std::map<std::string, std::optional<OpId>> values;
    /// Outputs that a translation did not give, and the nodes that have them.
    std::map<std::string, const Node*> withheld;
    /// In `values`, a sequence's first tensor stands for it.
    std::map<std::string, std::vector<OpId>> sequences;

    /// Null where the name is a tensor's.
    [[nodiscard]] const std::vector<OpId>* sequence(const std::string& name) const {
        if (const auto found = sequences.find(name); found != sequences.end())
            return &found->second;
        return outer == nullptr || values.contains(name) ? nullptr : outer->sequence(name);
    }
};

class Importer {
public:
    Importer(const Model& model, const Bindings& bindings, Imported& into)
        : model_(model), bindings_(bindings), into_(into), graph_(into.graph) {}

    void run() {
        Scope scope{model_.graph};
        for (const Declaration& input : model_.graph.inputs) read_input(scope, input);
        if (!assumed_.empty()) {
            note(
                fmt::format("no --input gives {}, so ids are seeded, positions count from 0 and "
                            "masks hide nothing",
                            join(assumed_, " or ")));
        }
        try {
            read_nodes(scope);
            for (const Declaration& output : model_.graph.outputs) {
                into_.outputs.emplace_back(output.name, required(scope, output.name));
            }
        } catch (const InputError& error) {
            if (into_.unsupported.empty()) throw;
            for (; next_node_ < model_.graph.nodes.size(); ++next_node_) {
                const Node& node = model_.graph.nodes[next_node_];
                if (is_known(node)) continue;
                into_.unsupported.add(type_of(node), "", name_of(node));
            }
            refuse("these operators are not supported: {}.\n  Skipping them leads to this: {}",
                   into_.unsupported.text(), error.what());
        }
    }

private:
    [[nodiscard]] bool is_known(const Node& node) const {
        return translation_of(node) != nullptr || type_of(node) == "If" ||
               model_.functions.contains({node.domain, node.type});
    }

    void read_input(Scope& scope, const Declaration& input) {
        const Array* given = bindings_.given(input.name);
        if (given == nullptr && model_.graph.initialisers.contains(input.name)) return;
        if (input.element == Element::other) {
            refuse("input {} is no tensor of numbers, and only those are read",
                   excerpt(input.name));
        }
        Array array = given != nullptr ? *given : Array{bindings_.shape_of(input).value()};
        array.element = input.element;
        const bool indexes = input.element == Element::integer || input.element == Element::boolean;
        if (indexes && given == nullptr) {
            assumed_.push_back(excerpt(input.name));
            const bool counts = lowercase(input.name).find("position") != std::string::npos;
            array.load = [counts, shape = array.shape] {
                Values values(elements_in(shape), 1);
                for (Count i = 0; counts && i < std::ssize(values); ++i) {
                    values[i] = static_cast<double>(shape.empty() ? 0 : i % shape.back());
                }
                return values;
            };
        }
        if (elements_in(array.shape) == 0) array.load = [] { return Values{}; };
        scope.values[input.name] =
            graph_.source(input.name, array, indexes ? Origin::prepared : Origin::input,
                          indexes && given == nullptr);
    }

    /// Nothing for an input that is left out.
    std::optional<OpId> find(Scope& scope, const std::string& name) {
        if (name.empty()) return std::nullopt;
        if (const auto found = scope.values.find(name); found != scope.values.end())
            return found->second;
        if (const auto found = scope.graph.initialisers.find(name);
            found != scope.graph.initialisers.end()) {
            if (found->second.element == Element::other) {
                refuse(
                    "tensor {} has a type that is not read; use floats, or integers of 8 bits or "
                    "more",
                    excerpt(name));
            }
            return scope.values[name] = graph_.source(name, found->second, Origin::constant);
        }
        if (const auto found = scope.withheld.find(name); found != scope.withheld.end()) {
            const Node& node = *found->second;
            into_.unsupported.add(type_of(node), "with its further outputs", name_of(node));
            return scope.values[name] = stand_in(scope, name, find(scope, node.outputs.front()));
        }
        if (scope.outer != nullptr) return find(*scope.outer, name);
        refuse("nothing before it gives tensor {}; export the model again", excerpt(name));
    }

    OpId required(Scope& scope, const std::string& name) {
        const std::optional<OpId> found = find(scope, name);
        if (!found) refuse("an output has no name; export the model again");
        if (scope.sequence(name) != nullptr)
            refuse("output {} is a sequence; export its tensors one by one", excerpt(name));
        return *found;
    }

    /// For the output of a skipped node: its input where that has the shape, or else seeded values.
    OpId stand_in(const Scope& scope, const std::string& name, std::optional<OpId> input) {
        std::optional<Shape> shape;
        for (const auto* list : {&scope.graph.intermediates, &scope.graph.outputs}) {
            const auto found = std::ranges::find(*list, name, &Declaration::name);
            if (found != list->end() && !shape) shape = bindings_.shape_of(*found);
        }
        if (input && (!shape || *shape == graph_[*input].shape)) {
            if (!shape)
                note(
                    "the file gives no shape for some skipped nodes' results, so they keep their "
                    "inputs'");
            return *input;
        }
        return graph_.source(name, {shape.value_or(Shape{})}, Origin::input);
    }

    void note(const std::string& text) {
        if (std::ranges::count(into_.notes, text) == 0) into_.notes.push_back(text);
    }

    void read_nodes(Scope& scope) {
        constexpr int kDeepest = 32;
        constexpr Count kMostNodes = 1'000'000;
        if (++depth_ > kDeepest) refuse("its functions and branches nest over {} deep", kDeepest);
        for (const Node& node : scope.graph.nodes) {
            if (depth_ == 1) ++next_node_;
            if (++nodes_read_ > kMostNodes)
                refuse("it has over {} nodes, the limit", grouped(kMostNodes));
            refusing_at(
                [&] { return fmt::format("{} {}", excerpt(node.type), excerpt(name_of(node))); },
                [&] { read_node(scope, node); });
        }
        --depth_;
    }

    /// With the attributes that it takes from the caller of its function.
    static Node resolved(const Scope& scope, Node node) {
        for (auto each = node.attributes.begin(); each != node.attributes.end();) {
            const std::string reference = each->second.reference;
            if (reference.empty()) {
                ++each;
            } else if (scope.caller->attributes.contains(reference)) {
                (each++)->second = scope.caller->attributes.at(reference);
            } else {
                each = node.attributes.erase(each);
            }
        }
        return node;
    }

    void read_node(Scope& scope, const Node& written) {
        const std::optional<Node> called =
            scope.caller != nullptr ? std::optional(resolved(scope, written)) : std::nullopt;
        const Node& node = called ? *called : written;
        const std::string name = scope.prefix + name_of(node);
        std::vector<std::optional<OpId>> inputs;
        for (const std::string& input : node.inputs) inputs.push_back(find(scope, input));
        graph_.enter(name, type_of(node));
        NodeReader reader(graph_, node, model_.opset, inputs);
        try {
            translate(scope, node, reader);
            if (!reader.output_sequence.empty() && !node.outputs.empty()) {
                reader.give(reader.output_sequence.front());
                scope.sequences[node.outputs.front()] = reader.output_sequence;
            }
        } catch (const UnsupportedUse& use) {
            into_.unsupported.add(type_of(node), use.what(), name);
            reader.outputs.clear();
            for (const std::optional<OpId>& input : inputs) {
                if (input && !graph_[*input].on_host()) into_.unread.push_back(*input);
            }
            for (const std::string& output : node.outputs) {
                reader.give(
                    stand_in(scope, output, inputs.empty() ? std::nullopt : inputs.front()));
            }
        }
        into_.macs = checked_add(into_.macs, reader.macs);
        for (const std::string& text : reader.notes) note(text);
        for (std::size_t i = 0; i < node.outputs.size(); ++i) {
            if (i < reader.outputs.size()) {
                scope.values[node.outputs[i]] = reader.outputs[i];
            } else if (node.outputs[i] != node.outputs.front()) {
                scope.withheld[node.outputs[i]] = &written;
            }
        }
    }

    void translate(Scope& scope, const Node& node, NodeReader& reader) {
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            const std::vector<OpId>* items = scope.sequence(node.inputs[i]);
            if (items == nullptr) continue;
            if (i > 0 || (node.type != "SequenceAt" && node.type != "ConcatFromSequence"))
                throw UnsupportedUse("on a sequence");
            reader.sequence = *items;
        }
        if (const auto function = model_.functions.find({node.domain, node.type});
            function != model_.functions.end()) {
            Scope inner{function->second, nullptr, &node,
                        fmt::format("{}{}/", scope.prefix, name_of(node))};
            for (std::size_t i = 0; i < inner.graph.inputs.size(); ++i) {
                inner.values[inner.graph.inputs[i].name] =
                    reader.has(i) ? std::optional(reader.input(i)) : std::nullopt;
            }
            return read_within(inner, reader);
        }
        if (type_of(node) == "If") {
            const Attribute* branch =
                reader.attribute(reader.number(0) != 0 ? "then_branch" : "else_branch");
            if (branch == nullptr || !branch->graph)
                refuse("a branch is missing; export the model again");
            Scope inner{*branch->graph, &scope, scope.caller, scope.prefix};
            return read_within(inner, reader);
        }
        const Translation* translation = translation_of(node);
        if (translation == nullptr) throw UnsupportedUse("");
        (*translation)(reader);
    }

    void read_within(Scope& inner, NodeReader& reader) {
        if (inner.graph.outputs.empty()) refuse("its body has no outputs; export the model again");
        read_nodes(inner);
        for (const Declaration& output : inner.graph.outputs)
            reader.give(required(inner, output.name));
    }

    const Model& model_;
    const Bindings& bindings_;
    Imported& into_;
    Graph& graph_;
    std::vector<std::string> assumed_;
    int depth_ = 0;
    Count nodes_read_ = 0;
    /// Of the main graph.
    std::size_t next_node_ = 0;
};

}  // namespace

void UnsupportedNodes::add(const std::string& type, const std::string& use,
                           const std::string& node) {
    std::vector<std::string>& nodes =
        nodes_[use.empty() ? excerpt(type) : excerpt(type) + " " + use];
    if (nodes.empty() || nodes.back() != node) nodes.push_back(node);
}

std::string UnsupportedNodes::text() const {
    std::vector<std::string> entries;
    for (const auto& [what, nodes] : nodes_) {
        entries.push_back(nodes.size() == 1
                              ? fmt::format("{} (node {})", what, excerpt(nodes.front()))
                              : fmt::format("{} ({} nodes, the first {})", what, nodes.size(),
                                            excerpt(nodes.front())));
    }
    return join(entries, ", ");
}

std::vector<OpId> Imported::roots() const {
    std::vector<OpId> all = unread;
    for (const auto& [name, id] : outputs) all.push_back(id);
    return all;
}

Imported import_model(const Model& model, const Dims& dims,
                      const std::map<std::string, Array>& inputs, Count most_evaluated) {
    const Bindings bindings(model.graph, dims, inputs);
    Imported imported{Graph(most_evaluated)};
    Importer(model, bindings, imported).run();
    return imported;
}

}  // namespace tpusim::onnx
