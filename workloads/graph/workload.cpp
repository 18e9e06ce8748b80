#include "workloads/graph/workload.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/graph/binder.hpp"

namespace tpusim {

Dims bound_dims(const Kernel& kernel, const Dims& given) {
    return CallBinder(kernel, {.dims = given}, {}).finish().dims;
}

Count Call::product(const std::vector<std::string>& dim_names) const {
    Count result = 1;
    for (const std::string& dim_name : dim_names) result = checked_mul(result, dim(dim_name));
    return result;
}

Count LogicalTensor::elements() const { return element_count(shape); }

TensorId Workload::add_input(std::string tensor_name, Shape shape) {
    tensors.push_back({std::move(tensor_name), std::move(shape)});
    return tensors.size() - 1;
}

TensorId Workload::add_call(const CallRequest& request) {
    const Kernel* kernel = find_kernel(request.kernel);
    for (const std::shared_ptr<const Kernel>& own : own_kernels) {
        if (own->name == request.kernel) kernel = own.get();
    }
    if (kernel == nullptr) {
        refuse("there is no kernel '{}'; {}", excerpt(request.kernel),
               suggest(request.kernel, kernel_names()));
    }
    const bool lone = request.name.empty();
    Call call = CallBinder(*kernel, request, *this).finish();
    for (const OperandDeclaration& operand : kernel->inputs) {
        const auto shape = call.shapes.find(operand.name);
        if (shape == call.shapes.end() || call.inputs.contains(operand.name)) continue;
        call.inputs[operand.name] =
            add_input(lone ? operand.name : call.name + "." + operand.name, shape->second);
    }
    const std::string& default_name = lone ? kernel->output.name : call.name;
    call.output =
        add_input(request.output.empty() ? default_name : request.output, call.output_shape);
    tensors.back().computed = true;
    calls.push_back(std::move(call));
    return calls.back().output;
}

Count Workload::macs() const {
    Count total = 0;
    for (const Call& call : calls) {
        if (!call.kernel->macs) continue;
        total = checked_add(total, checked_mul(call.kernel->macs(call), call.repeats));
    }
    return total;
}

}  // namespace tpusim
