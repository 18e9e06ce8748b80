#include <fmt/format.h>

#include "isa/base/real.hpp"
#include "workloads/huggingface/blocks.hpp"
#include "workloads/huggingface/counts.hpp"
#include "workloads/huggingface/share.hpp"

namespace tpusim::hf {
namespace {

class AttentionWriter {
public:
    AttentionWriter(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer)
        : writer_(writer),
          pass_(writer.pass()),
          model_(model),
          share_(layer.attention.value(), pass_.split.tensor),
          block_(share_.block),
          narrow_(layer.quantised),
          rows_(pass_.rows()),
          keys_(pass_.decodes()
                    ? mean_visible_keys(block_, pass_.context, pass_.context + pass_.steps - 1)
                    : pass_.tokens) {}

    TensorId self(TensorId x) {
        if (!block_.is_latent()) return project_out(grouped(x));
        return project_out(pass_.decodes() ? latent_decode(x) : latent_prefill(x));
    }

    TensorId cross(TensorId x) {
        CallRequest request = attention_call(pass_.source_length);
        request.op = "cross_attention";
        request.inputs["q"] = project("q", x, of_heads(block_.head_size), block_.qkv_bias);
        request.dims["context"] = pass_.source_length;
        if (!pass_.decodes()) {
            const TensorId both =
                project("kv", pass_.source.value(), joined({key_columns(), value_columns()}),
                        block_.qkv_bias);
            request.inputs["k"] = writer_.columns(both, 0, block_.k_width());
            request.inputs["v"] = writer_.columns(both, block_.k_width(), block_.v_width());
            request.settings["causal"] = "no";
        }
        const TensorId attended = writer_.call(request);
        if (pass_.decodes()) {
            writer_.shard_operand("k", {writer_.sequences(pass_.source_length), key_columns()});
            writer_.shard_operand("v", {writer_.sequences(pass_.source_length), value_columns()});
        }
        return project_out(attended);
    }

private:
    [[nodiscard]] HeldAxis of_heads(Count size) const { return widened(share_.heads, size); }
    [[nodiscard]] HeldAxis key_columns() const {
        return widened(share_.kv_heads, block_.head_size);
    }
    [[nodiscard]] HeldAxis value_columns() const {
        return widened(share_.kv_heads, block_.value_size);
    }

    TensorId project(const std::string& name, TensorId x, const HeldAxis& outputs,
                     bool bias = false) {
        return writer_.linear_to(outputs, name, x, {.bias = bias, .quantised = narrow_.qkv});
    }

    TensorId project_out(TensorId x) {
        return writer_.linear_from(of_heads(block_.value_size), "out", x,
                                   {model_.hidden, block_.output_bias, narrow_.output});
    }

    [[nodiscard]] std::string cache_format() const { return pass_.fp8_cache ? "fp8" : "16bit"; }

    /// A decoder's prefill writes its keys and values to the cache too.
    [[nodiscard]] CallRequest attention_call(Count keys) const {
        CallRequest request{.kernel = pass_.decodes() ? "attention_decode" : "attention_prefill",
                            .name = "heads",
                            .dims = {{"batch", pass_.batch},
                                     {"heads", block_.heads},
                                     {"kv_heads", block_.kv_heads},
                                     {"head_size", block_.head_size}},
                            .op = "attention"};
        if (block_.value_size != block_.head_size) request.dims["value_size"] = block_.value_size;
        if (block_.softcap > 0) request.reals["softcap"] = block_.softcap;
        if (pass_.decodes()) {
            request.dims["context"] = keys;
            request.settings["cache"] = cache_format();
        } else {
            request.dims["tokens"] = pass_.tokens;
            request.settings["cache"] = !pass_.causal ? "no" : pass_.fp8_cache ? "fp8" : "yes";
        }
        return request;
    }

    [[nodiscard]] CallRequest self_attention_call(TensorId q, TensorId k, TensorId v) const {
        CallRequest request = attention_call(keys_);
        request.inputs = {{"q", q}, {"k", k}, {"v", v}};
        if (!pass_.decodes()) {
            request.settings["causal"] = pass_.causal ? "yes" : "no";
            request.dims[block_.chunked ? "chunk" : "window"] = block_.window;
        }
        return request;
    }

