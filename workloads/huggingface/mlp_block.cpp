#include "workloads/huggingface/blocks.hpp"

namespace tpusim::hf {
namespace {

/// `prefix` tells the shared experts' operators from a plain MLP's.
TensorId dense_mlp(PassWriter& writer, const MlpConfig& mlp, const std::string& prefix, TensorId x,
                   Count width, Count size, bool quantised) {
    TensorId hidden = 0;
    if (mlp.gated) {
        const TensorId both = writer.linear(prefix + "gate_up", x, {2 * size, mlp.bias, quantised});
        const TensorId gate = writer.columns(both, 0, size);
        const TensorId up = writer.columns(both, size, size);
        hidden = writer.combine(mlp.activation + "_mul", prefix + "gating", gate, up);
    } else {
        hidden = writer.linear(prefix + "up", x, {size, mlp.bias, quantised, mlp.activation});
    }
    return writer.linear(prefix + "down", hidden, {width, mlp.bias, quantised});
}

}  // namespace

TensorId feed_forward(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                      TensorId x) {
    const MlpConfig& mlp = layer.mlp.value();
    if (mlp.experts == 0) {
        return dense_mlp(writer, mlp, "", x, model.hidden, mlp.size, layer.quantised.mlp);
    }
    const auto branch = [&](const std::string& name, TensorId tensor) {
        return mlp.branch_norms ? writer.norm(model.norm, name, tensor) : tensor;
    };
    const TensorId logits =
        writer.linear("router", branch("router_norm", x), {mlp.experts, mlp.router_bias});
    const TensorId routed = writer.call(
        {.kernel = "experts",
         .name = "experts",
         .inputs = {{"x", branch("experts_norm", x)}, {"logits", logits}},
         .dims = {{"hidden", mlp.size}, {"top_k", mlp.top_k}, {"seed", writer.pass().seed}},
         .settings = {{"routing", writer.pass().routing},
                      {"activation", mlp.activation},
                      {"bias", mlp.bias ? "yes" : "no"}},
         .quantised = layer.quantised.experts});
    if (mlp.shared_size == 0) return routed;
    TensorId shared =
        dense_mlp(writer, mlp, "shared_", x, model.hidden, mlp.shared_size, layer.quantised.shared);
    if (mlp.shared_gate) {
        const TensorId gate = writer.linear("shared_gate", x, {.n = 1, .activation = "sigmoid"});
        shared = writer.combine("mul", "shared_weight", shared, gate);
    }
    shared = branch("shared_norm", shared);
    return writer.combine("add", "shared_sum", branch("routed_norm", routed), shared);
}

}  // namespace tpusim::hf
