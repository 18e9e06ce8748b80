#include "workloads/huggingface/counts.hpp"

#include <algorithm>
#include <utility>

namespace tpusim::hf {
namespace {

class ParameterCounter {
public:
    ParameterCounter(const ModelConfig& model, Count first, Count end)
        : model_(model), hidden_(model.hidden), first_(first), end_(end) {}

    ModelFacts count() {
        const Count first_decoder = std::ssize(model_.encoder_layers);
        if (model_.kind == ModelKind::encoder_decoder) {
            active_ = false;
            if (holds(0) && model_.input == InputKind::audio) audio_input();
            if (holds(0) && model_.input == InputKind::tokens) {
                if (!holds(first_decoder)) vectors(model_.embedding_size, model_.vocabulary);
                positions();
            }
            stack(model_.encoder_layers, 0, false);
            active_ = true;
        }
        if (holds(first_decoder)) input();
        stack(model_.layers, first_decoder, model_.kind == ModelKind::encoder_decoder);
        rows_ = 1;
        if (holds_head()) head();
        return facts_;
    }

private:
    [[nodiscard]] bool holds(Count layer) const { return layer >= first_ && layer < end_; }
    [[nodiscard]] bool holds_head() const {
        return holds(std::ssize(model_.encoder_layers) + std::ssize(model_.layers) - 1);
    }

    void input() {
        if (model_.input == InputKind::image) {
            rows_ = model_.patches();
            matrix(hidden_,
                   checked_mul(model_.channels, checked_mul(model_.patch_size, model_.patch_size)));
            vectors(hidden_, 1 + model_.class_tokens);
            rows_ += model_.class_tokens;
        } else {
            token_table();
        }
        positions();
    }

    /// `copies` of them, of which a token uses `used`.
    void vectors(Count size, Count copies = 1) { vectors(size, copies, copies); }
    void vectors(Count size, Count copies, Count used) {
        add(facts_.weights.others, size, copies);
        if (active_) add(facts_.active_parameters, size, used);
    }

    void matrix(Count n, Count k, bool bias = false, bool quantised = false, Count copies = 1,
                Count used = 1) {
        const Count size = checked_mul(n, k);
        add(quantised ? facts_.weights.quantised : facts_.weights.matrices, size, copies);
        if (bias) vectors(n, copies, used);
        if (!active_) return;
        add(facts_.active_parameters, size, used);
        add(facts_.weight_macs_per_token, size, checked_mul(used, rows_));
    }

    static void add(Count& total, Count size, Count times) {
        total = checked_add(total, checked_mul(size, times));
    }

    void norms(Count count) { vectors(hidden_, count * model_.norm_vectors); }

    [[nodiscard]] bool ties_head() const {
        return model_.tied && model_.head == HeadKind::language && holds_head() &&
               holds(std::ssize(model_.encoder_layers));
    }

    void token_table() {
        // A tied table is counted as the head.
        if (!ties_head()) vectors(model_.embedding_size, model_.vocabulary);
        if (model_.embedding_size != hidden_) matrix(hidden_, model_.embedding_size);
    }

    void audio_input() {
        matrix(hidden_, kAudioTaps * model_.channels, true);
        matrix(hidden_, kAudioTaps * hidden_, true);
        vectors(hidden_, model_.source_length);
    }

    void positions() {
        vectors(hidden_, model_.position_rows + model_.token_types);
        if (model_.embedding_norm) norms(1);
    }

    void stack(const std::vector<LayerConfig>& layers, Count first_number, bool crosses) {
        const Count per_block = model_.norm_place == NormPlace::around ? 2 : 1;
        const Count end = std::min(end_ - first_number, std::ssize(layers));
        const Count start = std::max<Count>(first_ - first_number, 0);
        if (start >= end) return;
        for (Count i = start; i < end; ++i) {
            const LayerConfig& layer = layers[i];
            if (layer.attention && layer.attention->is_latent()) {
                latent_attention(*layer.attention, layer.quantised);
            } else if (layer.attention) {
                attention(*layer.attention, layer.quantised, false);
            }
            if (layer.attention && crosses) attention(*layer.attention, layer.quantised, true);
            if (layer.mlp) feed_forward(*layer.mlp, layer.quantised);
            const Count blocks = (layer.attention ? (crosses ? 2 : 1) : 0) + (layer.mlp ? 1 : 0);
            norms(model_.parallel_norms == 1 ? 1 : blocks * per_block);
        }
        // The first layer's table serves them all.
        if (const auto& first = layers.front().attention) {
            vectors(first->heads, model_.position_buckets);
        }
        if (model_.final_norm && end == std::ssize(layers)) norms(1);
    }

