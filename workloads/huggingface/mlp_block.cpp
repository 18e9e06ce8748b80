#include "workloads/huggingface/blocks.hpp"

namespace tpusim::hf {
namespace {

/// `prefix` tells the shared experts' operators from a plain MLP's.
TensorId dense_mlp(PassWriter& writer, const MlpConfig& mlp, const std::string& prefix, TensorId x,
                   Count width, Count size, bool quantised) {
    const HeldAxis part = by_rank(size, part_size(size, writer.pass().split.tensor));
    const PassWriter::Linear linear{width, mlp.bias, quantised};
    TensorId hidden = 0;
    if (mlp.gated) {
        const TensorId both = writer.linear_to(joined({part, part}), prefix + "gate_up", x, linear);
        const TensorId gate = writer.columns(both, 0, part.held);
        const TensorId up = writer.columns(both, part.held, part.held);
        hidden = writer.combine(mlp.activation + "_mul", prefix + "gating", gate, up);
    } else {
        hidden = writer.linear_to(
            part, prefix + "up", x,
            {.bias = mlp.bias, .quantised = quantised, .activation = mlp.activation});
    }
    return writer.linear_from(part, prefix + "down", hidden, linear);
}

}  // namespace

TensorId feed_forward(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                      TensorId x) {
    const MlpConfig& mlp = layer.mlp.value();
    if (mlp.experts == 0) {
        return dense_mlp(writer, mlp, "", x, model.hidden, mlp.size, layer.quantised.mlp);
    }
    const auto branch = [&](const std::string& name, TensorId tensor) {
        return mlp.branch_norms ? writer.norm(model.norm, name, writer.total(tensor)) : tensor;
    };
    const TensorId logits =
        writer.linear("router", branch("router_norm", x), {mlp.experts, mlp.router_bias});
    const TensorId routed = routed_experts(writer, layer, branch("experts_norm", x), logits);
    if (mlp.shared_size == 0) return routed;
    TensorId shared =
        dense_mlp(writer, mlp, "shared_", x, model.hidden, mlp.shared_size, layer.quantised.shared);
    if (mlp.shared_gate) {
        const TensorId gate = writer.linear("shared_gate", x, {.n = 1, .activation = "sigmoid"});
        shared = writer.combine("mul", "shared_weight", shared, gate);
    }
    shared = branch("shared_norm", shared);
    return writer.add("shared_sum", branch("routed_norm", routed), shared);
}

}  // namespace tpusim::hf
