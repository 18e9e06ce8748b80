#include "workloads/graph/fuse.hpp"

#include <algorithm>
#include <cmath>

#include "workloads/graph/binder.hpp"
#include "workloads/vector/element_pass.hpp"
#include "workloads/vector/kernels.hpp"

namespace tpusim {
namespace {

bool offers(const Kernel& kernel, const std::string& setting, const std::string& choice) {
    const auto found = std::ranges::find(kernel.settings, setting, &SettingDeclaration::name);
    return found != kernel.settings.end() && std::ranges::count(found->choices, choice) > 0;
}

bool has_setting(const Call& call, const std::string& setting, const std::string& choice) {
    const auto found = call.settings.find(setting);
    return found != call.settings.end() && found->second == choice;
}

/// The user has asked for no format or split of its own.
bool is_plain_elementwise(const Call& call) {
    return (!call.fused.empty() || is_elementwise(call)) && has_setting(call, "format", "auto") &&
           has_setting(call, "split", "auto");
}

std::vector<Call> calls_in(const Call& call) {
    return call.fused.empty() ? std::vector{call} : call.fused;
}

/// Goes through the calls once. A call that takes in the one before it keeps its own place, where
/// all the inputs of both have been written.
class Fuser {
public:
    explicit Fuser(Workload workload)
        : workload_(std::move(workload)),
          given_(std::exchange(workload_.calls, {})),
          uses_(workload_.tensors.size()) {
        for (const Call& call : given_) {
            for (const auto& input : call.inputs) ++uses_[input.second];
        }
        for (TensorId id = 0; id < uses_.size(); ++id) {
            on_host_.push_back(!workload_.tensors[id].computed);
            if (workload_.tensors[id].result) ++uses_[id];
        }
    }

    Workload fused() {
        for (Call& call : given_) {
            const auto is_on_host = [&](const auto& input) { return on_host_[input.second]; };
            on_host_[call.output] = call.kernel->only_moves && call.inputs.size() == 1 &&
                                    std::ranges::all_of(call.inputs, is_on_host);
            if (is_plain_elementwise(call)) {
                recognise_gate(call);
                if (!join_as_epilogue(call)) {
                    while (join_elementwise(call)) continue;
                }
            }
            keep(std::move(call));
        }
        for (Call& call : calls_) {
            if (call.kernel != nullptr) workload_.calls.push_back(std::move(call));
        }
        return std::move(workload_);
    }

private:
    void keep(Call call) {
        writers_[call.output] = calls_.size();
        calls_.push_back(std::move(call));
    }
    static void drop(Call& call) { call.kernel = nullptr; }

    /// The call that writes a tensor, where nothing but `reader` needs the tensor.
    Call* sole_supplier(const Call& reader, TensorId id) {
        const auto writer = writers_.find(id);
        if (writer == writers_.end()) return nullptr;
        Count uses = 0;
        for (const Call& step :
             reader.fused.empty() ? std::span(&reader, 1) : std::span(reader.fused)) {
            for (const auto& input : step.inputs) uses += input.second == id ? 1 : 0;
        }
        Call& call = calls_[writer->second];
        const bool alike = call.repeats == reader.repeats && call.layer == reader.layer &&
                           element_count(call.output_shape) == element_count(reader.output_shape);
        return uses == uses_[id] && alike ? &call : nullptr;
    }

    /// The same call, by another kernel.
    [[nodiscard]] Call rebound(const Call& call, const std::string& kernel,
                               const std::map<std::string, TensorId>& inputs) const {
        const Call bound =
            CallBinder(*find_kernel(kernel), {.name = call.name, .inputs = inputs}, workload_)
                .finish();
        Call result = call;
        result.kernel = bound.kernel;
        result.dims = bound.dims;
        result.settings = bound.settings;
        result.inputs = bound.inputs;
        result.reals = bound.reals;
        result.lists = bound.lists;
        result.shapes = bound.shapes;
        return result;
    }

    /// Exporters write SiLU and hard swish as x times a gate of x.
    void recognise_gate(Call& call) {
        if (call.kernel->name != "mul") return;
        for (const auto& [gated, other] : {std::pair("x", "z"), std::pair("z", "x")}) {
            Call* gate = sole_supplier(call, call.inputs.at(gated));
            const TensorId x = call.inputs.at(other);
            if (gate == nullptr || !gate->fused.empty() || !is_plain_elementwise(*gate) ||
                gate->inputs.at("x") != x)
                continue;
            const bool hard = gate->kernel->name == "hard_sigmoid" &&
                              std::abs(6 * gate->reals.at("alpha") - 1) < 1e-6 &&
                              gate->reals.at("beta") == 0.5;
            if (!hard && gate->kernel->name != "sigmoid") continue;
            call = rebound(call, hard ? "hard_swish" : "silu", {{"x", x}});
            --uses_[x];
            return drop(*gate);
        }
    }

    /// Whether a product is rows times one matrix that a `linear` could read.
    [[nodiscard]] bool is_linear_product(const Call& call) const {
        const std::string& name = call.kernel->name;
        if ((name != "gemm" && name != "matmul") || has_setting(call, "transpose_a", "yes"))
            return false;
        const std::string w = name == "gemm" ? "w" : "b";
        return call.shapes.at(w).size() == 2 && on_host_[call.inputs.at(w)];
    }

