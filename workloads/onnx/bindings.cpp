#include "workloads/onnx/bindings.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::onnx {
namespace {

/// An axis whose symbol has no name is known by its tensor and its number.
std::string symbol_of(const Declaration& tensor, std::size_t axis) {
    const std::string_view symbol = trim((*tensor.shape)[axis].symbol);
    return lowercase(symbol.empty() || symbol == "?" ? fmt::format("{}.{}", tensor.name, axis)
                                                     : symbol);
}

void add_once(std::vector<std::string>& names, std::string_view name) {
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
}

}  // namespace

Bindings::Bindings(const Subgraph& graph, Dims dims, const std::map<std::string, Array>& inputs)
    : dims_(std::move(dims)) {
    for (const auto& [name, array] : inputs) given_[lowercase(name)] = array;
    std::vector<std::string> names;
    std::vector<std::string> symbols;
    std::vector<std::string> unbound;
    const Dims stated = dims_;
    for (const Declaration& input : graph.inputs) {
        if (const Array* array = given(input.name)) bind_to_given(input, *array);
        if (!graph.initialisers.contains(input.name) || given(input.name) != nullptr) {
            names.push_back(lowercase(input.name));
        }
    }
    for (const auto& [name, array] : given_) {
        if (std::ranges::count(names, name) > 0) continue;
        refuse("--input {}: the model has no such input; {}", excerpt(name), suggest(name, names));
    }
    for (const Declaration& input : graph.inputs) {
        if (graph.initialisers.contains(input.name)) continue;
        if (!input.shape && given(input.name) == nullptr) {
            refuse("input {0} has no shape; add --input {0}=FILE.npy", excerpt(input.name));
        }
        for (std::size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
            if ((*input.shape)[axis].size) continue;
            const std::string symbol = symbol_of(input, axis);
            add_once(symbols, symbol);
            for (const std::string_view term : split(symbol, '+')) {
                add_once(symbols, trim(term));
                if (size_of(symbol) || size_of(std::string(trim(term)))) continue;
                add_once(unbound, excerpt(trim(term)) + "=N");
            }
        }
    }
    for (const auto& [name, size] : stated) {
        if (size < 0) refuse("--dim {}={}: a size is 0 or more", excerpt(name), size);
        if (std::ranges::count(symbols, name) > 0) continue;
        refuse("--dim {}: {}", excerpt(name),
               symbols.empty() ? "the model's sizes are all fixed; leave it out, or export the "
                                 "model with that axis dynamic"
                               : "the model has no such symbol; " + suggest(name, symbols));
    }
    if (!unbound.empty())
        refuse("its inputs have symbolic sizes; add --dim {}", join(unbound, ","));
}

void Bindings::bind_to_given(const Declaration& input, const Array& array) {
    if (!input.shape) return;
    for (std::size_t axis = 0; axis < std::min(input.shape->size(), array.shape.size()); ++axis) {
        if (!(*input.shape)[axis].size) dims_.emplace(symbol_of(input, axis), array.shape[axis]);
    }
    if (const std::optional<Shape> shape = shape_of(input); shape != array.shape) {
        refuse("--input {}: the file holds {}, and the model takes {}", excerpt(input.name),
               shape_text(array.shape),
               shape ? shape_text(*shape) : fmt::format("{} axes", input.shape->size()));
    }
}

std::optional<Count> Bindings::size_of(const std::string& symbol) const {
    if (dims_.contains(symbol)) return dims_.at(symbol);
    // Exporters name the length of a mask as a sum, such as "past + 1".
    Count sum = 0;
    for (const std::string_view term : split(symbol, '+')) {
        const auto bound = dims_.find(std::string(trim(term)));
        const std::optional<Count> size =
            bound != dims_.end() ? bound->second : parse_integer(trim(term));
        if (!size) return std::nullopt;
        sum = checked_add(sum, *size);
    }
    return sum;
}

std::optional<Shape> Bindings::shape_of(const Declaration& tensor) const {
    if (!tensor.shape) return std::nullopt;
    Shape shape;
    for (const DeclaredSize& declared : *tensor.shape) {
        const std::optional<Count> size =
            declared.size ? declared.size : size_of(symbol_of(tensor, shape.size()));
        if (!size) return std::nullopt;
        shape.push_back(*size);
    }
    return shape;
}

const Array* Bindings::given(const std::string& input) const {
    const auto found = given_.find(lowercase(input));
    return found == given_.end() ? nullptr : &found->second;
}

}  // namespace tpusim::onnx
