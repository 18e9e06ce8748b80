#include "sim/calibrate/operations.hpp"

#include <algorithm>
#include <map>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/compile.hpp"

namespace tpusim::calibrate {
namespace {

/// A table's name for a kernel.
struct Alias {
    std::string kernel;
    /// The column of each dim that is not in the column of its own name.
    std::map<std::string, std::string> columns;
    Settings settings;
};

Alias resolve_alias(const std::string& op) {
    if (op == "attn_prefill") {
        return {"attention_prefill", {{"tokens", "m"}, {"head_size", "k"}}, {{"cache", "yes"}}};
    }
    if (op == "attn_decode") return {"attention_decode", {{"context", "n"}, {"head_size", "k"}}};
    if (op.starts_with("mla_")) {
        Alias alias{op, {{"head_size", "k"}, {"value_size", "v"}, {"context", "n"}}};
        if (op == "mla_decode") return alias;
        if (op == "mla_prefill") alias.kernel = "attention_prefill";
        alias.columns["tokens"] = "m";
        alias.settings["cache"] = "yes";
        return alias;
    }
    // Serving libraries give each token to one thread block.
    if (op == "cast_fp8") return {"quantise", {}, {{"split", "no"}}};
    return {op == "quant_gemm" ? "gemm" : op};
}

/// Activations in bf16 are quantised, and then multiplied.
Workload quantised_gemm(const Dims& dims, std::optional<NumberFormat> dtype) {
    Settings settings = {{"format", "bf16"}};
    if (dtype && is_scaled(*dtype)) settings["to"] = name(*dtype);
    const Call product = lone_kernel("gemm", dims).calls.front();
    Workload workload{.name = "quant_gemm"};
    const TensorId quantised = workload.add_call(
        {.kernel = "quantise",
         .name = "quantise",
         .dims = {{"m", product.product({"batch", "m"})}, {"n", product.dim("k")}},
         .settings = settings});
    workload.add_call(
        {.kernel = "gemm", .name = "gemm", .inputs = {{"a", quantised}}, .dims = dims});
    return workload;
}

}  // namespace

void set_operation(Sample& sample, const std::string& op, const ColumnReader& column) {
    Alias alias = resolve_alias(op);
    const Kernel* kernel = find_kernel(alias.kernel);
    if (kernel == nullptr)
        refuse("op '{}' is no kernel; {}", excerpt(op), suggest(op, kernel_names()));
    Dims dims;
    for (const DimDeclaration& dim : kernel->dims) {
        const std::string& source = alias.columns.emplace(dim.name, dim.name).first->second;
        if (const std::optional<Count> value = column.number(source)) {
            dims[dim.name] = *value;
        } else if (!dim.preset) {
            refuse("{}'s dim {} has no value; give it in a column named {}", op, dim.name, source);
        }
    }
    // A table gives the width of the input, where the gate and what it scales lie side by side.
    if (op == "silu_mul" && dims.contains("n")) {
        if (dims["n"] % 2 != 0) refuse("silu_mul's n spans both of its inputs; make it even");
        dims["n"] /= 2;
    }
    const auto is_format = [](const SettingDeclaration& setting) {
        return setting.name == "format";
    };
    if (sample.dtype && std::any_of(kernel->settings.begin(), kernel->settings.end(), is_format)) {
        alias.settings["format"] = name(*sample.dtype);
        sample.dtype.reset();
    }
    for (const SettingDeclaration& setting : kernel->settings) {
        if (const auto word = column.word(setting.name)) alias.settings[setting.name] = *word;
    }
    sample.workload = op == "quant_gemm" ? quantised_gemm(dims, sample.dtype)
                                         : lone_kernel(alias.kernel, dims, alias.settings);
}

}  // namespace tpusim::calibrate
