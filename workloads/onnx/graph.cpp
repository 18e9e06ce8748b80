#include "workloads/onnx/graph.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/axes.hpp"

namespace tpusim::onnx {
namespace {

bool gives_truth(std::string_view function) {
    const std::vector<std::string_view> tests = {"equal", "less", "less_equal", "and",
                                                 "or",    "xor",  "not",        "is_nan"};
    return std::ranges::count(tests, function) > 0;
}

/// NaN has no place in an order.
bool can_be_compared(const Reals& reals) {
    return std::ranges::none_of(reals, [](const auto& real) { return std::isnan(real.second); });
}

}  // namespace

void Graph::enter(const std::string& name, const std::string& type) {
    name_ = name;
    type_ = type;
}

OpId Graph::add(Op op) {
    constexpr std::size_t kMostOps = 2'000'000;
    if (ops_.size() == kMostOps) refuse("it has over {} operations, the limit", grouped(kMostOps));
    const Count elements = op.elements();
    if (op.kind != OpKind::source) {
        op.known = true;
        op.origin = Origin::constant;
        for (const OpId input : op.inputs) {
            op.origin = std::max(op.origin, ops_[input].origin);
            op.known = op.known && ops_[input].known;
            if (op.assumed.empty()) op.assumed = ops_[input].assumed;
        }
        const bool reorders = op.kind == OpKind::reshape || op.kind == OpKind::transpose;
        const bool looks_up = op.kind == OpKind::gather && op.element <= Element::byte &&
                              ops_[op.inputs[1]].origin != Origin::constant &&
                              ops_[op.inputs[0]].origin != Origin::prepared;
        if (op.kind >= OpKind::softmax || looks_up || op.function == "quantise" ||
            (op.origin == Origin::input && !reorders)) {
            op.origin = Origin::device;
        }
        if (op.function == "weight") op.origin = Origin::constant;
        op.known = op.known && op.on_host();
        if (elements == 0 && !op.known) return literal(op.shape, {}, op.element);
    }
    const bool shared = (op.kind != OpKind::source || op.function == "scalar") &&
                        op.kind < OpKind::softmax && can_be_compared(op.reals);
    if (shared) {
        const auto [made, fresh] = made_.try_emplace(
            {op.kind, op.function, op.inputs, op.shape, op.element, op.axis, op.lists, op.reals},
            ops_.size());
        if (!fresh) return made->second;
    }
    const bool named_source = op.kind == OpKind::source && !op.name.empty();
    if (op.name.empty()) op.name = name_;
    if (op.type.empty() && !named_source) op.type = type_;
    ops_.push_back(std::move(op));
    return ops_.size() - 1;
}

OpId Graph::source(const std::string& name, const Array& array, Origin origin, bool assumed) {
    return add({.shape = array.shape,
                .element = array.element,
                .load = array.load,
                .origin = origin,
                .known = array.load != nullptr,
                .assumed = assumed ? name : "",
                .name = name});
}

OpId Graph::literal(const Shape& shape, Values values, Element element,
                    const std::vector<OpId>& from) {
    Op op{.shape = shape, .element = element, .known = true};
    for (const OpId input : from) {
        if (ops_[input].origin != Origin::constant) op.origin = Origin::prepared;
        if (op.assumed.empty()) op.assumed = ops_[input].assumed;
    }
    const OpId id = add(std::move(op));
    values_[id] = std::make_shared<const Values>(std::move(values));
    return id;
}

OpId Graph::scalar(double value, Element element) {
    return add({.function = "scalar",
                .element = element,
                .reals = {{"value", value}},
                .load = [value] { return Values{value}; },
                .known = true});
}

OpId Graph::as_weight(OpId x) {
    if (ops_[x].origin != Origin::input) return x;
    return add({OpKind::reshape, "weight", {x}, ops_[x].shape});
}

OpId Graph::unary(const std::string& function, OpId x, const Reals& reals) {
    const Element element = gives_truth(function) ? Element::boolean : ops_[x].element;
    return add({.kind = OpKind::unary,
                .function = function,
                .inputs = {x},
                .shape = ops_[x].shape,
                .element = element,
                .reals = reals});
}

OpId Graph::cast(OpId x, Element element) {
    const Op& from = ops_[x];
    // The machine has its own formats, so only a cast that changes values does anything.
    if (from.element == element) return x;
    if (element == Element::boolean) return unary("not", unary("not", x));
    if (from.element == Element::real)
        return add({OpKind::unary, "truncate", {x}, from.shape, element});
    return add({OpKind::reshape, "cast", {x}, from.shape, element});
}

OpId Graph::binary(const std::string& function, OpId x, OpId z) {
    const Shape shape = broadcast_together(ops_[x].shape, ops_[z].shape);
    Element element = ops_[x].element;
    if (function != "pow" && ops_[z].element == Element::real) element = Element::real;
    if (gives_truth(function)) element = Element::boolean;
    if (ops_[x].origin >= Origin::input && ops_[x].shape == shape) {
        const std::optional<double> value = uniform_value(z);
        if (((function == "add" || function == "sub") && value == 0) ||
            ((function == "mul" || function == "div" || function == "pow") && value == 1)) {
            return x;
        }
    }
    return add({OpKind::binary, function, {x, z}, shape, element});
}

OpId Graph::with_scalar(const std::string& function, OpId x, double value) {
    return binary(function, x, scalar(value));
}

OpId Graph::where(OpId condition, OpId x, OpId z) {
    const Shape shape =
        broadcast_together(ops_[condition].shape, broadcast_together(ops_[x].shape, ops_[z].shape));
    if (const std::optional<double> always = uniform_value(condition);
        always && ops_[condition].assumed.empty()) {
        return expand(*always != 0 ? x : z, shape);
    }
    return add({OpKind::where, "", {condition, x, z}, shape, ops_[x].element});
}

OpId Graph::reshape(OpId x, const Shape& shape) {
    const Op& from = ops_[x];
    if (elements_in(shape) != from.elements()) {
        refuse("{} cannot be reshaped to {}; check the dims", shape_text(from.shape),
               shape_text(shape));
    }
    if (from.shape == shape) return x;
    if (from.is(OpKind::reshape, "")) return reshape(from.inputs[0], shape);
    return add({OpKind::reshape, "", {x}, shape, from.element});
}

OpId Graph::transpose(OpId x, const Shape& perm) {
    const Op& from = ops_[x];
    const Shape unmoved = axes_in_order(from.shape.size());
    if (!std::ranges::is_permutation(perm, unmoved)) {
        refuse("{} is no order of the axes of {}", shape_text(perm), shape_text(from.shape));
    }
    if (perm == unmoved) return x;
    if (from.kind == OpKind::transpose) {
        return transpose(from.inputs[0], permuted(from.lists.at("perm"), perm));
    }
    return add({OpKind::transpose,
                "",
                {x},
                permuted(from.shape, perm),
                from.element,
                0,
                {{"perm", perm}}});
}

OpId Graph::slice(OpId x, Count axis, Count start, Count size, Count step) {
    Op op{OpKind::slice, "", {x}, ops_[x].shape, ops_[x].element};
    const Count whole = op.shape[axis];
    if (size <= 1) step = 1;
    if (size == 0) start = 0;
    if (start == 0 && size == whole && step == 1) return x;
    const Count last = checked_add(start, checked_mul(size - 1, step));
    if (size != 0 && (std::min(start, last) < 0 || std::max(start, last) >= whole)) {
        refuse("it takes elements {} to {} of an axis of {}; check the dims", start, last, whole);
    }
    op.shape[axis] = size;
    op.axis = axis;
    op.lists = {{"starts", Shape(op.shape.size(), 0)}, {"steps", Shape(op.shape.size(), 1)}};
    op.lists["starts"][axis] = start;
    op.lists["steps"][axis] = step;
    return add(std::move(op));
}

OpId Graph::concat(const std::vector<OpId>& parts, Count axis) {
    Op op{OpKind::concat, "", {}, ops_[parts.front()].shape, ops_[parts.front()].element, axis};
    op.shape[axis] = 0;
    for (const OpId part : parts) {
        Shape sizes = ops_[part].shape;
        const Count length = sizes.size() == op.shape.size() ? sizes[axis] : -1;
        if (length >= 0) sizes[axis] = op.shape[axis];
        if (sizes != op.shape) {
            refuse("{} and {} cannot be joined along axis {}; check the dims",
                   shape_text(ops_[parts.front()].shape), shape_text(ops_[part].shape), axis);
        }
        op.shape[axis] = checked_add(op.shape[axis], length);
        if (length > 0) op.inputs.push_back(part);
    }
    return op.inputs.size() == 1 ? op.inputs.front() : add(std::move(op));
}

OpId Graph::expand(OpId x, const Shape& shape) {
    const Shape whole = broadcast_together(ops_[x].shape, shape);
    if (elements_in(whole) == ops_[x].elements()) return reshape(x, whole);
    return add({OpKind::expand, "", {x}, whole, ops_[x].element});
}

OpId Graph::pad(OpId x, const Shape& before, const Shape& after) {
    Shape shape = ops_[x].shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        shape[axis] = checked_add(shape[axis], checked_add(before[axis], after[axis]));
    }
    if (shape == ops_[x].shape) return x;
    if (ops_[x].elements() == 0) return expand(scalar(0, ops_[x].element), shape);
    return add(
        {OpKind::pad, "", {x}, shape, ops_[x].element, 0, {{"before", before}, {"after", after}}});
}

