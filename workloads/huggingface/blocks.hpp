#pragma once

#include "workloads/huggingface/pass_writer.hpp"

// The two blocks of a layer, between its norms, fused as serving engines fuse them. Each ends with
// the one projection that sums over its heads or its hidden size, so in a tensor group its result
// may be partial (PassWriter::total()).

namespace tpusim::hf {

TensorId self_attention(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                        TensorId x);
TensorId cross_attention(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                         TensorId x);
/// An MLP, or a mixture of experts.
TensorId feed_forward(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                      TensorId x);
TensorId routed_experts(PassWriter& writer, const LayerConfig& layer, TensorId x, TensorId logits);

}  // namespace tpusim::hf