    /// `launches` is 0 where an engine does it in the kernel before.
    TensorId rotate(const std::string& name, TensorId x, Count heads, Count head_size, Count start,
                    Count launches) {
        if (block_.rotary_size == 0) return x;
        return writer_.call({.kernel = "rotary",
                             .name = name,
                             .inputs = {{"x", x}},
                             .dims = {{"batch", pass_.batch},
                                      {"tokens", pass_.tokens},
                                      {"heads", heads},
                                      {"head_size", head_size},
                                      {"rotary_size", block_.rotary_size},
                                      {"rotary_start", start},
                                      {"position", pass_.decodes() ? pass_.context - 1 : 0},
                                      {"launches", launches}},
                             .op = "rotary"});
    }

    /// Gives the cache, of which it keeps what the step sees.
    TensorId append(const std::string& name, TensorId x, const HeldAxis& heads, Count size,
                    Count launches) {
        const TensorId cache = writer_.call({.kernel = "cache_append",
                                             .name = name,
                                             .inputs = {{"x", x}},
                                             .dims = {{"batch", pass_.batch},
                                                      {"tokens", pass_.tokens},
                                                      {"context", keys_},
                                                      {"heads", heads.held},
                                                      {"head_size", size},
                                                      {"launches", launches}},
                                             .settings = {{"cache", cache_format()}},
                                             .op = "cache_append"});
        writer_.shard_operand("cache", {writer_.sequences(keys_), widened(heads, size)});
        return cache;
    }

    TensorId normalise(const std::string& name, TensorId x, Count heads) {
        if (heads == 1) {
            return writer_.call(
                {.kernel = "rmsnorm", .name = name, .inputs = {{"x", x}}, .op = "qk_norm"});
        }
        return writer_.call({.kernel = "head_norm",
                             .name = name,
                             .inputs = {{"x", x}},
                             .dims = {{"heads", heads}, {"head_size", writer_.width(x) / heads}},
                             .op = "qk_norm"});
    }

    /// One norm over all the heads. The chips of a tensor group add up their squares, of which
    /// `copies` chips have the same.
    TensorId normalise_together(const std::string& name, TensorId x, const HeldAxis& columns,
                                Count copies) {
        if (pass_.split.tensor == 1) return normalise(name, x, 1);
        const auto step = [&](const std::string& kernel, const std::string& part,
                              std::map<std::string, TensorId> inputs, Reals reals = {}) {
            return writer_.call({.kernel = kernel,
                                 .name = fmt::format("{}.{}", name, part),
                                 .inputs = std::move(inputs),
                                 .reals = std::move(reals),
                                 .op = "qk_norm"});
        };
        const TensorId squares = step("sum", "sum", {{"x", step("square", "squares", {{"x", x}})}});
        const TensorId all = writer_.total(writer_.partial(writer_.reshape(squares, {rows_, 1})));
        const TensorId mean = step("affine", "mean", {{"x", all}},
                                   {{"scale", 1 / real(columns.whole * copies)},
                                    {"offset", find_kernel("rmsnorm")->reals.front().preset}});
        const TensorId scale = step("rsqrt", "scale", {{"x", mean}});
        const TensorId weight = writer_.input(name + ".weight", {columns.held});
        writer_.shard(weight, {columns});
        return step("mul", "weighted",
                    {{"x", step("mul", "scaled", {{"x", x}, {"z", scale}})}, {"z", weight}});
    }

