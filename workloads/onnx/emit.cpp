#include "workloads/onnx/emit.hpp"

#include <algorithm>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/call_writer.hpp"
#include "workloads/shapes/kernels.hpp"

namespace tpusim::onnx {
namespace {

/// From [batch, heads, tokens, size] to the order in which kernels hold it, and back.
const Shape kTokensFirst = {0, 2, 1, 3};

Shape channels_last(const Op& op) { return axis_last(op.shape.size(), 1); }

/// Each method adds the calls of one kind of operation, and says where the result lies.
class Emitter {
public:
    Emitter(Graph& graph, CallWriter& writer, bool feeds_image)
        : graph_(graph), writer_(writer), feeds_image_(feeds_image) {}

    Held emit(const Op& op) {
        switch (op.kind) {
            case OpKind::unary:
            case OpKind::binary:
            case OpKind::where: return elementwise(op);
            case OpKind::reshape: return writer_.located(op.inputs[0]);
            case OpKind::transpose: return transpose(op);
            case OpKind::slice: return slice(op);
            case OpKind::concat: return concat(op);
            case OpKind::expand:
            case OpKind::pad: return enlarge(op);
            case OpKind::gather: return embedding(op);
            case OpKind::reduce: return reduce(op);
            case OpKind::softmax:
            case OpKind::norm:
            case OpKind::channel_scale: return along_axis(op);
            case OpKind::matmul: return matmul(op);
            case OpKind::linear: return linear(op);
            case OpKind::conv:
            case OpKind::window: return on_image(op);
            case OpKind::attention: return attention(op);
            case OpKind::rotary: return rotary(op);
            case OpKind::source: break;
        }
        unknown_kind();
    }

private:
    static CallRequest request_of(const Op& op) {
        return {.kernel = op.function, .dims = op.dims, .settings = op.settings, .reals = op.reals};
    }

    /// For a call whose result has the operation's axes in this order.
    Held result(const Op& op, const Shape& order, const CallRequest& request) {
        const TensorId tensor = writer_.call(request);
        if (element_count(writer_.shape_of(tensor)) != op.elements()) {
            refuse("its result is {}, and kernel {} gives {}",
                   shape_text(permuted(op.shape, order)), request.kernel,
                   shape_text(writer_.shape_of(tensor)));
        }
        return {tensor, View::stored_as(op.shape, order)};
    }

    /// The order in which the largest of its computed inputs lies. The host packs its own in any.
    [[nodiscard]] Shape inherited_order(const Op& op) const {
        Shape best = axes_in_order(op.shape.size());
        Count largest = 0;
        for (const OpId input : op.inputs) {
            const std::optional<Shape> order = writer_.stored_order(input);
            if (!order || order->size() != best.size() || graph_[input].elements() <= largest)
                continue;
            best = *order;
            largest = graph_[input].elements();
        }
        return largest == 0 && feeds_image_ ? channels_last(op) : best;
    }

    Held elementwise(const Op& op) {
        CallRequest request = request_of(op);
        std::vector<std::string> operands = {"x", "z"};
        if (op.kind == OpKind::where) {
            request.kernel = "where";
            operands = {"condition", "x", "z"};
        }
        for (auto& [name, value] : request.reals) {
            constexpr double kLargest = std::numeric_limits<float>::max();
            value = std::clamp(value, -kLargest, kLargest);
        }
        const auto lies_as_first = [&](OpId id) {
            return !graph_[id].on_host() && graph_[id].elements() == op.elements() &&
                   writer_.held(id).view == writer_.held(op.inputs[0]).view &&
                   writer_.shape_of(writer_.held(id).tensor) ==
                       writer_.shape_of(writer_.held(op.inputs[0]).tensor);
        };
        const bool alike = std::ranges::all_of(op.inputs, lies_as_first);
        const Shape order = inherited_order(op);
        for (std::size_t i = 0; i < op.inputs.size(); ++i) {
            request.inputs[operands[i]] =
                alike ? writer_.held(op.inputs[i]).tensor : writer_.arranged(op.inputs[i], order);
        }
        return alike ? Held{writer_.call(request), writer_.held(op.inputs[0]).view}
                     : result(op, order, request);
    }

    Held transpose(const Op& op) {
        const Held from = writer_.located(op.inputs[0]);
        const Shape& perm = op.lists.at("perm");
        if (const auto view = from.view.transposed(graph_[op.inputs[0]].shape, perm))
            return {from.tensor, *view};
        return {writer_.in_order(op.inputs[0]), View::stored_as(op.shape, inverse_order(perm))};
    }

