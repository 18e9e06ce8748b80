#pragma once

#include "workloads/huggingface/model_config.hpp"
#include "workloads/split/plan.hpp"

// One chip's share of a model. Where a size does not divide, each chip has room for the largest
// part, and the rest is zeros.

namespace tpusim::hf {

struct HeadShare {
    /// A chip takes whole KV heads with their queries. With fewer KV heads than chips, several
    /// chips keep a copy of each, and share its queries.
    HeadShare(const AttentionConfig& whole, Count ranks);

    HeldAxis heads;
    HeldAxis kv_heads;
    Count kv_copies = 1;
    /// The block as this chip has it.
    AttentionConfig block;
};

/// The experts are dealt first within a tensor group, and then over the replicas.
struct ExpertShare {
    ExpertShare(const MlpConfig& whole, const Split& split);

    /// Their product is Split::expert.
    Count in_group;
    Count replicas;
    /// The neighbours that hold the same experts, each with a part of their hidden size.
    Count ranks;
    Count held;
    /// Spare places hold the first experts again.
    HeldAxis experts;
    HeldAxis hidden;
};

/// Padded as engines pad it, so that every chip's logits are whole words.
Count vocabulary_share(Count vocabulary, Count ranks);

/// The layers of a model are numbered through its encoder and on through its decoder.
Count layer_count(const ModelConfig& model);
/// Where they do not divide, the first stages have one more, as the last has the head.
Count first_layer_of(Count stage, Count layers, Count stages);
Count stage_of(Count layer, Count layers, Count stages);

SplitLimits split_limits(const ModelConfig& model, Count batch);

/// What the sequences of one replica keep.
struct CacheRequest {
    Count sequences = 1;
    Count length = 0;
    Count source_length = 0;
    Bytes element;
};
Bytes cache_bytes(const ModelConfig& model, const CacheRequest& cache);
/// By pipeline stage.
std::vector<ChipLoad> chip_loads(const ModelConfig& model, const Split& split,
                                 const CacheRequest& cache);

/// What a user should know of how the model falls on the chips.
std::vector<std::string> split_notes(const ModelConfig& model, const Split& split, Count batch);

}  // namespace tpusim::hf
