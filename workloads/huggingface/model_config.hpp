#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/io/json.hpp"
#include "workloads/huggingface/quantisation.hpp"

// A transformer's sizes and parts, whatever its config.json calls them. families.yaml says what
// each member means.

namespace tpusim::hf {

enum class ModelKind : std::uint8_t { decoder, encoder, encoder_decoder };
enum class NormKind : std::uint8_t { rms, layer };
enum class NormPlace : std::uint8_t { before, around, output, after };
enum class InputKind : std::uint8_t { tokens, image, audio };
enum class PositionBias : std::uint8_t { none, alibi, relative };
enum class HeadKind : std::uint8_t { none, language, sequence_classes, token_classes };
enum class QkNorm : std::uint8_t { none, shared, each_head, whole, unweighted };

struct AttentionConfig {
    Count heads = 0;
    Count kv_heads = 0;
    Count head_size = 0;
    Count value_size = 0;
    Count rotary_size = 0;
    Count query_rank = 0;
    Count kv_rank = 0;
    Count window = 0;
    bool chunked = false;
    QkNorm qk_norm = QkNorm::none;
    bool value_norm = false;
    bool value_from_key = false;
    Count selected_keys = 0;
    Count index_heads = 0;
    Count index_size = 0;
    bool qkv_bias = false;
    bool key_bias = false;
    bool output_bias = false;
    bool sinks = false;
    double softcap = 0;

    [[nodiscard]] bool is_latent() const { return kv_rank > 0; }
    [[nodiscard]] Count q_width() const { return checked_mul(heads, head_size); }
    [[nodiscard]] Count k_width() const { return checked_mul(kv_heads, head_size); }
    [[nodiscard]] Count v_width() const { return checked_mul(kv_heads, value_size); }
    [[nodiscard]] Count output_width() const { return checked_mul(heads, value_size); }
    /// The values that the cache keeps of a token, without an indexer's key.
    [[nodiscard]] Count cached_width() const {
        return is_latent() ? kv_rank + rotary_size : checked_add(k_width(), v_width());
    }
    bool operator==(const AttentionConfig&) const = default;
};

struct MlpConfig {
    /// Of the MLP, or of each routed expert.
    Count size = 0;
    bool gated = false;
    /// As the kernels name it.
    std::string activation;
    bool bias = false;
    Count experts = 0;
    /// In one chip's share of a model, the experts that it holds; otherwise 0.
    Count held_experts = 0;
    Count top_k = 0;
    Count shared_size = 0;
    bool shared_gate = false;
    bool router_bias = false;
    bool branch_norms = false;
    bool operator==(const MlpConfig&) const = default;
};

struct LayerConfig {
    std::optional<AttentionConfig> attention;
    std::optional<MlpConfig> mlp;
    QuantisedParts quantised;
    bool operator==(const LayerConfig&) const = default;
};

struct ModelConfig {
    std::string type;
    ModelKind kind = ModelKind::decoder;
    /// The decoder's, or those of a model that is an encoder alone.
    std::vector<LayerConfig> layers;
    std::vector<LayerConfig> encoder_layers;
    Count hidden = 0;
    Count vocabulary = 0;
    Count longest = 0;
    NormKind norm = NormKind::rms;
    Count norm_vectors = 0;
    NormPlace norm_place = NormPlace::before;
    Count parallel_norms = 0;
    bool final_norm = false;

    InputKind input = InputKind::tokens;
    Count embedding_size = 0;
    bool embedding_norm = false;
    Count position_rows = 0;
    Count token_types = 0;
    PositionBias position_bias = PositionBias::none;
    Count position_buckets = 0;
    Count image_size = 0;
    Count patch_size = 0;
    Count channels = 0;
    Count class_tokens = 0;
    Count source_length = 0;

    HeadKind head = HeadKind::none;
    Count labels = 0;
    bool tied = false;
    bool head_bias = false;
    bool head_transform = false;
    bool logit_softcap = false;

    Quantisation quantisation;
    /// What the file asks for and this leaves out, and what it leaves out and this assumes.
    std::vector<std::string> notes;

    [[nodiscard]] Count patches() const {
        return checked_mul(image_size / patch_size, image_size / patch_size);
    }
    [[nodiscard]] Count head_outputs() const {
        return head == HeadKind::language ? vocabulary : labels;
    }
};

/// Whisper's two convolutions: their taps, and the stride of the second.
constexpr Count kAudioTaps = 3;
constexpr Count kAudioStride = 2;

/// Refuses a family that it does not know, a part that it cannot model, and a senseless size.
ModelConfig read_model_config(const Json& file);

/// JSON as Python writes it, which may hold Infinity and NaN. They are read as null.
Json parse_python_json(std::string text, const std::string& source);

}  // namespace tpusim::hf