    Held slice(const Op& op) {
        const Shape order = inherited_order(op);
        const Shape& starts = op.lists.at("starts");
        const Shape& steps = op.lists.at("steps");
        Shape ends = op.shape;
        const Count end = starts[op.axis] + op.shape[op.axis] * steps[op.axis];
        ends[op.axis] = end >= 0 ? end : -graph_[op.inputs[0]].shape[op.axis] - 1;
        return result(op, order,
                      {.kernel = "slice",
                       .inputs = {{"x", writer_.arranged(op.inputs[0], order)}},
                       .lists = {{"starts", permuted(starts, order)},
                                 {"ends", permuted(ends, order)},
                                 {"steps", permuted(steps, order)}}});
    }

    Held concat(const Op& op) {
        const Shape order = inherited_order(op);
        CallRequest request{.kernel = "concat", .dims = {{"axis", inverse_order(order)[op.axis]}}};
        for (const OpId input : op.inputs) {
            if (request.inputs.size() == kMostConcatenated)
                request.inputs = {{"x0", writer_.call(request)}};
            request.inputs.emplace(fmt::format("x{}", request.inputs.size()),
                                   writer_.arranged(input, order));
        }
        return result(op, order, request);
    }

    Held enlarge(const Op& op) {
        const Shape order = inherited_order(op);
        CallRequest request{.kernel = op.kind == OpKind::pad ? "pad" : "expand",
                            .inputs = {{"x", writer_.arranged(op.inputs[0], order)}}};
        for (const auto& [name, list] :
             op.kind == OpKind::pad ? op.lists : Lists{{"shape", op.shape}}) {
            request.lists[name] = permuted(list, order);
        }
        return result(op, order, request);
    }

    Held embedding(const Op& op) {
        const Op& table = graph_[op.inputs[0]];
        const Op& ids = graph_[op.inputs[1]];
        Shape table_order = axes_in_order(table.shape.size());
        std::rotate(table_order.begin(), table_order.begin() + op.axis,
                    table_order.begin() + op.axis + 1);
        Shape order = axes_in_order(op.shape.size());
        std::rotate(order.begin(), order.begin() + op.axis,
                    order.begin() + op.axis + std::ssize(ids.shape));
        const Count rows = table.shape[op.axis];
        OpId reordered = op.inputs[1];
        while (graph_[reordered].kind == OpKind::reshape) reordered = graph_[reordered].inputs[0];
        const bool seeded = !ids.assumed.empty() && graph_[reordered].kind == OpKind::source &&
                            lowercase(ids.assumed).find("position") == std::string::npos;
        return result(
            op, order,
            {.kernel = "embedding",
             .inputs = {
                 {"table",
                  writer_.arranged(op.inputs[0], table_order, {rows, table.elements() / rows})},
                 {"ids", writer_.supplied(graph_.reshape(op.inputs[1], at_rank(ids.shape, 1)),
                                          !seeded)}}});
    }

    Held reduce(const Op& op) {
        const Shape& axes = op.lists.at("axes");
        const Shape& whole = graph_[op.inputs[0]].shape;
        const auto kept = [&](Count axis) { return std::ranges::count(axes, axis) == 0; };
        Shape order = inherited_order(op);
        const auto first = std::ranges::find_if_not(order, kept);
        const auto last = std::ranges::find_if_not(order.rbegin(), order.rend(), kept).base();
        const Shape sizes = permuted(whole, order);
        const Count inner = elements_in({sizes.begin() + (last - order.begin()), sizes.end()});
        const Count count = elements_in(permuted(whole, axes));
        if (op.function == "mean" && inner > 1 &&
            elements_in(permuted(whole, {first, last})) == count) {
            const bool is_image = whole.size() >= 3 && whole.size() <= 5 && sizes.back() == inner &&
                                  sizes.front() * count * inner == elements_in(whole);
            const Shape image = is_image ? sizes : Shape{op.elements() / inner, 1, count, inner};
            return result(op, order,
                          {.kernel = "global_average_pool",
                           .inputs = {{"x", writer_.arranged(op.inputs[0], order, image)}}});
        }
        std::stable_partition(order.begin(), order.end(), kept);
        Shape rows = permuted(whole, {order.begin(), order.end() - std::ssize(axes)});
        rows.push_back(count);
        return result(op, order,
                      {.kernel = op.function == "max" ? "row_max" : op.function,
                       .inputs = {{"x", writer_.arranged(op.inputs[0], order, rows)}}});
    }

