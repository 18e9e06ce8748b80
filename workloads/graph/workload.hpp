#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "workloads/graph/kernel.hpp"
#include "workloads/graph/shape.hpp"

namespace tpusim {

struct ModelFacts;
struct SplitPlan;
struct Splitter;

struct LogicalTensor {
    std::string name;
    Shape shape;
    /// Otherwise the host supplies it.
    bool computed = false;
    /// Of one that the host supplies, where its reader knows them. Otherwise they are seeded.
    std::shared_ptr<const Values> values;
    /// The model gives it out, so fuse() keeps it even where calls read it.
    bool result = false;

    [[nodiscard]] Count elements() const;
};

/// What was given, with the declared defaults for the rest. Both refuse an unknown name or a bad
/// value.
Dims bound_dims(const Kernel& kernel, const Dims& given);
Settings bound_settings(const Kernel& kernel, const Settings& given);

/// A call as a user states it. Dims that are left out follow from the inputs' shapes, and an
/// input that is left out becomes a new tensor that the host supplies.
struct CallRequest {
    std::string kernel;
    /// Empty for a lone kernel, whose tensors then take its operands' names.
    std::string name;
    std::map<std::string, TensorId> inputs;
    Dims dims;
    /// As text, these may also give a real, a list ("0:2:1") or the shape of a left-out input.
    Settings settings;
    /// The output's name; empty takes the call's.
    std::string output;
    std::string layer;
    Count repeats = 1;
    Reals reals;
    Lists lists;
    std::string op;
    bool quantised = false;
};

/// What a model gives out, under its own name and in its own shape.
struct ModelOutput {
    std::string name;
    Shape shape;
    /// The name of the tensor that holds it. Its elements, in order, are at these strides there.
    std::string tensor;
    Shape sizes;
    Shape strides;
    /// Of one that the host works out itself, which has no tensor.
    std::shared_ptr<const Values> values;
};

/// Kernels chained over tensors, for no machine in particular.
struct Workload {
    std::string name;
    /// What its reader assumed or left out.
    std::vector<std::string> notes;
    std::vector<LogicalTensor> tensors;
    std::vector<Call> calls;
    /// Null unless its reader knows the whole model.
    std::shared_ptr<const ModelFacts> model;
    /// Of an ONNX model. Its multiply-adds are as its file has them, before any are found needless.
    std::vector<ModelOutput> outputs;
    std::optional<Count> file_macs;
    /// The user's kernels, which calls may name beside the built-in ones.
    std::vector<std::shared_ptr<const Kernel>> own_kernels;
    /// Null unless its reader can write one chip's share of it.
    std::shared_ptr<const Splitter> splitter;
    /// Null unless it is such a share.
    std::shared_ptr<const SplitPlan> plan;

    TensorId add_input(std::string tensor_name, Shape shape);
    /// Gives the output. Refuses an unknown name, and a dim that has no value or two.
    TensorId add_call(const CallRequest& request);
    /// Over all calls and their repeats.
    [[nodiscard]] Count macs() const;
};

}  // namespace tpusim
