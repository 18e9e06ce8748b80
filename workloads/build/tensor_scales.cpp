#include <algorithm>
#include <cmath>

#include "workloads/build/compilation.hpp"
#include "workloads/build/stored_values.hpp"

// The parts of a Compilation that serve the formats which have scales.

namespace tpusim {

void Compilation::set_input_ranges() {
    // The first call that reads an input decides. A uniform value's reach is root 3 times its size.
    std::vector<double> terms(tensors_.size(), 1);
    for (const Call& call : workload_.calls) {
        for (const Call& step : call.fused) {
            for (const OperandDeclaration& operand : step.kernel->inputs) {
                if (operand.positive) tensors_[step.inputs.at(operand.name)].positive = true;
            }
        }
    }
    for (auto call = workload_.calls.rbegin(); call != workload_.calls.rend(); ++call) {
        const std::vector<OperandDeclaration>& operands = call->kernel->inputs;
        // Such a call passes on what its own readers need.
        const bool moves = call->kernel->only_moves;
        for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
            const auto input = call->inputs.find(operand->name);
            if (input == call->inputs.end()) continue;
            const TensorId id = input->second;
            terms[id] = moves ? terms[call->output]
                              : static_cast<double>(call->product(operand->summed_over));
            if (operand->positive || (moves && tensors_[call->output].positive))
                tensors_[id].positive = true;
            if (!tensors_[id].logical.computed)
                set_range(id, std::sqrt(3 / terms[id]), std::sqrt(1 / terms[id]));
        }
    }
    for (TensorId id = 0; id < tensors_.size(); ++id) {
        const std::shared_ptr<const Values>& known = tensors_[id].logical.values;
        if (!known) continue;
        const auto [least, most] = std::ranges::minmax(*known);
        const double reach = std::max(-least, most);
        if (std::isnormal(reach)) set_range(id, reach, root_mean_square(*known));
    }
}

TensorId Compilation::scaled_twin(TensorId id, NumberFormat format) {
    const TensorState original = tensors_[id];
    const TensorId twin =
        add_tensor({fmt::format("{}.{}", original.logical.name, name(format)) +
                        (original.quantised ? std::to_string(tensors_.size()) : ""),
                    original.logical.shape, true},
                   original.last_call);
    set_range(twin, original.reach, original.typical);
    tensors_[id].quantised = twin;
    // The check has the values of the workload's own tensors, and measures their loss itself.
    if (id >= workload_.tensors.size()) {
        add_error(quantising_error(original.typical, format, tensor_shift(format, original.reach)));
    }
    return twin;
}

}  // namespace tpusim
