#include "workloads/huggingface/share.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/text.hpp"
#include "isa/vector/instruction.hpp"
#include "workloads/huggingface/counts.hpp"

namespace tpusim::hf {
namespace {

ModelConfig chip_model(ModelConfig model, const Split& split) {
    model.vocabulary = vocabulary_share(model.vocabulary, split.tensor);
    for (std::vector<LayerConfig>* stack : {&model.encoder_layers, &model.layers}) {
        for (LayerConfig& layer : *stack) {
            if (layer.attention) layer.attention = HeadShare(*layer.attention, split.tensor).block;
            if (!layer.mlp) continue;
            MlpConfig& mlp = *layer.mlp;
            mlp.shared_size = part_size(mlp.shared_size, split.tensor);
            if (mlp.experts == 0) {
                mlp.size = part_size(mlp.size, split.tensor);
                continue;
            }
            const ExpertShare share(mlp, split);
            mlp.size = share.hidden.held;
            mlp.held_experts = share.held;
        }
    }
    return model;
}

void add_layer_notes(const LayerConfig& layer, const Split& split,
                     std::vector<std::string>& notes) {
    const auto note = [&](const std::string& text) {
        if (std::ranges::count(notes, text) == 0) notes.push_back(text);
    };
    if (layer.attention && split.tensor > 1) {
        const AttentionConfig& whole = *layer.attention;
        const HeadShare share(whole, split.tensor);
        if (split.tensor > whole.heads) {
            note(
                fmt::format("tp={} is more than the {} heads, so some chips have no part in "
                            "attention; engines refuse that, and dp or pp may use them better",
                            split.tensor, whole.heads));
        } else if (share.heads.held * split.tensor != whole.heads) {
            note(
                fmt::format("{} heads over {} KV heads do not divide among {} chips, so each is "
                            "timed with the {} of the busiest",
                            whole.heads, whole.kv_heads, split.tensor, share.heads.held));
        }
        if (whole.is_latent()) {
            note("each chip of a tensor group keeps the whole latent cache; dp divides it");
        } else if (share.kv_copies > 1) {
            note(
                fmt::format("there are fewer KV heads than chips in a tensor group, so {} chips "
                            "keep a copy of each one's cache",
                            share.kv_copies));
        }
    }
    if (layer.mlp && layer.mlp->experts % split.expert != 0) {
        note(fmt::format("{} experts do not divide among {} chips, so each is timed with {}",
                         layer.mlp->experts, split.expert, ExpertShare(*layer.mlp, split).held));
    }
}

}  // namespace

HeadShare::HeadShare(const AttentionConfig& whole, Count ranks) : block(whole) {
    // Latent attention expands a key and a value for each head.
    const Count kv_count = whole.is_latent() ? whole.heads : whole.kv_heads;
    const Count queries = whole.heads / kv_count;
    if (kv_count >= ranks) {
        kv_heads = by_rank(kv_count, ceil_div(kv_count, ranks));
        heads = widened(kv_heads, queries);
    } else {
        const Count copies = kv_copies = ranks / kv_count;
        const Count held = ceil_div(queries, copies);
        kv_heads =
            runs_of(kv_count, 1, [=](const ChipPlace& place) { return place.rank / copies; });
        heads = {whole.heads, held, [=](const ChipPlace& place, Count i) {
                     const Count kv_head = place.rank / copies;
                     const Count query = place.rank % copies * held + i;
                     return kv_head < kv_count && query < queries ? kv_head * queries + query
                                                                  : kPaddingIndex;
                 }};
    }
    block.heads = heads.held;
    if (ranks > 1) block.kv_heads = kv_heads.held;
}

ExpertShare::ExpertShare(const MlpConfig& whole, const Split& split)
    : in_group(std::gcd(split.expert, split.tensor)),
      replicas(split.expert / in_group),
      ranks(split.tensor / in_group),
      held(ceil_div(whole.experts, split.expert)) {
    experts = {whole.experts, held,
               [count = whole.experts, each = held, in = in_group, over = replicas, apart = ranks](
                   const ChipPlace& place, Count i) {
                   return ((place.replica % over * in + place.rank / apart) * each + i) % count;
               }};
    const Count part = part_size(whole.size, ranks);
    hidden = runs_of(whole.size, part, [part, parts = ranks](const ChipPlace& place) {
        return place.rank % parts * part;
    });
}

Count vocabulary_share(Count vocabulary, Count ranks) {
    return ranks == 1 ? vocabulary : round_up(ceil_div(vocabulary, ranks), vec::kChunk);
}

Count layer_count(const ModelConfig& model) {
    return std::ssize(model.encoder_layers) + std::ssize(model.layers);
}

Count first_layer_of(Count stage, Count layers, Count stages) {
    return stage * (layers / stages) + std::min(stage, layers % stages);
}

Count stage_of(Count layer, Count layers, Count stages) {
    const Count fewer = layers / stages;
    const Count in_longer = layers % stages * (fewer + 1);
    return layer < in_longer ? layer / (fewer + 1) : layers % stages + (layer - in_longer) / fewer;
}

SplitLimits split_limits(const ModelConfig& model, Count batch) {
    SplitLimits limits{.layers = layer_count(model), .batch = batch};
    for (const std::vector<LayerConfig>* stack : {&model.encoder_layers, &model.layers}) {
        for (const LayerConfig& layer : *stack) {
            if (layer.attention) limits.heads = std::max(limits.heads, layer.attention->heads);
            if (layer.mlp) limits.experts = std::max(limits.experts, layer.mlp->experts);
        }
    }
    return limits;
}

Bytes cache_bytes(const ModelConfig& model, const CacheRequest& cache) {
    return cache.element * cache.sequences *
           checked_add(cached_values(model, cache.length),
                       cached_source_values(model, cache.source_length));
}

std::vector<ChipLoad> chip_loads(const ModelConfig& model, const Split& split,
                                 const CacheRequest& cache) {
    const ModelConfig chip = chip_model(model, split);
    const Count layers = layer_count(model);
    const auto in_decoder = [&](Count layer) {
        return chip.layers.begin() + std::max<Count>(layer - std::ssize(chip.encoder_layers), 0);
    };
    std::vector<ChipLoad> loads;
    for (Count stage = 0; stage < split.pipeline; ++stage) {
        const Count first = first_layer_of(stage, layers, split.pipeline);
        const Count end = first_layer_of(stage + 1, layers, split.pipeline);
        const ModelFacts facts = count_parameters(chip, first, end);
        const ModelConfig cached{.kind = chip.kind, .layers = {in_decoder(first), in_decoder(end)}};
        loads.push_back({facts.weights, facts.tied_weights, cache_bytes(cached, cache)});
    }
    return loads;
}

std::vector<std::string> split_notes(const ModelConfig& model, const Split& split, Count batch) {
    const Count each = ceil_div(ceil_div(batch, split.data), split.micro_batches);
    std::vector<std::string> notes;
    if (split.chips() > 1) {
        notes.push_back(fmt::format("split over {} chips as --dim {}; tpusim split ranks the ways",
                                    split.chips(), split_text(split)));
    }
    if (each * split.micro_batches * split.data != batch) {
        notes.push_back(
            fmt::format("a batch of {} does not divide into {} equal parts, so each is timed with "
                        "{} sequences",
                        grouped(batch), split.micro_batches * split.data, grouped(each)));
    }
    if (split.pipeline > 1) {
        notes.emplace_back(
            "a pipeline's stages and counts are those on its critical path; the energy per token "
            "is that of all its chips");
    }
    for (const std::vector<LayerConfig>* stack : {&model.encoder_layers, &model.layers}) {
        for (const LayerConfig& layer : *stack) add_layer_notes(layer, split, notes);
    }
    return notes;
}

}  // namespace tpusim::hf
