#include "workloads/huggingface/transformer.hpp"

#include <algorithm>
#include <utility>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/collectives/kernels.hpp"
#include "workloads/huggingface/counts.hpp"
#include "workloads/huggingface/share.hpp"
#include "workloads/huggingface/stack.hpp"

namespace tpusim::hf {
namespace {

/// Every layer is written out for `layers=all`, so a config cannot ask for any number.
constexpr std::size_t kMostWrittenLayers = 1024;

Kernel request_declaration() {
    Kernel request{.name = "a model",
                   .dims = {{"batch", 1},
                            {"length", 0, 0},
                            {"output", 0, 0},
                            {"source", 0, 0},
                            {"seed", 1, 0}},
                   .settings = {{"phase", {"prefill", "decode"}},
                                {"layers", {"repeated", "all"}},
                                {"cache", {"auto", "16bit", "fp8"}},
                                {"routing", {"balanced", "skewed"}}}};
    std::ranges::move(split_dims(), std::back_inserter(request.dims));
    std::ranges::move(collective_settings(), std::back_inserter(request.settings));
    return request;
}

class TransformerWriter {
public:
    TransformerWriter(const ModelConfig& model, const Dims& dims, const Settings& settings,
                      const Split& split, bool each_layer)
        : model_(model),
          length_(dims.at("length")),
          output_(dims.at("output")),
          source_(dims.at("source")),
          prefills_(settings.at("phase") == "prefill"),
          writes_all_(each_layer || settings.at("layers") == "all"),
          generates_(model.kind != ModelKind::encoder && model.head == HeadKind::language),
          common_{.batch = ceil_div(ceil_div(dims.at("batch"), split.data), split.micro_batches),
                  .whole_batch = dims.at("batch"),
                  .split = split,
                  .fp8_cache = settings.at("cache") == "fp8" ||
                               (settings.at("cache") == "auto" && model.quantisation.fp8_cache),
                  .routing = settings.at("routing"),
                  .seed = dims.at("seed"),
                  .library = settings.at("library"),
                  .algorithm = settings.at("algorithm"),
                  .protocol = settings.at("protocol")},
          facts_(count_parameters(model)),
          plan_{.split = split} {
        workload_.notes = model.notes;
        check_request();
        workload_.name = fmt::format("{} {} batch={}", model.type,
                                     !prefills_    ? "decode"
                                     : output_ > 1 ? "generate"
                                                   : "prefill",
                                     common_.whole_batch);
        for (const char* dim : {"length", "source", "output"}) {
            if (dims.at(dim) > 0) workload_.name += fmt::format(" {}={}", dim, dims.at(dim));
        }
        if (split != Split{}) workload_.name += " " + split_text(split);
        settle_lengths();
        steps_ = prefills_ ? std::max(output_ - 1, Count{0}) : std::max(output_, Count{1});
        require_dense_attention();
    }

    Workload write() {
        if (prefills_) prefill();
        if (steps_ > 0) decode();
        add_facts();
        add_notes();
        if (common_.split != Split{}) {
            plan_.loads = loads();
            workload_.plan = std::make_shared<const SplitPlan>(std::move(plan_));
        }
        return std::move(workload_);
    }

    [[nodiscard]] std::vector<ChipLoad> loads() const {
        return chip_loads(model_, common_.split,
                          cache_of(ceil_div(common_.whole_batch, common_.split.data)));
    }

private:
    [[nodiscard]] bool has_encoder() const { return model_.kind == ModelKind::encoder_decoder; }
    [[nodiscard]] Count first_context() const { return prefills_ ? length_ + 1 : length_; }
    [[nodiscard]] Count last_context() const { return first_context() + steps_ - 1; }

    [[nodiscard]] CacheRequest cache_of(Count sequences) const {
        return {sequences, last_context(), source_,
                element_bytes(common_.fp8_cache ? NumberFormat::fp8 : NumberFormat::bf16)};
    }

    void check_request() const {
        if (!generates_ && (!prefills_ || output_ > 0)) {
            refuse("{} {}, and has no decode step; leave out {}", model_.type,
                   model_.kind == ModelKind::encoder ? "is an encoder"
                                                     : "has no language head here (architectures)",
                   prefills_ ? "--dim output" : "phase=decode");
        }
        if (length_ == 0 && model_.input != InputKind::image) {
            refuse("a model needs a length, 1 or more; add --dim length=N");
        }
        if (source_ > 0 && !has_encoder()) {
            refuse("{} is no encoder-decoder; leave out --dim source", model_.type);
        }
        if (source_ > 0 && model_.source_length > 0 && source_ != model_.source_length) {
            refuse("{}'s encoder always has {} positions; leave out --dim source", model_.type,
                   model_.source_length);
        }
        if (writes_all_ &&
            model_.layers.size() + model_.encoder_layers.size() > kMostWrittenLayers) {
            refuse("layers=all takes up to {} layers; leave it out", kMostWrittenLayers);
        }
    }

    void require_dense_attention() const {
        for (const LayerConfig& layer : model_.layers) {
            const Count selected = layer.attention ? layer.attention->selected_keys : 0;
            if (selected == 0 || last_context() <= selected) continue;
            refuse(
                "{0} attends to the {1} keys that an indexer picks, and picking them is not "
                "modelled; "
                "keep the context to {1} tokens, where it takes them all",
                model_.type, grouped(selected));
        }
    }