    Held along_axis(const Op& op) {
        Shape order = writer_.stored_order(op.inputs[0]).value_or(axes_in_order(op.shape.size()));
        std::stable_partition(order.begin(), order.end(),
                              [&](Count axis) { return axis != op.axis; });
        CallRequest request = request_of(op);
        request.inputs["x"] = writer_.arranged(op.inputs[0], order);
        const bool norm = op.kind == OpKind::norm;
        if (op.inputs.size() > 1)
            request.inputs[norm ? "weight" : "scale"] = writer_.in_order(op.inputs[1]);
        if (op.inputs.size() > 2)
            request.inputs[norm ? "bias" : "offset"] = writer_.in_order(op.inputs[2]);
        return result(op, order, request);
    }

    Held matmul(const Op& op) {
        CallRequest request{.kernel = "matmul"};
        for (const std::size_t i : {0, 1}) {
            const std::string operand = i == 0 ? "a" : "b";
            const Shape& shape = graph_[op.inputs[i]].shape;
            const Shape swapped = axis_last(shape.size(), std::ssize(shape) - 2);
            const std::optional<Shape> stored = writer_.stored_order(op.inputs[i]);
            // The array sums along the last axis of both.
            const bool transposed = stored ? stored->back() == swapped.back() : i == 1;
            request.inputs[operand] = transposed ? writer_.arranged(op.inputs[i], swapped)
                                                 : writer_.in_order(op.inputs[i]);
            request.settings["transpose_" + operand] = transposed ? "yes" : "no";
        }
        return result(op, axes_in_order(op.shape.size()), request);
    }

    /// For a row that is a flattened image: the weight's columns take the order of its pixels.
    bool take_row_as_stored(const Op& op, CallRequest& request) {
        const Op& x = graph_[op.inputs[0]];
        if (x.on_host()) return false;
        const Held& held = writer_.held(op.inputs[0]);
        const auto axes = held.view.by_axis({x.elements() / x.shape.back(), x.shape.back()});
        if (!axes || axes->back().size() < 2) return false;
        const View::Digits& row = axes->back();
        View::Digits digits = axes->front();
        Shape order = {0};
        for (const Count i : by_stride(row)) {
            digits.push_back(row[i]);
            order.push_back(i + 1);
        }
        if (!View(digits).in_order()) return false;
        Shape apart = sizes_of(row);
        apart.insert(apart.begin(), op.shape.back());
        request.inputs["x"] = writer_.materialised({held.tensor, View(digits)}, x.shape);
        request.inputs["w"] = writer_.arranged(graph_.reshape(op.inputs[1], apart), order,
                                               graph_[op.inputs[1]].shape);
        return true;
    }

    Held linear(const Op& op) {
        CallRequest request = request_of(op);
        Shape order = axes_in_order(op.shape.size());
        if (!take_row_as_stored(op, request)) {
            order = writer_.stored_order(op.inputs[0]).value_or(order);
            std::stable_partition(order.begin(), order.end(),
                                  [&](Count axis) { return axis != op.axis; });
            request.inputs = {{"x", writer_.arranged(op.inputs[0], order)},
                              {"w", writer_.in_order(op.inputs[1])}};
        }
        if (op.inputs.size() > 2) request.inputs["bias"] = writer_.in_order(op.inputs[2]);
        return result(op, order, request);
    }

    Held on_image(const Op& op) {
        CallRequest request = request_of(op);
        request.lists = op.lists;
        request.inputs["x"] = writer_.arranged(op.inputs[0], channels_last(op));
        if (op.inputs.size() > 1)
            request.inputs["weights"] = writer_.arranged(op.inputs[1], channels_last(op));
        if (op.inputs.size() > 2) request.inputs["bias"] = writer_.in_order(op.inputs[2]);
        return result(op, channels_last(op), request);
    }

    /// A row for each token, with its heads side by side.
    TensorId token_rows(OpId id) {
        const Shape& shape = graph_[id].shape;
        const Shape rows = {shape[0], shape[2], shape[1] * shape[3]};
        if (!graph_[id].on_host()) {
            const Held& held = writer_.held(id);
            const std::optional<View> view = held.view.transposed(shape, kTokensFirst);
            if (view && view->in_order() && writer_.shape_of(held.tensor).back() == rows.back())
                return held.tensor;
        }
        return writer_.arranged(id, kTokensFirst, rows);
    }

