#include "workloads/huggingface/stack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "workloads/huggingface/blocks.hpp"
#include "workloads/huggingface/share.hpp"

namespace tpusim::hf {
namespace {

std::string group_name(const LayerGroup& group) {
    return group.size() == 1 ? fmt::format("layer{}", group.front())
                             : fmt::format("layers{}-{}", group.front(), group.back());
}

/// The first layer is a group of its own: only the others find their input and the L2 as a layer
/// leaves them.
std::vector<LayerGroup> layer_groups(std::span<const LayerConfig> layers, bool all) {
    std::vector<LayerGroup> groups;
    for (Count i = 0; i < std::ssize(layers); ++i) {
        const auto alike = std::ranges::find_if(groups, [&](const LayerGroup& group) {
            return !all && group.front() > 0 && layers[group.front()] == layers[i];
        });
        (alike == groups.end() ? groups.emplace_back() : *alike).push_back(i);
    }
    return groups;
}

}  // namespace

StackWriter::StackWriter(Workload& workload, SplitPlan& plan, const ModelConfig& model,
                         const std::vector<LayerConfig>& layers, bool writes_all, Pass pass)
    : writer_(workload, plan, std::move(pass)),
      model_(model),
      layers_(layers),
      first_layer_(&layers == &model.layers ? std::ssize(model.encoder_layers) : 0),
      writes_all_(writes_all) {}

Count StackWriter::stage_of_layer(Count layer) const {
    return stage_of(first_layer_ + layer, layer_count(model_), writer_.pass().split.pipeline);
}

LayerPlace StackWriter::place_of(std::map<Count, Count> runs) const {
    const Split& split = writer_.pass().split;
    const Count chips = split.tensor * split.data;
    const ChipRange range =
        writes_all_ ? ChipRange{runs.begin()->first * chips, chips} : ChipRange{};
    return {std::move(runs), range};
}

void StackWriter::hand_over(Count first, Count end, bool with_stream) {
    if (first == end) return;
    const Pass& pass = writer_.pass();
    std::map<Count, Count> runs;
    for (Count stage = first; stage < end; ++stage) runs[stage] = 1;
    LayerPlace place = place_of(runs);
    const Count chips = pass.split.tensor * pass.split.data;
    if (writes_all_) place.chips.count += chips;
    writer_.enter(end == first + 1 ? fmt::format("to_stage{}", end)
                                   : fmt::format("to_stages{}-{}", first + 1, end),
                  place);
    const auto send = [&](TensorId x) {
        return writer_.collective("send", x, pass.split.pipeline, chips,
                                  {{"first", first * chips}, {"senders", (end - first) * chips}});
    };
    if (with_stream) stream_ = send(stream_);
    if (pending_) pending_ = send(*pending_);
    if (pass.source) writer_.set_source(send(*pass.source));
}

TensorId StackWriter::look_up(const std::string& name, Count rows, Count width, bool is_shared) {
    const Pass& pass = writer_.pass();
    is_shared = is_shared && pass.split.tensor > 1;
    const Count held = is_shared ? vocabulary_share(rows, pass.split.tensor) : rows;
    // An id that another chip holds names one more row, of zeros.
    const TensorId table = writer_.input(name + ".table", {held + (is_shared ? 1 : 0), width});
    const TensorId ids = writer_.input(name + ".ids", {pass.rows()});
    Shard& of_ids = writer_.shard(ids, {writer_.sequences(pass.tokens)});
    const TensorId found = writer_.call({.kernel = "embedding",
                                         .name = name,
                                         .inputs = {{"table", table}, {"ids", ids}},
                                         .op = "embedding"});
    if (!is_shared) return found;
    writer_.shard(table, {joined({by_rank(rows, held), by_rank(0, 1)}), whole_axis(width)});
    of_ids.adjust = [held](double id, const ChipPlace& place) {
        const Count row = checked_round(id) - place.rank * held;
        return static_cast<double>(row >= 0 && row < held ? row : held);
    };
    return writer_.total(writer_.partial(found));
}

/// Patches do not overlap, so their convolution is a GEMM on an image that lies patch by patch.
TensorId StackWriter::embed_image() {
    const Count batch = writer_.pass().batch;
    const Count patch =
        checked_mul(model_.channels, checked_mul(model_.patch_size, model_.patch_size));
    const TensorId image = writer_.input("image", {checked_mul(batch, model_.patches()), patch});
    writer_.shard(image, {writer_.sequences(checked_mul(model_.patches(), patch))});
    const TensorId patches = writer_.linear("patches", image, {model_.hidden, true});
    if (model_.class_tokens == 0) return patches;
    const TensorId classes = writer_.input("classes", {batch, model_.class_tokens, model_.hidden});
    writer_.shard(classes, {writer_.sequences(checked_mul(model_.class_tokens, model_.hidden))});
    return writer_.reshape(
        writer_.concat(classes, writer_.reshape(patches, {batch, model_.patches(), model_.hidden}),
                       1),
        {writer_.pass().rows(), model_.hidden});
}

TensorId StackWriter::embed_audio() {
    const Pass& pass = writer_.pass();
    TensorId x = writer_.input("audio", {pass.batch, kAudioStride * pass.tokens, model_.channels});
    Count channels = model_.channels;
    writer_.shard(x, {writer_.sequences(checked_mul(kAudioStride * pass.tokens, channels))});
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
    if (writer_.pass().source) hand_over(stage_of_layer(-1), stage_of_layer(0), false);
    writer_.enter("input", place_of({{stage_of_layer(0), 1}}));
    if (input == InputKind::tokens) {
        stream_ = look_up("tokens", model_.vocabulary, model_.embedding_size, true);
        if (model_.embedding_size != model_.hidden) {
            stream_ = writer_.linear("project_in", stream_, {model_.hidden});
        }
    } else {
        stream_ = input == InputKind::image ? embed_image() : embed_audio();
    }
    if (model_.token_types > 0)
        pending_ = look_up("types", model_.token_types, model_.hidden, false);
    const Count positions = input == InputKind::audio ? model_.source_length : model_.position_rows;
    if (positions > 0) {
        add_pending();
        pending_ = look_up("positions", positions, model_.hidden, false);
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
    writer_.as_in_whole(stream_);
    return writer_.as_in_whole(normed);
}

void StackWriter::add_pending() {
    if (pending_) stream_ = writer_.as_in_whole(writer_.add("residual", *pending_, stream_));
    pending_.reset();
}

void StackWriter::add_block(Block block, const LayerConfig& layer) {
    const NormPlace place = model_.norm_place;
    const bool norm_first = place == NormPlace::before || place == NormPlace::around;
    if (!norm_first) add_pending();
    const TensorId input = norm_first ? norm_of_stream() : stream_;
    pending_ = writer_.total(block(writer_, model_, layer, input));
    if (place == NormPlace::around || place == NormPlace::output) {
        pending_ = norm("output_norm", *pending_);
    }
    if (place == NormPlace::after) stream_ = norm_of_stream();
}

void StackWriter::enter(const LayerGroup& group, const std::string& block) {
    std::map<Count, Count> runs;
    for (const Count layer : group) ++runs[stage_of_layer(layer)];
    writer_.enter(group_name(group) + "." + block, place_of(runs));
}

void StackWriter::add_layer(const LayerGroup& group, const LayerGroup& mlps) {
    const LayerConfig& layer = layers_[group.front()];
    enter(group, "attention");
    if (model_.parallel_norms > 0 && layer.attention && layer.mlp) {
        const TensorId input = norm_of_stream();
        const TensorId attended = self_attention(writer_, model_, layer, input);
        enter(group, "mlp");
        const TensorId fed = feed_forward(
            writer_, model_, layer, model_.parallel_norms == 1 ? input : norm("norm", stream_));
        pending_ = writer_.total(writer_.add("residual", attended, fed));
        return;
    }
    if (layer.attention) add_block(self_attention, layer);
    if (layer.attention && writer_.pass().source_length > 0) {
        enter(group, "cross");
        add_block(cross_attention, layer);
    }
    if (mlps.empty()) return;
    enter(mlps, "mlp");
    if (layer.mlp) add_block(feed_forward, layer);
}

void StackWriter::add_layers() {
    const Count last = std::ssize(layers_) - 1;
    const std::vector<LayerGroup> groups = layer_groups(layers_, writes_all_);
    std::vector<LayerGroup> mlps = groups;
    // An MLP that follows attention finds the same in every layer, so the first stands for its
    // like.
    for (std::size_t i = 1; i < groups.size() && !writes_all_ && model_.parallel_norms == 0; ++i) {
        const LayerConfig& layer = layers_[groups[i].front()];
        if (layer != layers_.front() || !layer.attention || !layer.mlp) continue;
        mlps.front().insert(mlps.front().end(), groups[i].begin(), groups[i].end());
        mlps[i].clear();
    }
    for (std::size_t i = 0; i < groups.size(); ++i) {
        const Count first = groups[i].front();
        add_layer(groups[i], mlps[i]);
        // Where layers stand for their like, so does the first hand-over.
        if (writes_all_ || first == 0) {
            hand_over(stage_of_layer(first),
                      stage_of_layer(writes_all_ ? std::min(first + 1, last) : last), true);
        }
    }
}

TensorId StackWriter::finish() {
    writer_.enter("head", place_of({{stage_of_layer(std::ssize(layers_) - 1), 1}}));
    if (model_.final_norm) return norm_of_stream();
    add_pending();
    return stream_;
}

/// Each chip of a tensor group has some of the vocabulary, and gathers the others' logits.
TensorId StackWriter::logits_of(TensorId x) {
    const Count outputs = model_.head_outputs();
    const Count ranks = writer_.pass().split.tensor;
    const PassWriter::Linear linear{outputs, model_.head_bias, false,
                                    model_.logit_softcap ? "tanh" : "none"};
    if (ranks == 1 || model_.head != HeadKind::language) return writer_.linear("logits", x, linear);
    const Count held = vocabulary_share(outputs, ranks);
    const Count rows = writer_.height(x);
    const TensorId all = writer_.collective(
        "all_gather", writer_.linear_to(by_rank(outputs, held), "logits", x, linear), ranks, 1);
    const TensorId by_row = writer_.swap_leading_axes(writer_.reshape(all, {ranks, rows, held}));
    return writer_.columns(writer_.reshape(by_row, {rows, ranks * held}), 0, outputs);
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
    const TensorId logits = writer_.as_in_whole(logits_of(x), "logits");
    if (model_.head != HeadKind::language || !pass.causal) return;
    // The likeliest token: the least that any sampler does.
    writer_.as_in_whole(
        writer_.call({.kernel = "row_max", .name = "sample", .inputs = {{"x", logits}}}));
}

}  // namespace tpusim::hf
