#include "workloads/vector/fusion.hpp"

#include <cmath>

#include "workloads/vector/functions.hpp"

namespace tpusim {

void declare_activation(Kernel& kernel) {
    kernel.settings.push_back({"activation",
                               {"none", "relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh",
                                "relu6", "leaky_relu", "clip", "hard_swish", "mish"}});
    for (const std::string& choice : kernel.settings.back().choices) {
        const std::vector<RealDeclaration>& reals = function_named(choice).reals;
        kernel.reals.insert(kernel.reals.end(), reals.begin(), reals.end());
    }
}

void declare_bias(Kernel& kernel) {
    kernel.settings.push_back({"bias", {"no", "yes"}});
    kernel.inputs.push_back({"bias", {kernel.output.shape.back()}, {}, true});
}

void declare_residual(Kernel& kernel) {
    kernel.settings.push_back({"residual", {"no", "yes"}});
    kernel.settings.push_back({"residual_order", {"before", "after"}});
    kernel.inputs.push_back({"residual", kernel.output.shape, {}, true});
}

Fusion fusion_of(const Call& call) {
    const auto operand = [&](const std::string& name) {
        const auto found = call.inputs.find(name);
        return found != call.inputs.end() ? std::optional(found->second) : std::nullopt;
    };
    Fusion fusion{operand("bias"), operand("residual")};
    fusion.residual_last = fusion.residual && call.settings.at("residual_order") == "after";
    fusion.activation = call.settings.at("activation");
    Function function = function_with(fusion.activation, call.reals);
    fusion.write = std::move(function.write);
    fusion.exact = std::move(function.exact);
    return fusion;
}

Reference with_fusion(Reference sums, const Call& call, const InputValues& inputs,
                      const Machine& machine) {
    const Fusion fusion = fusion_of(call);
    if (!fusion.changes_sums()) return sums;
    const Values* bias = fusion.bias ? inputs.at("bias") : nullptr;
    const Values* residual = fusion.residual ? inputs.at("residual") : nullptr;
    for (std::size_t i = 0; i < sums.values.size(); ++i) {
        const double sum = sums.values[i] + (bias != nullptr ? (*bias)[i % bias->size()] : 0);
        const double added = residual != nullptr ? (*residual)[i] : 0;
        sums.values[i] =
            fusion.residual_last ? fusion.exact(sum) + added : fusion.exact(sum + added);
    }
    sums.error = std::hypot(sums.error, lane_error(machine));
    return sums;
}

}  // namespace tpusim