OpId Graph::gather(OpId x, OpId indices, Count axis) {
    Shape shape = ops_[x].shape;
    if (shape[axis] == 0 && ops_[indices].elements() > 0) refuse("it indexes an empty axis");
    shape.insert(shape.erase(shape.begin() + axis), ops_[indices].shape.begin(),
                 ops_[indices].shape.end());
    return add({OpKind::gather, "", {x, indices}, shape, ops_[x].element, axis});
}

OpId Graph::reduce(const std::string& function, OpId x, Shape axes) {
    Shape shape = ops_[x].shape;
    std::erase_if(axes, [&](Count axis) { return shape[axis] == 1; });
    std::ranges::sort(axes);
    axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
    if (axes.empty()) return x;
    for (const Count axis : axes) shape[axis] = 1;
    return add(
        {OpKind::reduce, function, {x}, shape, ops_[x].element, axes.back(), {{"axes", axes}}});
}

OpId Graph::matmul(OpId a, OpId b) {
    const Shape& left = ops_[a].shape;
    const Shape& right = ops_[b].shape;
    if (left.size() < 2 || right.size() < 2 || left.back() != right[right.size() - 2]) {
        refuse("{} cannot be multiplied by {}; check the dims", shape_text(left),
               shape_text(right));
    }
    // An outer product of positions and frequencies is a table, and no work of the network.
    if (left.back() == 1 && std::max(ops_[a].origin, ops_[b].origin) <= Origin::prepared) {
        return binary("mul", a, b);
    }
    Shape shape =
        broadcast_together({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
    shape.insert(shape.end(), {left[left.size() - 2], right.back()});
    if (left.back() == 0) return expand(scalar(0), shape);
    return add({OpKind::matmul, "", {a, b}, shape});
}

std::vector<OpId> Graph::in_order(const std::vector<OpId>& roots) const {
    std::vector<OpId> order;
    std::vector<bool> seen(ops_.size());
    std::vector<std::pair<OpId, bool>> stack;
    for (auto root = roots.rbegin(); root != roots.rend(); ++root) stack.emplace_back(*root, false);
    while (!stack.empty()) {
        const auto [id, finished] = stack.back();
        stack.pop_back();
        if (finished) order.push_back(id);
        if (seen[id]) continue;
        seen[id] = true;
        stack.emplace_back(id, true);
        const std::vector<OpId>& inputs = ops_[id].inputs;
        for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
            if (!seen[*input]) stack.emplace_back(*input, false);
        }
    }
    return order;
}

}  // namespace tpusim::onnx
