#pragma once

#include "workloads/graph/model_facts.hpp"
#include "workloads/huggingface/model_config.hpp"

namespace tpusim::hf {

/// The parameters and a token's multiply-adds, in closed form. Of an encoder-decoder, the active
/// parameters and the multiply-adds are those of a decode step. Of a model of images, the
/// multiply-adds are those of one image.
ModelFacts count_parameters(const ModelConfig& model);
/// Of the layers from `first` to before `end`, numbered through the encoder and the decoder. A
/// stack's input goes with its first layer, and its head with its last.
ModelFacts count_parameters(const ModelConfig& model, Count first, Count end);

/// The values that one sequence keeps in the cache after `length` tokens.
Count cached_values(const ModelConfig& model, Count length);
/// The same for the keys and values that cross-attention makes of `source_length` tokens.
Count cached_source_values(const ModelConfig& model, Count source_length);

/// The keys that a decode step sees, as a mean over the contexts from `first` to `last`.
Count mean_visible_keys(const AttentionConfig& attention, Count first, Count last);

}  // namespace tpusim::hf