    void settle_lengths() {
        if (model_.input == InputKind::image) {
            const Count tokens = model_.patches() + model_.class_tokens;
            if (length_ != 0 && length_ != tokens) {
                note(fmt::format("an image is {} tokens, whatever --dim length says", tokens));
            }
            length_ = tokens;
        }
        if (!has_encoder()) return;
        if (source_ == 0) source_ = model_.source_length;
        if (source_ == 0) source_ = prefills_ ? std::exchange(length_, 1) : length_;
        note(fmt::format("the encoder has {} positions, and the decoder {}", source_, length_));
    }

    void note(std::string text) { workload_.notes.push_back(std::move(text)); }

    void prefill() {
        Pass pass = common_;
        if (has_encoder()) {
            pass.prefix = "encoder.";
            pass.tokens = source_;
            pass.causal = false;
            StackWriter encoder(workload_, plan_, model_, model_.encoder_layers, writes_all_, pass);
            encoder.embed(model_.input);
            encoder.add_layers();
            pass.source = encoder.finish();
        }
        pass.prefix.clear();
        pass.tokens = length_;
        pass.causal = model_.kind != ModelKind::encoder;
        write_stack(pass);
    }

    void decode() {
        Pass pass = common_;
        pass.prefix = facts_.decode_prefix = prefills_ ? "decode." : "";
        pass.steps = steps_;
        pass.context = first_context();
        write_stack(pass);
    }

    void write_stack(Pass pass) {
        pass.source_length = source_;
        StackWriter stack(workload_, plan_, model_, model_.layers, writes_all_, std::move(pass));
        stack.embed(has_encoder() ? InputKind::tokens : model_.input);
        stack.add_layers();
        stack.add_head(stack.finish());
    }

    void add_facts() {
        const Count batch = common_.whole_batch;
        facts_.kv_bytes_per_token = cache_of(1).element * cached_values(model_, 1);
        facts_.cache = cache_bytes(model_, cache_of(batch));
        if (facts_.weights.quantised > 0) {
            const Quantisation& scheme = model_.quantisation;
            facts_.checkpoint = {scheme.name, scheme.format, scheme.bits, scheme.activations};
        } else if (!model_.quantisation.name.empty()) {
            note(
                "its quantization_config is read as exempting every matrix; use --weights to "
                "narrow them");
        }
        const bool sees = model_.input == InputKind::image;
        const Count prompt = has_encoder() ? source_ : length_;
        facts_.serving = {.sequences = batch,
                          .input_tokens = prefills_ && !sees ? checked_mul(batch, prompt) : 0,
                          .images = sees ? batch : 0,
                          .first_token = prefills_ && generates_,
                          .decode_steps = steps_};
        workload_.model = std::make_shared<const ModelFacts>(facts_);
    }

    void add_notes() {
        const std::vector<LayerConfig>& layers = model_.layers;
        for (std::string& text : split_notes(model_, common_.split, common_.whole_batch)) {
            note(std::move(text));
        }
        if (!writes_all_ && layers.size() > 2) {
            note(
                "one layer of each kind runs, and is counted for all its like; --option "
                "layers=all runs each");
        }
        if (steps_ > 1) {
            note(
                fmt::format("one decode step runs, at the mean of the contexts from {} to {}, and "
                            "is counted {} times",
                            grouped(first_context()), grouped(last_context()), grouped(steps_)));
        }
        if (model_.longest > 0 && std::max(last_context(), source_) > model_.longest &&
            (model_.source_length == 0 || last_context() > model_.longest)) {
            note(fmt::format("the length is beyond the model's {} positions", model_.longest));
        }
        const auto is_cut = [&](const LayerConfig& layer) {
            return layer.attention && layer.attention->window > 0 &&
                   layer.attention->window < last_context();
        };
        if (const auto cut = std::ranges::find_if(layers, is_cut); cut != layers.end()) {
            note(fmt::format("a {} cuts the context to {} in {} of the {} layers",
                             cut->attention->chunked ? "chunk" : "sliding window",
                             cut->attention->window, std::ranges::count_if(layers, is_cut),
                             layers.size()));
        }
    }

    const ModelConfig& model_;
    /// The decoder's prompt or first context, or an encoder's tokens.
    Count length_;
    Count output_;
    Count source_;
    Count steps_ = 0;
    bool prefills_;
    bool writes_all_;
    bool generates_;
    Pass common_;
    ModelFacts facts_;
    SplitPlan plan_;
    Workload workload_;
};

}  // namespace

Workload transformer(const ModelConfig& model, const Dims& dims, const Settings& settings) {
    const Kernel request = request_declaration();
    const SplitRequest asked = split_request(dims);
    const Dims bound = bound_dims(request, dims);
    const Settings chosen = bound_settings(request, settings);
    const auto kept = std::make_shared<const ModelConfig>(model);
    const Splitter splitter{
        .asked = asked,
        .limits = split_limits(model, bound.at("batch")),
        .share =
            [=](const Split& split, bool each_layer) {
                return TransformerWriter(*kept, bound, chosen, split, each_layer).write();
            },
        .loads =
            [=](const Split& split) {
                return TransformerWriter(*kept, bound, chosen, split, false).loads();
            }};
    Workload workload = splitter.share({}, false);
    workload.splitter = std::make_shared<const Splitter>(splitter);
    return workload;
}

}  // namespace tpusim::hf
