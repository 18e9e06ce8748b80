#include "workloads/models/given_values.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

Shape without_ones(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

}  // namespace

void give_values(Workload& workload, const GivenArrays& arrays) {
    if (arrays.empty()) return;
    std::vector<LogicalTensor*> inputs;
    std::vector<std::string> names;
    for (LogicalTensor& tensor : workload.tensors) {
        if (tensor.computed) continue;
        inputs.push_back(&tensor);
        names.push_back(lowercase(tensor.name));
    }
    for (const auto& [name, array] : arrays) {
        const auto found = std::ranges::find(names, lowercase(name));
        if (found == names.end()) {
            refuse("input {}: {} has no such input; {}", excerpt(name), excerpt(workload.name),
                   suggest(name, names));
        }
        LogicalTensor& tensor = *inputs[found - names.begin()];
        if (without_ones(array.shape) != without_ones(tensor.shape)) {
            refuse("input {}: the array is {}, and {} takes {}", excerpt(name),
                   shape_text(array.shape), excerpt(workload.name), shape_text(tensor.shape));
        }
        tensor.values = array.values;
    }
    std::erase_if(inputs, [](const LogicalTensor* tensor) { return tensor->values != nullptr; });
    if (inputs.empty()) return;
    workload.notes.push_back(
        fmt::format("no values are given for {}{}, so they are seeded", excerpt(inputs[0]->name),
                    inputs.size() > 1 ? fmt::format(" and {} more", inputs.size() - 1) : ""));
}

std::vector<ModelOutput> unread_results(const Workload& workload) {
    std::vector<bool> read(workload.tensors.size());
    for (const Call& call : workload.calls) {
        for (const auto& [operand, id] : call.inputs) read[id] = true;
    }
    std::vector<ModelOutput> outputs;
    for (const Call& call : workload.calls) {
        if (read[call.output]) continue;
        const LogicalTensor& tensor = workload.tensors[call.output];
        outputs.push_back({tensor.name, tensor.shape, tensor.name, {tensor.elements()}, {1}});
    }
    return outputs;
}

}  // namespace tpusim
