#include "workloads/huggingface/stack.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "workloads/huggingface/blocks.hpp"

namespace tpusim::hf {
namespace {

/// Layers that are alike, by their numbers.
struct LayerGroup {
    std::size_t first = 0;
    std::size_t last = 0;
    Count count = 1;

    [[nodiscard]] std::string name() const {
        return count == 1 ? fmt::format("layer{}", first) : fmt::format("layers{}-{}", first, last);
    }
};

/// The first layer is a group of its own: only the others find their input and the L2 as a layer
/// leaves them.
std::vector<LayerGroup> layer_groups(std::span<const LayerConfig> layers, bool all) {
    std::vector<LayerGroup> groups;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const auto alike = std::ranges::find_if(groups, [&](const LayerGroup& group) {
            return !all && group.first > 0 && layers[group.first] == layers[i];
        });
        if (alike == groups.end()) {
            groups.push_back({i, i});
        } else {
            alike->last = i;
            ++alike->count;
        }
    }
    return groups;
}

}  // namespace

TensorId StackWriter::look_up(const std::string& name, Count rows, Count width) {
    const TensorId table = writer_.input(name + ".table", {rows, width});
    const TensorId ids = writer_.input(name + ".ids", {writer_.pass().rows()});
    return writer_.call({.kernel = "embedding",
                         .name = name,
                         .inputs = {{"table", table}, {"ids", ids}},
                         .op = "embedding"});
}

/// Patches do not overlap, so their convolution is a GEMM on an image that lies patch by patch.
TensorId StackWriter::embed_image() {
    const Count batch = writer_.pass().batch;
    const Count patch =
        checked_mul(model_.channels, checked_mul(model_.patch_size, model_.patch_size));
    const TensorId image = writer_.input("image", {checked_mul(batch, model_.patches()), patch});
    const TensorId patches = writer_.linear("patches", image, {model_.hidden, true});
    if (model_.class_tokens == 0) return patches;
    const TensorId classes = writer_.input("classes", {batch, model_.class_tokens, model_.hidden});
    return writer_.reshape(
        writer_.concat(classes, writer_.reshape(patches, {batch, model_.patches(), model_.hidden}),
                       1),
        {writer_.pass().rows(), model_.hidden});
}

TensorId StackWriter::embed_audio() {
    const Pass& pass = writer_.pass();
    TensorId x = writer_.input("audio", {pass.batch, kAudioStride * pass.tokens, model_.channels});
    Count channels = model_.channels;
    for (const Count stride : {Count{1}, kAudioStride}) {
        const std::string name = fmt::format("conv{}", stride);
        const TensorId weights =
            writer_.input(name + ".weights", {model_.hidden, kAudioTaps, channels});
        const TensorId bias = writer_.input(name + ".bias", {model_.hidden});
        x = writer_.call({.kernel = "conv",
                          .name = name,
                          .inputs = {{"x", x}, {"weights", weights}, {"bias", bias}},
                          .settings = {{"activation", "gelu"}},
                          .lists = {{"strides", {stride}}, {"pads", {1, 1}}},
                          .op = "conv"});
        channels = model_.hidden;
    }
    return writer_.reshape(x, {pass.rows(), model_.hidden});
}

void StackWriter::embed(InputKind input) {
    writer_.enter("input");
    if (input == InputKind::tokens) {
        stream_ = look_up("tokens", model_.vocabulary, model_.embedding_size);
        if (model_.embedding_size != model_.hidden) {
            stream_ = writer_.linear("project_in", stream_, {model_.hidden});
        }
    } else {
        stream_ = input == InputKind::image ? embed_image() : embed_audio();
    }
    if (model_.token_types > 0) pending_ = look_up("types", model_.token_types, model_.hidden);
    const Count positions = input == InputKind::audio ? model_.source_length : model_.position_rows;
    if (positions > 0) {
        add_pending();
        pending_ = look_up("positions", positions, model_.hidden);
    }
    if (model_.embedding_norm) stream_ = norm_of_stream();
}

