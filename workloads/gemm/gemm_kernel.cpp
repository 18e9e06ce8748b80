#include "workloads/gemm/gemm_kernel.hpp"

#include <cmath>

#include "workloads/gemm/exact_product.hpp"
#include "workloads/gemm/lower.hpp"

namespace tpusim {
namespace {

void lower_gemm_call(Compilation& compilation, const Call& call) {
    lower_gemm(compilation,
               {.problem = {call.dim("batch"), call.dim("m"), call.dim("n"), call.dim("k")},
                .a = call.inputs.at("a"),
                .w = call.inputs.at("w"),
                .c = call.output});
}

Reference gemm_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const Count m = call.dim("m");
    const Count n = call.dim("n");
    const Count k = call.dim("k");
    const std::span<const double> a = *inputs.at("a");
    const std::span<const double> w = *inputs.at("w");
    Reference reference{Values(call.product({"batch", "m", "n"})), product_error(machine, k)};
    double squares = 0;
    for (Count i = 0; i < call.dim("batch"); ++i) {
        squares += multiply_exactly(a.subspan(i * m * k, m * k), w.subspan(i * n * k, n * k), k,
                                    std::span(reference.values).subspan(i * m * n, m * n));
    }
    reference.scale = std::sqrt(squares / static_cast<double>(reference.values.size()));
    return reference;
}

}  // namespace

double product_error(const Machine& machine, Count terms) {
    // mxfp7 has 63 steps up to a block's largest element, which is about twice a typical one.
    constexpr double kQuantisation = 0.015;
    constexpr double kFp32Step = 0x1p-23;
    return machine.core().l1_format ? kQuantisation
                                    : kFp32Step * std::sqrt(static_cast<double>(terms));
}

Kernel gemm_kernel() {
    return {.name = "gemm",
            .summary = "C[m,n] = A[m,k] W[n,k]^T, for each of a batch",
            .dims = {{"batch", 1}, {"m"}, {"n"}, {"k"}},
            .inputs = {{"a", {"batch", "m", "k"}}, {"w", {"batch", "n", "k"}, {"k"}}},
            .output = {"c", {"batch", "m", "n"}},
            .macs =
                [](const Call& call) {
                    return call.product({"batch", "m", "n", "k"});
                },
            .lower = lower_gemm_call,
            .reference = gemm_reference,
            .multiplied = {"a", "w"}};
}

}  // namespace tpusim
