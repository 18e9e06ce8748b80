#pragma once

#include <set>

#include "workloads/graph/workload.hpp"
#include "workloads/onnx/graph.hpp"
#include "workloads/onnx/view.hpp"

namespace tpusim::onnx {

/// Where an operation's result lies.
struct Held {
    TensorId tensor = 0;
    View view;
};

/// Adds calls to a workload, and gives each its inputs with their axes in the order that it wants.
class CallWriter {
public:
    /// With `with_values`, the host's tensors get the values that are known.
    CallWriter(Graph& graph, Workload& workload, bool with_values)
        : graph_(graph), workload_(workload), with_values_(with_values) {}

    /// Later calls are named after this operation.
    void enter(const Op& op) { name_ = op.name.empty() ? op.type : op.name; }
    TensorId call(CallRequest request);
    void hold(OpId id, const Held& held) { held_.emplace(id, held); }
    /// Of an operation on the device.
    [[nodiscard]] const Held& held(OpId id) const { return held_.at(id); }
    /// The same for any operation. The host supplies its own in their order.
    Held located(OpId id);
    [[nodiscard]] Shape shape_of(TensorId tensor) const { return workload_.tensors[tensor].shape; }

    /// The order of its axes in which nothing need move, where there is one.
    [[nodiscard]] std::optional<Shape> stored_order(OpId id) const;
    /// The result with its axes in this order, and then in this shape.
    TensorId arranged(OpId id, const Shape& order, Shape shape);
    TensorId arranged(OpId id, const Shape& order);
    TensorId in_order(OpId id);
    /// A tensor of this shape, with the view's elements in its order.
    TensorId materialised(const Held& held, const Shape& shape);
    /// A tensor that the host supplies, with the operation's values if `with_values` is set too.
    TensorId supplied(OpId id, bool with_values = true);

    /// Whether a kernel writes it. The host packs what is only moved about from its own tensors.
    [[nodiscard]] bool is_written(TensorId tensor) const { return written_.contains(tensor); }
    /// The tensors that are seeded although values were wanted.
    [[nodiscard]] const std::vector<std::string>& seeded() const { return seeded_; }

private:
    TensorId reshaped(TensorId tensor, const Shape& shape);
    std::string unique_name(const std::string& name);

    Graph& graph_;
    Workload& workload_;
    bool with_values_;
    std::string name_;
    std::map<std::string, Count> name_counts_;
    std::map<OpId, Held> held_;
    std::map<OpId, TensorId> supplied_;
    /// Calls that only move elements, by their input and their kernel's list.
    std::map<std::tuple<TensorId, std::string, Shape>, TensorId> moved_;
    std::set<TensorId> written_;
    std::vector<std::string> seeded_;
};

}  // namespace tpusim::onnx
