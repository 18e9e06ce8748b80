#pragma once

#include "workloads/huggingface/pass_writer.hpp"

// The two blocks of a layer, between its norms, fused as serving engines fuse them. Each takes its
// sizes from the LayerConfig alone, and ends with the one projection that sums over its heads or
// its hidden size. So a chip's share of a layer is a LayerConfig with fewer heads and a smaller
// MLP.

namespace tpusim::hf {

TensorId self_attention(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                        TensorId x);
TensorId cross_attention(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                         TensorId x);
/// An MLP, or a mixture of experts.
TensorId feed_forward(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                      TensorId x);

}  // namespace tpusim::hf