    void attention(const AttentionConfig& block, const QuantisedParts& narrow, bool crosses) {
        matrix(block.q_width(), hidden_, block.qkv_bias, narrow.qkv);
        // Cross-attention makes its keys and values once, ahead of all the steps.
        const bool was_active = std::exchange(active_, active_ && !crosses);
        matrix(block.k_width(), hidden_, block.key_bias, narrow.qkv);
        if (!block.value_from_key) matrix(block.v_width(), hidden_, block.qkv_bias, narrow.qkv);
        active_ = was_active;
        matrix(hidden_, block.output_width(), block.output_bias, narrow.output);
        if (block.sinks) vectors(block.heads);
        if (block.qk_norm == QkNorm::shared) vectors(block.head_size, 2);
        if (block.qk_norm == QkNorm::each_head || block.qk_norm == QkNorm::whole) {
            vectors(block.head_size, block.heads + block.kv_heads);
        }
    }

    void latent_attention(const AttentionConfig& block, const QuantisedParts& narrow) {
        if (block.query_rank > 0) matrix(block.query_rank, hidden_, block.qkv_bias, narrow.qkv);
        matrix(block.q_width(), block.query_rank > 0 ? block.query_rank : hidden_, false,
               narrow.qkv);
        matrix(block.cached_width(), hidden_, block.qkv_bias, narrow.qkv);
        vectors(block.query_rank + block.kv_rank);
        if (block.index_heads > 0) {
            matrix(checked_mul(block.index_heads, block.index_size), block.query_rank, false,
                   narrow.qkv);
            matrix(block.index_size + block.index_heads, hidden_);
            vectors(block.index_size, 2);
        }
        matrix(checked_mul(block.heads, block.head_size - block.rotary_size + block.value_size),
               block.kv_rank, false, narrow.qkv);
        matrix(hidden_, block.output_width(), block.output_bias, narrow.output);
    }

    void mlp(const MlpConfig& block, Count size, bool quantised, Count copies = 1, Count used = 1) {
        matrix(block.gated ? 2 * size : size, hidden_, block.bias, quantised, copies, used);
        matrix(hidden_, size, block.bias, quantised, copies, used);
    }

    void feed_forward(const MlpConfig& block, const QuantisedParts& narrow) {
        if (block.experts == 0) return mlp(block, block.size, narrow.mlp);
        matrix(block.experts, hidden_, block.router_bias);
        mlp(block, block.size, narrow.experts,
            block.held_experts > 0 ? block.held_experts : block.experts, block.top_k);
        if (block.shared_size > 0) mlp(block, block.shared_size, narrow.shared);
        if (block.shared_gate) matrix(1, hidden_);
        if (!block.branch_norms) return;
        // The router's, the routed experts' two and the shared ones', and a scale for each expert.
        norms(4);
        vectors(block.experts);
    }

    void head() {
        if (model_.embedding_size != hidden_) matrix(model_.embedding_size, hidden_);
        if (model_.head_transform) {
            matrix(hidden_, hidden_, true);
            if (model_.head == HeadKind::language) norms(1);
        }
        if (model_.head == HeadKind::none) return;
        matrix(model_.head_outputs(), model_.embedding_size, model_.head_bias);
        if (ties_head())
            facts_.tied_weights = checked_mul(model_.vocabulary, model_.embedding_size);
    }

    const ModelConfig& model_;
    Count hidden_;
    Count first_;
    Count end_;
    ModelFacts facts_;
    /// Whether a token's pass uses what is being counted, and how many rows go through a matrix.
    bool active_ = true;
    Count rows_ = 1;
};

/// 1 + 2 + ... + n, which may pass 64 bits.
double triangle(Count n) { return static_cast<double>(n) * static_cast<double>(n + 1) / 2; }

/// Summed over the contexts from 1 to `last`.
double visible_keys_up_to(const AttentionConfig& attention, Count last) {
    const Count window = attention.window;
    if (window == 0 || last <= window) return triangle(last);
    if (!attention.chunked) {
        return triangle(window) + static_cast<double>(last - window) * static_cast<double>(window);
    }
    const Count chunks = last / window;
    return static_cast<double>(chunks) * triangle(window) + triangle(last % window);
}

}  // namespace

ModelFacts count_parameters(const ModelConfig& model) {
    return count_parameters(model, 0, std::ssize(model.encoder_layers) + std::ssize(model.layers));
}

ModelFacts count_parameters(const ModelConfig& model, Count first, Count end) {
    return ParameterCounter(model, first, end).count();
}

Count cached_values(const ModelConfig& model, Count length) {
    Count values = 0;
    for (const LayerConfig& layer : model.layers) {
        if (!layer.attention || model.kind == ModelKind::encoder) continue;
        const Count window = layer.attention->window;
        values = checked_add(
            values, checked_mul(layer.attention->cached_width() + layer.attention->index_size,
                                window > 0 ? std::min(window, length) : length));
    }
    return values;
}

Count cached_source_values(const ModelConfig& model, Count source_length) {
    if (model.kind != ModelKind::encoder_decoder) return 0;
    return checked_mul(cached_values(model, 1), source_length);
}

Count mean_visible_keys(const AttentionConfig& attention, Count first, Count last) {
    const double keys =
        visible_keys_up_to(attention, last) - visible_keys_up_to(attention, first - 1);
    return std::max(Count{1}, checked_round(keys / static_cast<double>(last - first + 1)));
}

}  // namespace tpusim::hf
