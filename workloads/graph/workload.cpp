#include "workloads/graph/workload.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

constexpr Count kLargestDim = Count{1} << 31;

Count product_of(std::span<const Count> sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), Count{1}, checked_mul);
}

template <typename Declaration>
const Declaration& declared_as(const std::vector<Declaration>& declarations,
                               const std::string& name, const Kernel& kernel,
                               std::string_view what) {
    std::vector<std::string> names;
    for (const Declaration& declaration : declarations) {
        if (declaration.name == name) return declaration;
        names.push_back(declaration.name);
    }
    if (names.empty()) refuse("{} takes no {}; leave out '{}'", kernel.name, what, excerpt(name));
    refuse("{} has no {} '{}'; it has {}", kernel.name, what, excerpt(name), join(names, ", "));
}

/// Gives each of a kernel's dims one value, and remembers where that came from.
class DimBinder {
public:
    DimBinder(const Kernel& kernel, const CallRequest& request, const Workload& workload)
        : kernel_(kernel), request_(request), workload_(workload) {
        for (const auto& [name, value] : request.dims) {
            bind(declared_as(kernel.dims, name, kernel, "dim").name, value, "as given");
        }
        bind_operands();
        for (const DimDeclaration& dim : kernel.dims) complete(dim);
        if (!kernel.derive) return;
        Dims derived = dims_;
        kernel.derive(derived);
        for (const auto& [name, value] : derived) bind(name, value, "by the other dims");
    }

    [[nodiscard]] const Dims& dims() const { return dims_; }

    [[nodiscard]] Shape shape_of(const OperandDeclaration& operand) const {
        Shape shape;
        for (const std::string& dim : operand.shape) shape.push_back(dims_.at(dim));
        if (leads_with_preset(operand) && shape.front() == 1) shape.erase(shape.begin());
        return shape;
    }

private:
    void bind(const std::string& name, Count value, const std::string& source) {
        const auto [bound, fresh] = dims_.emplace(name, value);
        if (fresh) sources_[name] = source;
        if (bound->second != value) {
            refuse("{}'s dim {} is {} {}, but {} {}; make the two agree", kernel_.name, name,
                   bound->second, sources_[name], value, source);
        }
    }

    [[nodiscard]] bool leads_with_preset(const OperandDeclaration& operand) const {
        return operand.shape.size() > 1 &&
               std::any_of(kernel_.dims.begin(), kernel_.dims.end(), [&](const auto& dim) {
                   return dim.name == operand.shape.front() && dim.preset;
               });
    }

    /// A leading dim with a preset is left out of all the operands if one of them lacks it.
    [[nodiscard]] bool leaves_out_first(const OperandDeclaration& operand) const {
        if (!leads_with_preset(operand)) return false;
        return std::any_of(kernel_.inputs.begin(), kernel_.inputs.end(), [&](const auto& other) {
            const auto given = request_.inputs.find(other.name);
            return given != request_.inputs.end() && other.shape.front() == operand.shape.front() &&
                   workload_.tensors[given->second].shape.size() < other.shape.size();
        });
    }

    void bind_operands() {
        for (const auto& [name, id] : request_.inputs) {
            const OperandDeclaration& operand = declared_as(kernel_.inputs, name, kernel_, "input");
            const LogicalTensor& tensor = workload_.tensors[id];
            const std::string source =
                fmt::format("in tensor {} {}", excerpt(tensor.name), shape_text(tensor.shape));
            const std::size_t first = leaves_out_first(operand) ? 1 : 0;
            if (first == 1) bind(operand.shape.front(), 1, source);
            std::span<const Count> sizes = tensor.shape;
            for (std::size_t axis = operand.shape.size() - 1; axis > first; --axis) {
                bind(operand.shape[axis], sizes.empty() ? 1 : sizes.back(), source);
                if (!sizes.empty()) sizes = sizes.first(sizes.size() - 1);
            }
            bind(operand.shape[first], product_of(sizes), source);
        }
    }

    void complete(const DimDeclaration& dim) {
        if (!dims_.contains(dim.name)) {
            if (!dim.preset) {
                refuse("{}'s dim {} has no value; {}", kernel_.name, dim.name,
                       request_.name.empty() ? fmt::format("add --dim {}=N", dim.name)
                                             : "give it under dims, or name an input that has it");
            }
            bind(dim.name, *dim.preset, "by default");
        }
        if (dims_[dim.name] < dim.least || dims_[dim.name] > kLargestDim) {
            refuse("{}'s dim {} is {}; it must be from {} to {}", kernel_.name, dim.name,
                   dims_[dim.name], dim.least, grouped(kLargestDim));
        }
    }

    const Kernel& kernel_;
    const CallRequest& request_;
    const Workload& workload_;
    Dims dims_;
    std::map<std::string, std::string> sources_;
};

}  // namespace

Settings bound_settings(const Kernel& kernel, const Settings& given) {
    Settings settings;
    for (const auto& [name, value] : given) {
        const auto& choices = declared_as(kernel.settings, name, kernel, "option").choices;
        settings[name] = lowercase(value);
        // As YAML and spreadsheets spell them.
        if (settings[name] == "true") settings[name] = "yes";
        if (settings[name] == "false") settings[name] = "no";
        if (std::count(choices.begin(), choices.end(), settings[name]) == 0) {
            refuse("{} cannot be '{}'; {}", name, excerpt(value), suggest(value, choices));
        }
    }
    for (const SettingDeclaration& setting : kernel.settings) {
        settings.emplace(setting.name, setting.choices.front());
    }
    return settings;
}

Dims bound_dims(const Kernel& kernel, const Dims& given) {
    return DimBinder(kernel, {.dims = given}, {}).dims();
}

Count Call::product(const std::vector<std::string>& dim_names) const {
    Count result = 1;
    for (const std::string& dim_name : dim_names) result = checked_mul(result, dim(dim_name));
    return result;
}

Count LogicalTensor::elements() const { return product_of(shape); }

std::string shape_text(const Shape& shape) {
    std::vector<std::string> sizes;
    for (const Count size : shape) sizes.push_back(std::to_string(size));
    return "[" + join(sizes, ", ") + "]";
}

TensorId Workload::add_input(std::string tensor_name, Shape shape) {
    tensors.push_back({std::move(tensor_name), std::move(shape)});
    return tensors.size() - 1;
}

TensorId Workload::add_call(const CallRequest& request) {
    const Kernel* kernel = find_kernel(request.kernel);
    if (kernel == nullptr) {
        refuse("there is no kernel '{}'; {}", excerpt(request.kernel),
               suggest(request.kernel, kernel_names()));
    }
    const bool lone = request.name.empty();
    const DimBinder binder(*kernel, request, *this);
    Call call{
        kernel,        lone ? kernel->name : request.name,        request.layer, request.repeats,
        binder.dims(), bound_settings(*kernel, request.settings), request.inputs};
    call.reals = request.reals;
    call.lists = request.lists;
    for (const OperandDeclaration& operand : kernel->inputs) {
        const auto setting = call.settings.find(operand.name);
        const bool wanted =
            !operand.optional || (setting != call.settings.end() && setting->second == "yes");
        if (!wanted || call.inputs.contains(operand.name)) continue;
        call.inputs[operand.name] = add_input(lone ? operand.name : call.name + "." + operand.name,
                                              binder.shape_of(operand));
    }
    const std::string& default_name = lone ? kernel->output.name : call.name;
    call.output = add_input(request.output.empty() ? default_name : request.output,
                            binder.shape_of(kernel->output));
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