TensorId StackWriter::norm_of_stream() {
    if (!pending_) return norm("norm", stream_);
    std::map<std::string, TensorId> inputs = {{"x", *pending_}, {"z", stream_}};
    pending_.reset();
    const TensorId normed = writer_.call({.kernel = "add_" + norm_kernel(model_.norm),
                                          .name = "norm",
                                          .inputs = inputs,
                                          .op = "norm"});
    inputs["normed"] = normed;
    stream_ = writer_.call({.kernel = "norm_sum", .name = "sum", .inputs = inputs, .op = "norm"});
    return normed;
}

void StackWriter::add_pending() {
    if (pending_) stream_ = writer_.combine("add", "residual", *pending_, stream_);
    pending_.reset();
}

void StackWriter::add_block(Block block, const LayerConfig& layer) {
    const NormPlace place = model_.norm_place;
    const bool norm_first = place == NormPlace::before || place == NormPlace::around;
    if (!norm_first) add_pending();
    const TensorId input = norm_first ? norm_of_stream() : stream_;
    pending_ = block(writer_, model_, layer, input);
    if (place == NormPlace::around || place == NormPlace::output) {
        pending_ = norm("output_norm", *pending_);
    }
    if (place == NormPlace::after) stream_ = norm_of_stream();
}

void StackWriter::add_layer(const LayerConfig& layer, const std::string& name, Count repeats) {
    writer_.enter(name + ".attention", repeats);
    if (model_.parallel_norms > 0 && layer.attention && layer.mlp) {
        const TensorId input = norm_of_stream();
        const TensorId attended = self_attention(writer_, model_, layer, input);
        writer_.enter(name + ".mlp", repeats);
        const TensorId fed = feed_forward(
            writer_, model_, layer, model_.parallel_norms == 1 ? input : norm("norm", stream_));
        pending_ = writer_.combine("add", "residual", attended, fed);
        return;
    }
    if (layer.attention) add_block(self_attention, layer);
    if (layer.attention && writer_.pass().source_length > 0) {
        writer_.enter(name + ".cross", repeats);
        add_block(cross_attention, layer);
    }
    writer_.enter(name + ".mlp", repeats);
    if (layer.mlp) add_block(feed_forward, layer);
}

void StackWriter::add_layers(std::span<const LayerConfig> layers, bool all) {
    for (const LayerGroup& group : layer_groups(layers, all)) {
        add_layer(layers[group.first], group.name(), group.count);
    }
}

TensorId StackWriter::finish() {
    writer_.enter("head");
    if (model_.final_norm) return norm_of_stream();
    add_pending();
    return stream_;
}

void StackWriter::add_head(TensorId x) {
    const Pass& pass = writer_.pass();
    const bool of_each_token = model_.head == HeadKind::token_classes ||
                               (model_.head == HeadKind::language && !pass.causal) ||
                               (model_.head == HeadKind::none && !model_.head_transform);
    if (!of_each_token && pass.tokens > 1) {
        x = writer_.slice(writer_.reshape(x, {pass.batch, pass.tokens, model_.hidden}), 1,
                          pass.causal ? pass.tokens - 1 : 0, 1);
        x = writer_.reshape(x, {pass.batch, model_.hidden});
    }
    if (model_.embedding_size != model_.hidden) {
        x = writer_.linear("project_out", x, {model_.embedding_size});
    }
    if (model_.head_transform) {
        const bool of_language = model_.head == HeadKind::language;
        x = writer_.linear("transform", x,
                           {model_.hidden, true, false, of_language ? "gelu" : "tanh"});
        if (of_language) x = norm("transform_norm", x);
    }
    if (model_.head == HeadKind::none) return;
    const TensorId logits = writer_.linear(
        "logits", x,
        {model_.head_outputs(), model_.head_bias, false, model_.logit_softcap ? "tanh" : "none"});
    if (model_.head != HeadKind::language || !pass.causal) return;
    // The likeliest token: the least that any sampler does.
    writer_.call({.kernel = "row_max", .name = "sample", .inputs = {{"x", logits}}});
}

}  // namespace tpusim::hf