    TensorId grouped(TensorId x) {
        const Count q_width = block_.q_width();
        const Count k_width = block_.k_width();
        const Count v_start = block_.value_from_key ? q_width : q_width + k_width;
        std::vector<HeldAxis> columns = {of_heads(block_.head_size), key_columns()};
        if (!block_.value_from_key) columns.push_back(value_columns());
        const TensorId qkv = project("qkv", x, joined(columns), block_.qkv_bias);
        TensorId q = 0;
        TensorId k = 0;
        if (block_.qk_norm == QkNorm::none) {
            const TensorId both = rotate("rotary", writer_.columns(qkv, 0, q_width + k_width),
                                         block_.heads + block_.kv_heads, block_.head_size, 0, 1);
            q = writer_.columns(both, 0, q_width);
            k = writer_.columns(both, q_width, k_width);
        } else {
            const bool whole = block_.qk_norm == QkNorm::whole;
            q = writer_.columns(qkv, 0, q_width);
            q = whole ? normalise_together("q_norm", q, columns[0], 1)
                      : normalise("q_norm", q, block_.heads);
            k = writer_.columns(qkv, q_width, k_width);
            k = whole ? normalise_together("k_norm", k, columns[1], share_.kv_copies)
                      : normalise("k_norm", k, block_.kv_heads);
            q = rotate("q_rotary", q, block_.heads, block_.head_size, 0, 1);
            k = rotate("k_rotary", k, block_.kv_heads, block_.head_size, 0, 0);
        }
        TensorId v = writer_.columns(qkv, v_start, block_.v_width());
        if (block_.value_norm) v = normalise("v_norm", v, block_.kv_heads);
        if (pass_.decodes()) {
            k = append("k_cache", k, share_.kv_heads, block_.head_size, 1);
            v = append("v_cache", v, share_.kv_heads, block_.value_size, 0);
        }
        CallRequest request = self_attention_call(q, k, v);
        if (model_.position_bias != PositionBias::none) {
            // A softmax ignores what a whole row gains, so ALiBi needs only each key's position.
            const Count queries = model_.position_bias == PositionBias::alibi ? 1 : pass_.tokens;
            request.inputs["mask"] =
                writer_.input("position_bias", {1, block_.heads, queries, keys_});
            writer_.shard(request.inputs["mask"], {of_heads(checked_mul(queries, keys_))});
        }
        return writer_.call(request);
    }

    struct Latents {
        /// Not yet rotated.
        TensorId q;
        TensorId kv;
        /// The part of a key that carries its position, which all the heads share.
        TensorId position;
    };

    /// The indexer's query and key. Every key is selected, so nothing reads them in this pass.
    void index(TensorId x, TensorId latent_query) {
        const Count size = block_.index_size;
        rotate("index_q_rotary",
               project("index_q", latent_query, whole_axis(checked_mul(block_.index_heads, size))),
               block_.index_heads, size, 0, 1);
        const TensorId both = writer_.linear("index_k", x, {size + block_.index_heads});
        const TensorId key = writer_.call({.kernel = "layernorm",
                                           .name = "index_norm",
                                           .inputs = {{"x", writer_.columns(both, 0, size)}},
                                           .op = "qk_norm"});
        append("index_cache", rotate("index_k_rotary", key, 1, size, 0, 0), whole_axis(1), size, 1);
    }

    /// One projection gives both latent vectors, or else the query and one of them.
    Latents latents(TensorId x, const HeldAxis& q_columns) {
        const Count q_width = block_.query_rank > 0 ? block_.query_rank : block_.q_width();
        const TensorId down =
            project("qkv_down", x,
                    joined({block_.query_rank > 0 ? whole_axis(q_width) : q_columns,
                            whole_axis(block_.cached_width())}),
                    block_.qkv_bias);
        TensorId q = writer_.columns(down, 0, q_width);
        if (block_.query_rank > 0) {
            q = normalise("q_norm", q, 1);
            if (block_.index_heads > 0) index(x, q);
            q = project("q_up", q, q_columns);
        }
        const TensorId kv = normalise("kv_norm", writer_.columns(down, q_width, block_.kv_rank), 1);
        const TensorId position =
            writer_.columns(down, q_width + block_.kv_rank, block_.rotary_size);
        return {q, kv, rotate("k_rotary", position, 1, block_.rotary_size, 0, 0)};
    }

    TensorId by_head(TensorId x, Count size) {
        return writer_.reshape(x, {rows_, block_.heads, size});
    }

