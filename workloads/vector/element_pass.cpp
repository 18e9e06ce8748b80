#include "workloads/vector/element_pass.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "workloads/vector/broadcast.hpp"
#include "workloads/vector/combinations.hpp"
#include "workloads/vector/kernels.hpp"

namespace tpusim {
namespace {

/// Functions use the registers below these.
constexpr int kSecondOperand = 4;
constexpr int kFirstKept = 6;

/// One call of a pass.
struct ElementStep {
    /// Where it is null, the step is `function` of its one operand.
    const Combination* combination = nullptr;
    Function function;
    std::vector<TensorId> operands;
    TensorId result = 0;
};

std::vector<ElementStep> steps_of(const Call& call) {
    std::vector<ElementStep> steps;
    for (const Call& one : call.fused.empty() ? std::span(&call, 1) : std::span(call.fused)) {
        ElementStep& step =
            steps.emplace_back(ElementStep{find_combination(one.kernel->name),
                                           function_with(one.kernel->name, one.reals),
                                           {},
                                           one.output});
        for (const OperandDeclaration& operand : one.kernel->inputs) {
            step.operands.push_back(one.inputs.at(operand.name));
        }
    }
    return steps;
}

/// Writes the code of some steps for one slice.
class StepWriter {
public:
    /// Puts an input of the pass in a register.
    using Loader = std::function<void(const Slice&, int)>;

    StepWriter(std::vector<ElementStep> steps, std::map<TensorId, Loader> inputs)
        : steps_(std::move(steps)), inputs_(std::move(inputs)) {}

    void operator()(const Slice& slice) const {
        bool singular = false;
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            const ElementStep& step = steps_[i];
            std::array<vec::Operand, 2> others;
            for (std::size_t j = 1; j < step.operands.size(); ++j) {
                others[j - 1] =
                    fetch(slice, step.operands[j], kSecondOperand + static_cast<int>(j) - 1);
            }
            if (!continues(i)) {
                const vec::Operand first = fetch(slice, step.operands[0], 0);
                if (first != vec::v(0)) slice.code.apply(vec::Opcode::mov, 0, first);
            }
            if (step.combination != nullptr) {
                step.combination->write(slice.code, others[0], others[1]);
            } else {
                step.function.write(slice.code);
            }
            singular = singular ||
                       (step.combination ? step.combination->singular : step.function.singular);
            if (is_needed_later(i)) {
                slice.code.apply(vec::Opcode::mov, kFirstKept + static_cast<int>(i), vec::v(0));
            }
        }
        if (singular) zero_unless_finite(slice.code);
        slice.store(0, 0);
    }

private:
    /// Whether a step's first operand is in v0 already.
    [[nodiscard]] bool continues(std::size_t i) const {
        return i > 0 && steps_[i].operands[0] == steps_[i - 1].result;
    }

    [[nodiscard]] bool is_needed_later(std::size_t i) const {
        for (std::size_t later = i + 1; later < steps_.size(); ++later) {
            const auto uses = std::ranges::count(steps_[later].operands, steps_[i].result);
            if (uses > (later == i + 1 && continues(later) ? 1 : 0)) return true;
        }
        return false;
    }

    [[nodiscard]] vec::Operand fetch(const Slice& slice, TensorId id, int to) const {
        const auto earlier = std::ranges::find(steps_, id, &ElementStep::result);
        if (earlier != steps_.end())
            return vec::v(kFirstKept + static_cast<int>(earlier - steps_.begin()));
        inputs_.at(id)(slice, to);
        return vec::v(to);
    }

    /// The zeros that pad a tensor meet a pole, and a GEMM needs its padding finite.
    static void zero_unless_finite(Code& code) {
        constexpr double kLargestFinite = 3e38;
        code.apply(vec::Opcode::abs, 1, vec::v(0));
        code.add(vec::compare(vec::Opcode::cmplt, 0, vec::v(1), code.number(kLargestFinite)));
        code.move_where(0, code.number(0), vec::Guard::if_clear, 0);
    }

    std::vector<ElementStep> steps_;
    std::map<TensorId, Loader> inputs_;
};

}  // namespace

bool is_elementwise(const Call& call) {
    const std::string& name = call.kernel->name;
    return find_combination(name) != nullptr || function_named(name).name == name;
}

void lower_element_call(Compilation& compilation, const Call& call) {
    const std::vector<ElementStep> steps = steps_of(call);
    for (const ElementStep& step : steps) {
        if (step.function.rounds && compilation.machine().vector.lane_format != LaneFormat::fp32) {
            refuse("{} needs lanes of fp32; use --set vector.lane_format=fp32", step.function.name);
        }
    }
    VectorWork work = work_of(call);
    if (call.settings.contains("to"))
        work.output_format = parse_number_format(call.settings.at("to"));
    std::map<TensorId, StepWriter::Loader> loaders;
    const std::vector<TensorId> inputs = std::exchange(work.inputs, {});
    for (const TensorId id : inputs) {
        const LogicalTensor& tensor = compilation.tensors()[id].logical;
        if (loaders.contains(id)) continue;
        if (is_known_number(tensor) && (!work.inputs.empty() || id != inputs.back())) {
            loaders[id] = [value = tensor.values->front()](const Slice& slice, int to) {
                slice.code.apply(vec::Opcode::mov, to, slice.code.number(value));
            };
            continue;
        }
        loaders[id] = [position = work.inputs.size()](const Slice& slice, int to) {
            slice.load(to, position);
        };
        work.inputs.push_back(id);
    }
    work.sweeps = {{StepWriter(steps, loaders)}};
    lower_broadcast(compilation, std::move(work));
}

Reference element_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    std::map<TensorId, Values> tensors;
    for (const auto& [operand, values] : inputs) {
        tensors[call.inputs.at(operand)] =
            broadcast_values(*values, call.shapes.at(operand), call.output_shape);
    }
    const std::vector<ElementStep> steps = steps_of(call);
    for (const ElementStep& step : steps) {
        Values values = tensors.at(step.operands.front());
        const Values& z = tensors.at(step.operands[step.operands.size() / 2]);
        const Values& third = tensors.at(step.operands.back());
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] = step.combination != nullptr
                            ? step.combination->exact(values[i], z[i], third[i])
                            : step.function.exact(values[i]);
        }
        tensors[step.result] = std::move(values);
    }
    return {std::move(tensors.at(steps.back().result)),
            lane_error(machine) * static_cast<double>(steps.size())};
}

}  // namespace tpusim