    /// The host turns a matmul's B around.
    Call as_linear(const Call& product) {
        const bool is_gemm = product.kernel->name == "gemm";
        TensorId w = product.inputs.at(is_gemm ? "w" : "b");
        if (!is_gemm && !has_setting(product, "transpose_b", "yes")) {
            w = workload_.add_call({.kernel = "transpose",
                                    .name = product.name + ".w",
                                    .inputs = {{"x", w}},
                                    .layer = product.layer,
                                    .repeats = product.repeats});
            keep(std::move(workload_.calls.back()));
            workload_.calls.pop_back();
        }
        return rebound(product, "linear", {{"x", product.inputs.at("a")}, {"w", w}});
    }

    /// What an elementwise call would be in the epilogue of the call that writes its operand.
    [[nodiscard]] std::optional<std::string> epilogue_role(const Call& writer, const Call& call,
                                                           const std::string& operand) const {
        const Kernel& kernel = is_linear_product(writer) ? *find_kernel("linear") : *writer.kernel;
        if (!offers(kernel, "activation", "none")) return {};
        const bool activates =
            writer.settings.contains("activation") && !has_setting(writer, "activation", "none");
        const bool has_residual = writer.inputs.contains("residual");
        if (call.inputs.size() == 1) {
            const bool open =
                !activates && !(has_residual && has_setting(writer, "residual_order", "after"));
            if (open && offers(kernel, "activation", call.kernel->name)) return "activation";
            return {};
        }
        if (call.kernel->name != "add" || has_residual ||
            call.inputs.at("x") == call.inputs.at("z"))
            return {};
        const std::string other = operand == "x" ? "z" : "x";
        const Shape& shape = call.shapes.at(other);
        const bool is_row = !shape.empty() && !writer.output_shape.empty() &&
                            element_count(shape) == shape.back() &&
                            shape.back() == writer.output_shape.back();
        if (is_row && on_host_[call.inputs.at(other)] && !activates &&
            !writer.inputs.contains("bias") && offers(kernel, "bias", "yes"))
            return "bias";
        if (element_count(shape) == element_count(call.output_shape) &&
            offers(kernel, "residual", "yes"))
            return "residual";
        return {};
    }

    bool join_as_epilogue(Call& call) {
        // The later of two writers, so that the other's result is there to read.
        std::vector<std::pair<std::string, TensorId>> inputs(call.inputs.begin(),
                                                             call.inputs.end());
        std::ranges::sort(inputs, std::greater(), &std::pair<std::string, TensorId>::second);
        for (const auto& [operand, id] : inputs) {
            Call* writer = sole_supplier(call, id);
            const std::optional<std::string> role =
                writer != nullptr ? epilogue_role(*writer, call, operand) : std::nullopt;
            if (!role) continue;
            Call joined = *writer;
            drop(*writer);
            if (is_linear_product(joined)) joined = as_linear(joined);
            if (*role == "activation") {
                joined.settings["activation"] = call.kernel->name;
                for (const auto& [name, value] : call.reals) joined.reals[name] = value;
            } else {
                const std::string other = operand == "x" ? "z" : "x";
                joined.settings[*role] = "yes";
                joined.inputs[*role] = call.inputs.at(other);
                joined.shapes[*role] = call.shapes.at(other);
            }
            if (*role == "residual") {
                joined.settings["residual_order"] =
                    has_setting(joined, "activation", "none") ? "before" : "after";
            }
            joined.output = call.output;
            call = std::move(joined);
            return true;
        }
        return false;
    }

    /// The tensors that some steps read and do not write, in the order that they are read.
    static std::vector<TensorId> inputs_of(const std::vector<Call>& steps) {
        std::vector<TensorId> inputs;
        for (const Call& step : steps) {
            for (const auto& [operand, id] : step.inputs) {
                if (std::ranges::count(steps, id, &Call::output) + std::ranges::count(inputs, id) ==
                    0)
                    inputs.push_back(id);
            }
        }
        return inputs;
    }

    bool join_elementwise(Call& call) {
        for (const auto& input : call.inputs) {
            Call* writer = sole_supplier(call, input.second);
            if (writer == nullptr || !is_plain_elementwise(*writer)) continue;
            std::vector<Call> steps = calls_in(*writer);
            std::ranges::move(calls_in(call), std::back_inserter(steps));
            const std::vector<TensorId> inputs = inputs_of(steps);
            const auto read = std::ranges::count_if(
                inputs, [&](TensorId id) { return !is_known_number(workload_.tensors[id]); });
            if (steps.size() > kMostElementCalls ||
                read > static_cast<std::ptrdiff_t>(kMostElementInputs))
                continue;
            drop(*writer);
            call.kernel = &fused_elementwise_kernel();
            call.fused = std::move(steps);
            call.reals.clear();
            call.inputs.clear();
            call.shapes.clear();
            for (std::size_t i = 0; i < inputs.size(); ++i) {
                const std::string& operand = call.kernel->inputs.at(i).name;
                call.inputs[operand] = inputs[i];
                call.shapes[operand] = workload_.tensors[inputs[i]].shape;
            }
            return true;
        }
        return false;
    }

    Workload workload_;
    std::vector<Call> given_;
    /// By tensor: the operands that name it, and one more if it is a result.
    std::vector<Count> uses_;
    /// By tensor: whether the host supplies it, or packs it from one that it supplies.
    std::vector<bool> on_host_;
    /// One that a later call has taken in has no kernel.
    std::vector<Call> calls_;
    std::map<TensorId, std::size_t> writers_;
};

}  // namespace

Workload fuse(Workload workload) { return Fuser(std::move(workload)).fused(); }

}  // namespace tpusim