    /// Each head's `k` columns times a matrix of its own. Gives [rows, heads, n].
    TensorId project_heads(const std::string& name, TensorId x, Count k, Count n) {
        const TensorId heads_first = writer_.swap_leading_axes(by_head(x, k));
        const TensorId product = writer_.call(
            {.kernel = "gemm", .name = name, .inputs = {{"a", heads_first}}, .dims = {{"n", n}}});
        writer_.shard_operand("w", {of_heads(checked_mul(n, k))});
        return writer_.swap_leading_axes(writer_.reshape(product, {block_.heads, rows_, n}));
    }

    /// The matrices that would expand the cache are applied to the query and the result.
    TensorId latent_decode(TensorId x) {
        const Count plain_size = block_.head_size - block_.rotary_size;
        const Count plain_width = checked_mul(block_.heads, plain_size);
        // The weights are ordered so that all the heads' rotated parts come last.
        const Latents parts =
            latents(x, joined({of_heads(plain_size), of_heads(block_.rotary_size)}));
        const TensorId rotated = rotate(
            "q_rotary", writer_.columns(parts.q, plain_width, block_.q_width() - plain_width),
            block_.heads, block_.rotary_size, 0, 1);
        const TensorId absorbed = project_heads("k_up", writer_.columns(parts.q, 0, plain_width),
                                                plain_size, block_.kv_rank);
        const TensorId q =
            writer_.reshape(writer_.concat(absorbed, by_head(rotated, block_.rotary_size), 2),
                            {rows_, checked_mul(block_.heads, block_.cached_width())});
        const TensorId mixed = writer_.call({.kernel = "mla_decode",
                                             .name = "heads",
                                             .inputs = {{"q", q}, {"k", append_latent(parts)}},
                                             .dims = {{"batch", pass_.batch},
                                                      {"context", keys_},
                                                      {"heads", block_.heads},
                                                      {"head_size", block_.cached_width()},
                                                      {"value_size", block_.kv_rank}},
                                             .settings = {{"cache", cache_format()}},
                                             .op = "attention"});
        return writer_.reshape(project_heads("v_up", mixed, block_.kv_rank, block_.value_size),
                               {rows_, block_.output_width()});
    }

    TensorId append_latent(const Latents& parts) {
        return append("cache", writer_.concat(parts.kv, parts.position, 1), whole_axis(1),
                      block_.cached_width(), 1);
    }

    TensorId latent_prefill(TensorId x) {
        const Count plain_size = block_.head_size - block_.rotary_size;
        const Count plain_width = checked_mul(block_.heads, plain_size);
        const Latents parts = latents(x, of_heads(block_.head_size));
        const TensorId q =
            rotate("q_rotary", parts.q, block_.heads, block_.head_size, plain_size, 1);
        if (pass_.causal) append_latent(parts);
        const TensorId kv =
            project("kv_up", parts.kv, joined({of_heads(plain_size), of_heads(block_.value_size)}));
        const TensorId position =
            writer_.expand(writer_.reshape(parts.position, {rows_, 1, block_.rotary_size}),
                           {rows_, block_.heads, block_.rotary_size});
        const TensorId k = writer_.reshape(
            writer_.concat(by_head(writer_.columns(kv, 0, plain_width), plain_size), position, 2),
            {rows_, block_.k_width()});
        CallRequest request =
            self_attention_call(q, k, writer_.columns(kv, plain_width, block_.v_width()));
        request.settings["cache"] = "no";
        return writer_.call(request);
    }

    PassWriter& writer_;
    const Pass& pass_;
    const ModelConfig& model_;
    HeadShare share_;
    const AttentionConfig& block_;
    const QuantisedParts& narrow_;
    Count rows_;
    /// Of each sequence: those that a prefill makes, or that the mean decode step sees.
    Count keys_;
};

}  // namespace

TensorId self_attention(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                        TensorId x) {
    return AttentionWriter(writer, model, layer).self(x);
}

TensorId cross_attention(PassWriter& writer, const ModelConfig& model, const LayerConfig& layer,
                         TensorId x) {
    return AttentionWriter(writer, model, layer).cross(x);
}

}  // namespace tpusim::hf
