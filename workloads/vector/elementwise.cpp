#include <algorithm>
#include <cmath>

#include "workloads/graph/binder.hpp"
#include "workloads/vector/combinations.hpp"
#include "workloads/vector/element_pass.hpp"
#include "workloads/vector/kernels.hpp"
#include "workloads/vector/scaled_store.hpp"

namespace tpusim {
namespace {

constexpr double kLargestFp8 = 448;

/// The inputs broadcast against each other. One that is left out has the others' shape.
Shape broadcast_operands(CallBinder& binder) {
    if (binder.call().shapes.empty()) return binder.bind_as_declared();
    Shape result;
    for (const auto& given : binder.call().shapes) result = broadcast(result, given.second);
    const std::string source = binder.call().shapes.size() == 1
                                   ? binder.source(binder.call().shapes.begin()->first)
                                   : "in the result " + shape_text(result);
    const Count columns = result.empty() ? 1 : result.back();
    binder.bind("n", columns, source);
    binder.bind("m", element_count(result) / columns, source);
    for (const OperandDeclaration& operand : binder.call().kernel->inputs) {
        if (!operand.optional) binder.supply(operand.name, result);
    }
    return result;
}

Kernel element_kernel(std::string_view name, std::string_view formula,
                      const std::vector<std::string>& other_inputs = {}) {
    Kernel kernel = vector_kernel(std::string(name), "y = " + std::string(formula));
    for (const std::string& input : other_inputs) kernel.inputs.push_back({input, {"m", "n"}});
    kernel.shape = broadcast_operands;
    kernel.lower = lower_element_call;
    kernel.reference = element_reference;
    return kernel;
}

NumberFormat quantised_format(const Call& call) {
    return parse_number_format(call.settings.at("to")).value();
}

/// The result is in entries, as a GEMM reads it.
void lower_scaling(Compilation& compilation, const VectorWork& work, NumberFormat format,
                   double gain) {
    const TensorId x = work.inputs.front();
    const TensorId y = work.outputs.front();
    const TensorLayout layout =
        TensorLayout::tiled(1, work.matrix, entry_block(compilation.machine()), {});
    const Stored source =
        compilation.written(x)
            ? read_for_scaling(compilation, x, layout, work.matrix.columns, format)
            : compilation.read(x, layout, work.input_format.value_or(compilation.result_format()));
    const TensorState& input = compilation.tensors()[x];
    compilation.set_range(y, gain * input.reach, gain * input.typical);
    store_scaled(compilation, source, y, format, "", gain);
    // Only a power of two multiplies exactly.
    if (gain == std::exp2(std::logb(gain))) compilation.mark_exact(y);
}

Kernel quantise_kernel() {
    Kernel kernel =
        vector_kernel("quantise", "y = gain x, held within the range of a narrow format");
    kernel.dims.push_back({"gain", 1});
    std::vector<std::string> targets = format_names(number_formats(
        [](NumberFormat format) { return is_scaled(format) && is_operand(format); }));
    targets.emplace(targets.begin(), name(NumberFormat::fp8));
    kernel.settings.push_back({"to", targets});
    kernel.lower = [](Compilation& compilation, const Call& call) {
        const auto gain = static_cast<double>(call.dim("gain"));
        const NumberFormat format = quantised_format(call);
        if (is_scaled(format)) return lower_scaling(compilation, work_of(call), format, gain);
        lower_quantising(compilation, work_of(call), gain);
    };
    kernel.reference = [](const Call& call, const InputValues& inputs, const Machine& machine) {
        Reference reference{*inputs.at("x"), lane_error(machine)};
        const auto gain = static_cast<double>(call.dim("gain"));
        for (double& value : reference.values) {
            value *= gain;
            if (!is_scaled(quantised_format(call)))
                value = std::clamp(value, -kLargestFp8, kLargestFp8);
        }
        return reference;
    };
    return kernel;
}

RowSplit split_named(const std::string& choice) {
    if (choice == "auto") return RowSplit::where_quicker;
    return choice == "yes" ? RowSplit::always : RowSplit::never;
}

}  // namespace

void lower_quantising(Compilation& compilation, VectorWork work, double gain) {
    const auto scale = [gain](const Slice& slice) {
        Code& code = slice.code;
        slice.load(0, 0);
        code.apply(vec::Opcode::mul, 0, vec::v(0), code.number(gain));
        code.apply(vec::Opcode::min, 0, vec::v(0), code.number(kLargestFp8));
        code.apply(vec::Opcode::max, 0, vec::v(0), code.number(-kLargestFp8));
        slice.store(0, 0);
    };
    work.sweeps = {{scale}};
    work.output_format = NumberFormat::fp8;
    lower_elements(compilation, work);
}

Kernel vector_kernel(std::string name, std::string summary) {
    return {.name = std::move(name),
            .summary = std::move(summary),
            .dims = {{"m"}, {"n"}},
            .settings = {{"format", {"auto", "fp16", "bf16", "fp8", "fp32"}},
                         {"split", {"auto", "no", "yes"}}},
            .inputs = {{"x", {"m", "n"}}},
            .output = {"y", {"m", "n"}},
            .shape = keeping_leading_axes};
}

VectorWork work_of(const Call& call) {
    VectorWork work{.matrix = {call.dim("m"), call.dim("n")},
                    .outputs = {call.output},
                    .input_format = parse_number_format(call.settings.at("format")),
                    .split = split_named(call.settings.at("split"))};
    for (const OperandDeclaration& operand : call.kernel->inputs) {
        if (!call.inputs.contains(operand.name)) continue;
        (operand.shape.size() == 1 ? work.parameters : work.inputs)
            .push_back(call.inputs.at(operand.name));
    }
    return work;
}

RowSweep element_sweep(const Function& function, std::optional<vec::Opcode> combine) {
    return {[&function, combine](const Slice& slice) {
        slice.load(0, 0);
        function.write(slice.code);
        if (combine) {
            slice.load(1, 1);
            slice.code.apply(*combine, 0, vec::v(0), vec::v(1));
        }
        slice.store(0, 0);
    }};
}

std::vector<Kernel> elementwise_kernels() {
    std::vector<Kernel> list;
    for (const Function& function : functions()) {
        list.push_back(element_kernel(function.name, function.formula));
        list.back().reals = function.reals;
        list.back().inputs.front().positive = function.singular || function.name == "pow";
    }
    list.push_back(element_kernel("cast", "x, in another format"));
    list.back().settings.push_back({"to", {"fp8", "fp16", "bf16", "fp32"}});
    list.push_back(quantise_kernel());
    for (const Combination& combination : combinations()) {
        list.push_back(element_kernel(combination.name, combination.formula, combination.others));
        list.back().inputs.back().positive = combination.singular;
    }
    return list;
}

const Kernel& fused_elementwise_kernel() {
    static const Kernel kernel = [] {
        Kernel fused = element_kernel("elementwise", "several elementwise kernels in one pass");
        fused.inputs.clear();
        for (std::size_t i = 0; i <= 2 * kMostElementCalls; ++i) {
            fused.inputs.push_back({"x" + std::to_string(i), {"m", "n"}, {}, true});
        }
        return fused;
    }();
    return kernel;
}

}  // namespace tpusim
