#include "workloads/huggingface/model_config.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/huggingface/field_reader.hpp"

namespace tpusim::hf {
namespace {

constexpr Count kMostLayers = 10'000;

std::string text_at(const Json& object, std::string_view key) {
    const Json* value = object.find(key);
    return value == nullptr ? "" : value->text();
}

std::string class_of(const Json& config) {
    const Json* names = config.find("architectures");
    return names == nullptr || names->items().empty() ? "" : names->at(0).text();
}

/// The config of the text model, where `file` is that of a model of text and images.
std::optional<Json> inner_config(const Json& file, std::vector<std::string>& notes) {
    const std::string type = lowercase(text_at(file, "model_type"));
    const std::optional<Family> outer = find_family(type);
    if (outer && outer->text_family.empty()) return std::nullopt;
    std::optional<Json> inner;
    for (const char* key : {"text_config", "llm_config", "language_config"}) {
        const Json* nested = file.find(key);
        if (!inner && nested != nullptr && nested->kind() == Json::Kind::object) inner = *nested;
    }
    if (!inner && !outer) return std::nullopt;
    if (!inner) inner = file;
    const std::string inner_type = lowercase(text_at(*inner, "model_type"));
    if (outer && (inner_type.empty() || inner_type == type)) {
        inner->set("model_type", outer->text_family);
    }
    for (const char* key : {"quantization_config", "tie_word_embeddings", "tpusim"}) {
        const Json* value = file.find(key);
        const Json* own = inner->find(key);
        // The outer class writes tie_word_embeddings=false even where its text model ties them.
        const bool is_blank = value != nullptr && !is_true(*value);
        if (value != nullptr && !is_blank && (own == nullptr || !is_true(*own))) {
            inner->set(key, *value);
        }
    }
    notes.push_back(fmt::format(
        "only the text model of {} is read: its encoders of images or sound are left out",
        type.empty() ? "the config" : excerpt(type)));
    return inner;
}

Family family_of(const Json& config, std::vector<std::string>& notes) {
    const std::string type = lowercase(text_at(config, "model_type"));
    std::optional<Family> family = find_family(type);
    if (const Json* own = config.find("tpusim")) {
        return own_family(*own, type.empty() ? "model" : excerpt(type), family ? type : "");
    }
    if (family) return *family;
    family = family_of_class(class_of(config));
    if (family && family->text_family.empty()) {
        notes.push_back(fmt::format("it is read as {}, the family of its class {}", family->name,
                                    excerpt(class_of(config))));
        return *family;
    }
    refuse(
        "model_type is {}; docs/models.md lists the families.\n  Describe another transformer "
        "under a \"tpusim\" key, "
        "and any other model as ONNX or a workload file.",
        type.empty() ? "missing" : fmt::format("'{}', which tpusim does not know", excerpt(type)));
}

/// What a class's name says of its head: the formulas' `task` and `task_class`.
std::pair<Json, Json> task_of(const std::string& class_name, std::vector<std::string>& notes) {
    constexpr std::pair<std::string_view, std::string_view> kTasks[] = {
        {"CausalLM", "language"},
        {"LMHeadModel", "language"},
        {"MaskedLM", "language"},
        {"ConditionalGeneration", "language"},
        {"SequenceClassification", "sequence_classes"},
        {"ImageClassification", "sequence_classes"},
        {"TokenClassification", "token_classes"},
        {"QuestionAnswering", "token_classes"},
        {"EncoderModel", "none"},
        {"Model", "none"}};
    for (const auto& [ending, task] : kTasks) {
        const bool has_other_head =
            ending == "Model" && class_name.find("For") != std::string::npos;
        if (class_name.ends_with(ending) && !has_other_head) return {task, ending};
    }
    if (!class_name.empty()) {
        notes.push_back(fmt::format("the head of {} is not known, so it has its family's usual one",
                                    excerpt(class_name)));
    }
    return {};
}

/// The kernels' name for it. The variants of GELU differ by less than a 16-bit result shows.
std::string activation_named(std::string name) {
    constexpr std::string_view kGated = "gated-";
    if (name.starts_with(kGated)) name.erase(0, kGated.size());
    if (name == "swish") return "silu";
    if (name.find("gelu") != std::string::npos) return "gelu";
    // Its square is one more step in a pass that memory limits.
    if (name == "relu2") return "relu";
    if (name != "silu" && name != "relu") {
        refuse("its activation is '{}'; tpusim has silu, gelu, relu and relu2", excerpt(name));
    }
    return name;
}

std::optional<AttentionConfig> read_attention(FieldReader& fields) {
    AttentionConfig attention{.heads = fields.size("heads", 0)};
    if (attention.heads == 0) return std::nullopt;
    attention.kv_heads = fields.size("kv_heads");
    if (attention.heads % attention.kv_heads != 0) {
        refuse("{} KV heads do not divide {} heads; correct num_key_value_heads",
               attention.kv_heads, attention.heads);
    }
    attention.head_size = fields.size("head_size");
    attention.value_size = fields.size("value_size");
    // Positions rotate pairs of elements.
    attention.rotary_size = fields.size("rotary_size", 0) / 2 * 2;
    attention.query_rank = fields.size("query_rank", 0);
    attention.kv_rank = fields.size("kv_rank", 0);
    if (attention.rotary_size > attention.head_size - (attention.is_latent() ? 1 : 0)) {
        refuse("a head of {} is too small to rotate {} of its elements; correct one of them",
               attention.head_size, attention.rotary_size);
    }
    if (attention.query_rank > 0 && !attention.is_latent()) {
        refuse("a query rank is modelled in latent attention only; give kv_rank too");
    }
    attention.window = fields.size("window", 0);
    attention.chunked = attention.window > 0 && fields.flag("chunked");
    attention.qk_norm = fields.choice<QkNorm>("qk_norm");
    attention.value_norm = fields.flag("value_norm");
    attention.value_from_key = fields.flag("value_from_key");
    if (attention.value_from_key && attention.value_size != attention.head_size) {
        refuse("values that are made from keys have the keys' size; correct value_size");
    }
    attention.selected_keys = fields.size("selected_keys", 0);
    attention.index_heads = fields.size("index_heads", 0);
    if (attention.index_heads > 0) {
        if (attention.query_rank == 0)
            refuse("an indexer reads the latent query; give q_lora_rank");
        attention.index_size = fields.size("index_size", std::max(attention.rotary_size, Count{1}));
    }
    attention.qkv_bias = fields.flag("qkv_bias");
    attention.key_bias = fields.flag("key_bias");
    attention.output_bias = fields.flag("output_bias");
    attention.sinks = fields.flag("sinks");
    attention.softcap = fields.real("softcap");
    return attention;
}

std::optional<MlpConfig> read_mlp(FieldReader& fields) {
    MlpConfig mlp{.experts = fields.size("experts", 0)};
    mlp.size = mlp.experts > 0 ? fields.size("expert_size") : fields.size("mlp_size", 0);
    if (mlp.size == 0) return std::nullopt;
    mlp.gated = fields.flag("gated");
    mlp.activation = activation_named(fields.text("activation"));
    mlp.bias = fields.flag("mlp_bias");
    if (mlp.experts == 0) return mlp;
    mlp.top_k = fields.size("top_k");
    if (mlp.top_k > mlp.experts) {
        refuse("a token cannot go to {} of {} experts; correct num_experts_per_tok", mlp.top_k,
               mlp.experts);
    }
    if (!mlp.gated) refuse("only experts with a gate are modelled");
    mlp.shared_size = fields.size("shared_size", 0);
    mlp.shared_gate = mlp.shared_size > 0 && fields.flag("shared_gate");
    mlp.router_bias = fields.flag("router_bias");
    mlp.branch_norms = mlp.shared_size > 0 && fields.flag("branch_norms");
    return mlp;
}

/// The family's own reasons come first.
void check_refusals(FieldReader& fields, const Family& family) {
    for (auto refusal = family.refusals.rbegin(); refusal != family.refusals.rend(); ++refusal) {
        const std::string& condition = refusal->condition.text;
        if (!fields.holds(refusal->condition)) continue;
        refuse("this {} cannot be modelled: {}{}", family.name, printable(refusal->message),
               condition == "true" ? "" : fmt::format(" ({})", printable(condition)));
    }
}

void read_layers(FieldReader& fields, const Family& family, bool of_encoder, ModelConfig& model) {
    const Count count = fields.size(of_encoder ? "encoder_layers" : "layers");
    if (count > kMostLayers) {
        refuse("it has {} layers; tpusim reads up to {}", grouped(count), grouped(kMostLayers));
    }
    for (Count i = 0; i < count; ++i) {
        fields.enter_layer(i, of_encoder);
        check_refusals(fields, family);
        for (const Remark& note : family.notes) {
            if (std::ranges::count(model.notes, note.message) == 0 &&
                fields.holds(note.condition)) {
                model.notes.push_back(note.message);
            }
        }
        LayerConfig layer{read_attention(fields), read_mlp(fields)};
        // Experts with norms of their own are a module beside the MLP.
        layer.quantised =
            model.quantisation.parts_of_layer(i, !layer.mlp || !layer.mlp->branch_norms);
        if (!layer.attention && !layer.mlp) refuse("layer {} has no heads and no MLP", i);
        (of_encoder ? model.encoder_layers : model.layers).push_back(layer);
    }
}

void read_input(FieldReader& fields, ModelConfig& model) {
    model.input = fields.choice<InputKind>("input");
    const bool sees = model.input == InputKind::image;
    const bool hears = model.input == InputKind::audio;
    if ((sees && model.kind != ModelKind::encoder) ||
        (hears && model.kind != ModelKind::encoder_decoder)) {
        refuse("images go to an encoder, and audio to an encoder-decoder; correct kind or input");
    }
    model.vocabulary = fields.size("vocabulary", sees && model.head != HeadKind::language ? 0 : 1);
    model.embedding_size = fields.size("embedding_size");
    model.embedding_norm = fields.flag("embedding_norm");
    model.position_rows = fields.size("position_rows", 0);
    model.token_types = fields.size("token_types", 0);
    model.position_bias = fields.choice<PositionBias>("position_bias");
    model.position_buckets = fields.size("position_buckets", 0);
    model.patch_size = fields.size("patch_size", sees ? 1 : 0);
    model.image_size = fields.size("image_size", model.patch_size);
    model.channels = fields.size("channels", sees || hears ? 1 : 0);
    model.class_tokens = fields.size("class_tokens", 0);
    model.source_length = fields.size("source_length", hears ? 1 : 0);
}

void read_head(FieldReader& fields, ModelConfig& model) {
    model.head = fields.choice<HeadKind>("head");
    if (model.kind == ModelKind::encoder_decoder && model.head != HeadKind::language &&
        model.head != HeadKind::none) {
        refuse("an encoder-decoder that classifies is not modelled; correct architectures");
    }
    model.labels = fields.size("labels");
    model.tied = fields.flag("tied");
    model.head_bias = fields.flag("head_bias");
    model.head_transform = fields.flag("head_transform");
    model.logit_softcap = fields.flag("logit_softcap");
}

}  // namespace

ModelConfig read_model_config(const Json& file) {
    ModelConfig model;
    const std::optional<Json> inner = inner_config(file, model.notes);
    const Json& config = inner ? *inner : file;
    const Family family = family_of(config, model.notes);
    const auto [task, task_class] = task_of(class_of(config), model.notes);
    FieldReader fields(family, config, task, task_class);
    check_refusals(fields, family);
    model.type = family.name;
    model.kind = fields.choice<ModelKind>("kind");
    model.hidden = fields.size("hidden");
    model.longest = fields.size("longest", 0);
    model.norm = fields.choice<NormKind>("norm");
    model.norm_vectors = fields.size("norm_vectors", 0);
    model.norm_place = fields.choice<NormPlace>("norm_place");
    model.parallel_norms = fields.size("parallel_norms", 0);
    if (model.parallel_norms > 0 &&
        (model.parallel_norms > 2 || model.norm_place != NormPlace::before ||
         model.kind == ModelKind::encoder_decoder)) {
        refuse("parallel blocks have 1 or 2 norms before them, and no cross-attention");
    }
    model.final_norm = fields.flag("final_norm");
    read_head(fields, model);
    read_input(fields, model);
    if (const Json* scheme = config.find("quantization_config"); scheme && is_true(*scheme)) {
        model.quantisation = read_quantisation(*scheme, model.notes);
    }
    if (model.kind == ModelKind::encoder_decoder) read_layers(fields, family, true, model);
    read_layers(fields, family, false, model);

    if (const auto sizes = fields.defaulted_sizes(); !sizes.empty()) {
        model.notes.push_back(
            fmt::format("absent keys take {}'s defaults: {}", family.name, join(sizes, ", ")));
    }
    if (const auto keys = fields.unread_keys(); !keys.empty()) {
        model.notes.push_back(
            fmt::format("these keys mean nothing to {}, and what they ask for is not modelled: {}",
                        family.name, join(keys, ", ")));
    }
    return model;
}

Json parse_python_json(std::string text, const std::string& source) {
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"') in_string = !in_string;
        if (in_string && text[at] == '\\') ++at;
        for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
            if (!in_string && std::string_view(text).substr(at).starts_with(word)) {
                text.replace(at, word.size(), "null");
            }
        }
    }
    return Json::parse(text, source);
}

}  // namespace tpusim::hf
