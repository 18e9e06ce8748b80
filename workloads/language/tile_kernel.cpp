#include "workloads/language/tile_kernel.hpp"

#include <algorithm>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/language/plan.hpp"
#include "workloads/language/reference.hpp"

namespace tpusim::language {
namespace {

using Factors = std::vector<Expression>;

/// A product of factors that must come to a size.
struct SizeEquation {
    Factors factors;
    Count size;
    std::string source;
};

Factors all_factors(const TensorDeclaration& tensor) {
    Factors all;
    for (const Factors& axis : tensor.axes) all.insert(all.end(), axis.begin(), axis.end());
    return all;
}

bool same_factors(const Factors& a, const Factors& b) {
    return std::ranges::equal(a, b, [](const Expression& x, const Expression& y) {
        return x.name == y.name && x.integer == y.integer;
    });
}

/// A shape has a size for each factor, or else for each axis. Axes match from the right, and the
/// first takes all that are left.
void add_equations(const TensorDeclaration& tensor, const CallBinder& binder,
                   std::vector<SizeEquation>& equations) {
    std::span<const Count> sizes = binder.required(tensor.name);
    const std::string source = binder.source(tensor.name);
    if (const Factors factors = all_factors(tensor); factors.size() == sizes.size()) {
        for (std::size_t i = 0; i < sizes.size(); ++i)
            equations.push_back({{factors[i]}, sizes[i], source});
        return;
    }
    for (std::size_t axis = tensor.axes.size(); axis-- > 1;) {
        equations.push_back({tensor.axes[axis], sizes.empty() ? 1 : sizes.back(), source});
        if (!sizes.empty()) sizes = sizes.first(sizes.size() - 1);
    }
    equations.push_back({tensor.axes.front(), element_count(sizes), source});
}

/// Gives whether the equation is done with.
bool solve(const SizeEquation& equation, CallBinder& binder) {
    if (const Expression& first = equation.factors.front();
        equation.factors.size() == 1 && !first.name.empty()) {
        binder.bind(first.name, equation.size, equation.source);
        return true;
    }
    Count known = 1;
    std::vector<std::string> unknown;
    std::vector<std::string> parts;
    for (const Expression& factor : equation.factors) {
        if (!factor.name.empty() && !binder.has(factor.name)) {
            unknown.push_back(parts.emplace_back(factor.name));
            continue;
        }
        const Count size = factor.name.empty() ? factor.integer : binder.dim(factor.name);
        parts.push_back(factor.name.empty() ? std::to_string(size)
                                            : fmt::format("{} ({})", factor.name, size));
        known = checked_mul(known, size);
    }
    if (unknown.size() > 1) return false;
    if (known == 0 || (unknown.empty() ? equation.size != known : equation.size % known != 0)) {
        refuse("{} cannot be {}, as it is {}; make the two agree", join(parts, " * "),
               equation.size, equation.source);
    }
    if (!unknown.empty()) binder.bind(unknown.front(), equation.size / known, equation.source);
    return true;
}

void bind_dims(const KernelText& text, CallBinder& binder) {
    std::vector<SizeEquation> equations;
    for (const TensorDeclaration& tensor : text.tensors) {
        if (binder.shape(tensor.name) != nullptr) add_equations(tensor, binder, equations);
    }
    const std::vector<DimDeclaration>& dims = binder.call().kernel->dims;
    while (!equations.empty()) {
        if (std::erase_if(equations, [&](const SizeEquation& one) { return solve(one, binder); }) >
            0)
            continue;
        // The shapes leave these open, so one takes its preset, or else is missed.
        std::vector<const DimDeclaration*> open;
        for (const DimDeclaration& dim : dims) {
            const auto names_it = [&](const SizeEquation& one) {
                return std::ranges::count(one.factors, dim.name, &Expression::name) > 0;
            };
            if (!binder.has(dim.name) && std::ranges::any_of(equations, names_it))
                open.push_back(&dim);
        }
        const auto preset = std::ranges::find_if(
            open, [](const DimDeclaration* dim) { return dim->preset.has_value(); });
        binder.dim((preset == open.end() ? open.front() : *preset)->name);
    }
    for (const DimDeclaration& dim : dims) binder.dim(dim.name);
}

/// The output has as many axes as the first input came with, where the two are alike.
Shape bind_shapes(const KernelText& text, CallBinder& binder) {
    bind_dims(text, binder);
    const Dims& dims = binder.call().dims;
    const TensorDeclaration& first = text.tensors.front();
    const TensorDeclaration& output = text.tensors.back();
    for (const TensorDeclaration& input : std::span(text.tensors).first(text.tensors.size() - 1)) {
        binder.supply(input.name, input.shape(dims));
    }
    const Shape& given = binder.required(first.name);
    Shape shape = output.shape(dims);
    if (given.size() <= first.axes.size()) return shape;
    if (given.size() == all_factors(first).size()) return output.factors(dims);
    if (!same_factors(first.axes.front(), output.axes.front())) return shape;
    shape.erase(shape.begin());
    shape.insert(shape.begin(), given.begin(), given.end() - std::ssize(first.axes) + 1);
    return shape;
}

/// Seeded weights are scaled so that sums stay near 1. A weight is a matrix after the first input,
/// and it is summed over the dim that the output lacks.
std::vector<std::string> summed_dims(const KernelText& text, const TensorDeclaration& input) {
    if (!text.multiplies || &input == &text.tensors.front() || input.axes.size() != 2) return {};
    const Factors kept = all_factors(text.tensors.back());
    for (const Factors* axis : {&input.axes.back(), &input.axes.front()}) {
        const std::string& dim = axis->front().name;
        if (axis->size() == 1 && !dim.empty() &&
            std::ranges::count(kept, dim, &Expression::name) == 0)
            return {dim};
    }
    return {};
}

TileProgram on_any_machine(const KernelText& text, const Call& call) {
    return bind_kernel(text, call.dims, {});
}

}  // namespace

std::shared_ptr<const Kernel> kernel_from_text(std::string_view text, const std::string& source) {
    const auto parsed = std::make_shared<const KernelText>(parse_kernel(text, source));
    Kernel kernel{
        .name = parsed->name + std::string(kKernelSuffix),
        .summary = parsed->place,
        .dims = parsed->dims,
        .output = {parsed->tensors.back().name},
        .lower = [parsed](Compilation& compilation,
                          const Call& call) { lower_kernel(compilation, *parsed, call); },
        .reference =
            [parsed](const Call& call, const InputValues& inputs, const Machine& machine) {
                return reference_on(machine, *parsed, call.dims, inputs);
            },
        .shape = [parsed](CallBinder& binder) { return bind_shapes(*parsed, binder); }};
    for (const TensorDeclaration& input :
         std::span(parsed->tensors).first(parsed->tensors.size() - 1)) {
        kernel.inputs.push_back({.name = input.name, .summed_over = summed_dims(*parsed, input)});
    }
    if (parsed->multiplies)
        kernel.macs = [parsed](const Call& call) { return on_any_machine(*parsed, call).macs(); };
    return std::make_shared<const Kernel>(std::move(kernel));
}

std::shared_ptr<const Kernel> load_kernel(const std::string& path) {
    return kernel_from_text(read_small_text(path), path);
}

Workload lone_workload(const std::shared_ptr<const Kernel>& kernel, const Dims& dims,
                       const Settings& settings) {
    Workload workload;
    workload.own_kernels = {kernel};
    workload.add_call({.kernel = kernel->name, .dims = dims, .settings = settings});
    Call& call = workload.calls.front();
    call.name.resize(call.name.size() - kKernelSuffix.size());
    workload.name = call.op = call.name;
    for (const DimDeclaration& dim : kernel->dims) {
        if (call.dim(dim.name) != dim.preset)
            workload.name += fmt::format(" {}={}", dim.name, call.dim(dim.name));
    }
    return workload;
}

GivenArray exact_output(std::string_view text, const std::string& source, const Dims& dims,
                        const GivenArrays& arrays) {
    Workload workload;
    workload.own_kernels = {kernel_from_text(text, source)};
    CallRequest request{.kernel = workload.own_kernels.front()->name, .dims = dims};
    InputValues inputs;
    for (const auto& [name, array] : arrays) {
        request.inputs[name] = workload.add_input(name, array.shape);
        inputs[name] = array.values.get();
    }
    for (const OperandDeclaration& input : workload.own_kernels.front()->inputs) {
        if (!inputs.contains(input.name))
            refuse("input {} has no values; give every input", input.name);
    }
    workload.add_call(request);
    const Call& call = workload.calls.front();
    const KernelText parsed = parse_kernel(text, source);
    on_any_machine(parsed, call);
    return {call.output_shape,
            std::make_shared<const Values>(interpret(parsed, call.dims, inputs))};
}

}  // namespace tpusim::language
