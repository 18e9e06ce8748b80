#include "workloads/onnx/call_writer.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/axes.hpp"

namespace tpusim::onnx {
namespace {

/// A mask hides a score with the lowest float or minus infinity, which narrower formats cannot
/// hold. The sum of two of these still fits fp16.
std::shared_ptr<const Values> with_finite_masks(std::shared_ptr<const Values> values) {
    constexpr double kMasking = -1e8;
    constexpr double kFiniteMask = -30000;
    const auto masks = [](double value) { return value < kMasking; };
    if (std::ranges::none_of(*values, masks)) return values;
    Values finite = *values;
    std::ranges::replace_if(finite, masks, kFiniteMask);
    return std::make_shared<const Values>(std::move(finite));
}

}  // namespace

std::string CallWriter::unique_name(const std::string& name) {
    const std::string plain = name.empty() ? "unnamed" : printable(name);
    std::string unique = plain;
    while (!name_counts_.emplace(unique, 1).second)
        unique = fmt::format("{}.{}", plain, ++name_counts_[plain]);
    return unique;
}

TensorId CallWriter::call(CallRequest request) {
    request.name = unique_name(request.name.empty() ? name_ : request.name);
    const TensorId output = workload_.add_call(request);
    const auto written = [&](const auto& input) { return is_written(input.second); };
    if (!workload_.calls.back().kernel->only_moves || std::ranges::any_of(request.inputs, written))
        written_.insert(output);
    return output;
}

std::optional<Shape> CallWriter::stored_order(OpId id) const {
    if (graph_[id].on_host()) return std::nullopt;
    return held(id).view.stored_order(graph_[id].shape, shape_of(held(id).tensor));
}

TensorId CallWriter::supplied(OpId id, bool with_values) {
    if (const auto found = supplied_.find(id); found != supplied_.end()) return found->second;
    OpId named = id;
    while (!graph_[named].inputs.empty()) named = graph_[named].inputs.front();
    const std::string& name = graph_[named].name;
    const bool own_name = !name.empty() && graph_[named].type.empty();
    const TensorId tensor =
        workload_.add_input(unique_name(own_name ? name : name_ + ".constant"), graph_[id].shape);
    // A single number may become part of a kernel's code, with data or without.
    if ((with_values_ || graph_[id].elements() == 1) && with_values && graph_[id].known) {
        workload_.tensors[tensor].values = with_finite_masks(graph_.values(id));
    } else if (with_values_ && with_values) {
        seeded_.push_back(workload_.tensors[tensor].name);
    }
    return supplied_[id] = tensor;
}

Held CallWriter::located(OpId id) {
    return graph_[id].on_host() ? Held{in_order(id), View({{graph_[id].elements(), 1}})} : held(id);
}

TensorId CallWriter::reshaped(TensorId tensor, const Shape& shape) {
    if (shape_of(tensor) == shape) return tensor;
    const auto [moved, fresh] = moved_.try_emplace({tensor, "reshape", shape});
    if (fresh) {
        moved->second = call({.kernel = "reshape",
                              .name = name_ + ".reshape",
                              .inputs = {{"x", tensor}},
                              .lists = {{"shape", shape}}});
    }
    return moved->second;
}

TensorId CallWriter::materialised(const Held& held, const Shape& shape) {
    if (held.view.in_order()) return reshaped(held.tensor, shape);
    const View::Digits digits = held.view.finest_digits(shape, shape_of(held.tensor));
    const Shape order = by_stride(digits);
    const TensorId apart = reshaped(held.tensor, permuted(sizes_of(digits), order));
    const Shape perm = inverse_order(order);
    const auto [moved, fresh] = moved_.try_emplace({apart, "transpose", perm});
    if (fresh) {
        moved->second = call({.kernel = "transpose",
                              .name = name_ + ".transpose",
                              .inputs = {{"x", apart}},
                              .lists = {{"perm", perm}}});
    }
    return reshaped(moved->second, shape);
}

TensorId CallWriter::arranged(OpId id, const Shape& order, Shape shape) {
    shape = at_rank(shape, 1);
    const Shape own = at_rank(graph_[id].shape, order.size());
    if (graph_[id].on_host()) {
        return supplied(graph_.reshape(graph_.transpose(graph_.reshape(id, own), order), shape));
    }
    const Held& from = held(id);
    if (const std::optional<View> view = from.view.transposed(own, order))
        return materialised({from.tensor, *view}, shape);
    return materialised(
        {materialised(from, own), View::stored_as(permuted(own, order), inverse_order(order))},
        shape);
}

TensorId CallWriter::arranged(OpId id, const Shape& order) {
    return arranged(id, order, permuted(at_rank(graph_[id].shape, order.size()), order));
}

TensorId CallWriter::in_order(OpId id) {
    return arranged(id, axes_in_order(graph_[id].shape.size()));
}

}  // namespace tpusim::onnx