    Held attention(const Op& op) {
        const Shape& keys = graph_[op.inputs[1]].shape;
        CallRequest request = request_of(op);
        request.inputs = {{"q", token_rows(op.inputs[0])},
                          {"k", token_rows(op.inputs[1])},
                          {"v", token_rows(op.inputs[2])}};
        request.dims = {{"batch", op.shape[0]}, {"heads", op.shape[1]},
                        {"kv_heads", keys[1]},  {"context", keys[2]},
                        {"head_size", keys[3]}, {"value_size", op.shape[3]}};
        if (op.shape[2] == 1) {
            request.kernel = "attention_decode";
            request.settings.clear();
        } else {
            request.kernel = "attention_prefill";
            request.dims["tokens"] = op.shape[2];
        }
        if (op.inputs.size() > 3) request.inputs["mask"] = writer_.in_order(op.inputs[3]);
        return result(op, kTokensFirst, request);
    }

    Held rotary(const Op& op) {
        CallRequest request = request_of(op);
        request.inputs["x"] = token_rows(op.inputs[0]);
        request.dims.insert({{"batch", op.shape[0]},
                             {"heads", op.shape[1]},
                             {"tokens", op.shape[2]},
                             {"head_size", op.shape[3]}});
        return result(op, kTokensFirst, request);
    }

    Graph& graph_;
    CallWriter& writer_;
    bool feeds_image_;
};

/// The operations whose axes a later convolution or pool will want with the channels last.
std::vector<bool> image_feeders(const Graph& graph, const std::vector<OpId>& order) {
    std::vector<bool> feeds(graph.size());
    for (auto id = order.rbegin(); id != order.rend(); ++id) {
        const Op& op = graph[*id];
        if (op.kind == OpKind::conv || op.kind == OpKind::window ||
            op.kind == OpKind::channel_scale) {
            feeds[op.inputs[0]] = true;
        } else if (feeds[*id] && op.kind != OpKind::reshape && op.kind != OpKind::transpose) {
            for (const OpId input : op.inputs) {
                if (graph[input].shape.size() == op.shape.size()) feeds[input] = true;
            }
        }
    }
    return feeds;
}

/// The host reads a result in whatever order it lies, as it packs an input in any.
ModelOutput output_of(const std::string& name, OpId id, Graph& graph, CallWriter& writer,
                      Workload& workload, bool with_values) {
    const Op& op = graph[id];
    ModelOutput output{name, op.shape};
    if (op.known && (op.origin != Origin::input || op.elements() == 0)) {
        if (with_values) output.values = graph.values(id);
        return output;
    }
    writer.enter(op);
    Held held = writer.located(id);
    if (!writer.is_written(held.tensor))
        held.tensor = writer.call({.kernel = "copy", .inputs = {{"x", held.tensor}}});
    workload.tensors[held.tensor].result = true;
    output.tensor = workload.tensors[held.tensor].name;
    for (const View::Digit& digit : held.view.digits()) {
        output.sizes.push_back(digit.size);
        output.strides.push_back(digit.stride);
    }
    return output;
}

}  // namespace

Workload emit_calls(Imported& imported, bool with_values) {
    Graph& graph = imported.graph;
    Workload workload{.notes = imported.notes};
    CallWriter writer(graph, workload, with_values);
    const std::vector<OpId> order = graph.in_order(imported.roots());
    const std::vector<bool> feeds_image = image_feeders(graph, order);
    for (const OpId id : order) {
        const Op& op = graph[id];
        if (op.on_host()) continue;
        writer.enter(op);
        refusing_at([&] { return fmt::format("{} {}", excerpt(op.type), excerpt(op.name)); },
                    [&] { writer.hold(id, Emitter(graph, writer, feeds_image[id]).emit(op)); });
    }
    for (const auto& [name, id] : imported.outputs) {
        workload.outputs.push_back(output_of(name, id, graph, writer, workload, with_values));
    }
    if (const std::vector<std::string>& seeded = writer.seeded(); !seeded.empty()) {
        workload.notes.push_back(
            fmt::format("neither the file nor --input has values for {}{}, so they are seeded",
                        excerpt(seeded.front()),
                        seeded.size() > 1 ? fmt::format(" and {} more", seeded.size() - 1) : ""));
    }
    return workload;
}

}  // namespace tpusim::onnx
