#include "isa/base/error.hpp"
#include "tests/workloads/model_configs.hpp"
#include "workloads/huggingface/counts.hpp"
#include "workloads/huggingface/family.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

hf::ModelConfig model_of(const std::string& members) {
    return hf::read_model_config(hf::parse_python_json("{" + members + "}", "config.json"));
}

ModelFacts counts_of(const std::string& members) { return hf::count_parameters(model_of(members)); }

std::string refusal_of(const std::string& members) {
    try {
        model_of(members);
    } catch (const InputError& error) {
        return error.what();
    }
    return "it is read";
}

std::string model_notes(const std::string& members) { return join(model_of(members).notes, "\n"); }

/// A letter for each layer: `w` where it has a window, and `e` where it has experts.
std::string layer_pattern(const std::string& members, char letter) {
    std::string pattern;
    for (const hf::LayerConfig& layer : model_of(members).layers) {
        const bool has = letter == 'w' ? layer.attention->window > 0 : layer.mlp->experts > 0;
        pattern += has ? letter : '.';
    }
    return pattern;
}

}  // namespace

TEST_CASE("families: parameters are those of the published checkpoints") {
    const std::pair<const char*, Count> models[] = {
        {R"("model_type": "llama")", 6'738'415'616},
        {R"("model_type": "mistral")", 7'241'732'096},
        {R"("model_type": "mixtral")", 46'702'792'704},
        {R"("model_type": "deepseek_v3")", 671'026'404'352},
        {R"("model_type": "gpt_oss")", 116'829'156'672},
        {R"("model_type": "llama4")", 107'769'861'120},
        {R"("model_type": "qwen2_moe")", 14'315'784'192},
        {R"("model_type": "gemma")", 8'537'680'896},
        {R"("model_type": "gemma2", "hidden_size": 3584, "intermediate_size": 14336,
            "num_hidden_layers": 42, "num_attention_heads": 16, "num_key_value_heads": 8)",
         9'241'705'984},
        {R"("model_type": "phi")", 1'418'270'720},
        {R"("model_type": "phi3")", 3'821'079'552},
        {R"("model_type": "minimax_m2")", 228'689'748'992},
        {R"("model_type": "gpt2")", 124'439'808},
        {R"("model_type": "gptj")", 6'050'882'784},
        {R"("model_type": "gpt_neox")", 20'554'567'680},
        {R"("model_type": "starcoder2")", 3'030'371'328},
        {R"("model_type": "opt")", 125'239'296},
        {R"("model_type": "falcon")", 6'921'720'704},
        {R"("model_type": "bloom", "n_embed": 1024, "n_layer": 24, "n_head": 16)", 559'214'592},
        {R"("model_type": "bert", "architectures": ["BertModel"])", 109'482'240},
        {R"("model_type": "bert", "architectures": ["BertForMaskedLM"])", 109'514'298},
        {R"("model_type": "distilbert", "architectures": ["DistilBertForMaskedLM"])", 66'985'530},
        {R"("model_type": "vit", "architectures": ["ViTForImageClassification"],
            "num_labels": 1000)",
         86'567'656},
        {R"("model_type": "t5")", 60'506'624},
        {R"("model_type": "bart", "vocab_size": 50264)", 406'290'432},
        {R"("model_type": "whisper")", 37'760'640}};
    for (const auto& model : models) {
        INFO(std::string(model.first));
        CHECK(counts_of(model.first).weights.total() == model.second);
    }
}

TEST_CASE("families: a token uses its own experts, and a latent cache is one vector") {
    const std::string deepseek = R"("model_type": "deepseek_v3")";
    CHECK(counts_of(deepseek).active_parameters == 37'552'282'624);
    CHECK(counts_of(deepseek).weight_macs_per_token == 36'624'596'992);
    CHECK(hf::cached_values(model_of(deepseek), 1) == 61 * (512 + 64));
    // Cross-attention has made its keys and values before the step.
    CHECK(counts_of(R"("model_type": "t5")").weight_macs_per_token == 38'469'632);
}

TEST_CASE("families: each one reads its own defaults, or says what it lacks") {
    Count read = 0;
    for (const std::string& name : hf::family_names()) {
        const std::string outcome = refusal_of(fmt::format(R"("model_type": "{}")", name));
        INFO(name, ": ", outcome);
        read += outcome == "it is read" ? 1 : 0;
        CHECK(outcome.find("must be") == std::string::npos);
        CHECK(outcome.find("expected") == std::string::npos);
    }
    CHECK(read >= 75);
}

TEST_CASE("families: windows and experts go by layer") {
    const auto eight = [](const std::string& type, const std::string& more = "") {
        return fmt::format(R"("model_type": "{}", "num_hidden_layers": 8{})", type, more);
    };
    CHECK(layer_pattern(eight("mistral"), 'w') == "wwwwwwww");
    CHECK(layer_pattern(eight("mistral", R"(, "sliding_window": null)"), 'w') == "........");
    CHECK(layer_pattern(eight("gemma2"), 'w') == "w.w.w.w.");
    CHECK(layer_pattern(eight("gemma3_text"), 'w') == "wwwww.ww");
    CHECK(layer_pattern(eight("llama4_text"), 'w') == "www.www.");
    CHECK(layer_pattern(eight("qwen2", R"(, "max_window_layers": 6)"), 'w') == "........");
    CHECK(layer_pattern(eight("qwen2", R"(, "max_window_layers": 6, "use_sliding_window": true)"),
                        'w') == "......ww");
    CHECK(layer_pattern(R"("model_type": "gpt_oss", "num_hidden_layers": 2,
                           "layer_types": ["full_attention", "sliding_attention"])",
                        'w') == ".w");
    CHECK(layer_pattern(eight("deepseek_v3"), 'e') == "...eeeee");
    CHECK(layer_pattern(eight("llama4_text", R"(, "interleave_moe_layer_step": 2)"), 'e') ==
          ".e.e.e.e");
    CHECK(layer_pattern(eight("qwen3_moe", R"(, "mlp_only_layers": [0, 5])"), 'e') == ".eeee.ee");
}

TEST_CASE("families: the mean step of a generation sees what its window lets it") {
    CHECK(hf::mean_visible_keys({}, 11, 21) == 16);
    CHECK(hf::mean_visible_keys({.window = 4}, 100, 200) == 4);
    // 8, 9, 10, 10, 10
    CHECK(hf::mean_visible_keys({.window = 10}, 8, 12) == 9);
    // 9, 10, 1, 2, 3
    CHECK(hf::mean_visible_keys({.window = 10, .chunked = true}, 9, 13) == 5);
}

TEST_CASE("families: what is not modelled is refused or noted") {
    CHECK(contains(refusal_of(R"("model_type": "novel")"), "model_type is 'novel'"));
    CHECK(contains(refusal_of(R"("model_type": "nemotron_h")"), "state-space"));
    CHECK(contains(refusal_of(R"("model_type": "gpt2", "add_cross_attention": true)"),
                   "add_cross_attention"));
    CHECK(contains(refusal_of(R"("model_type": "qwen3", "num_hidden_layers": 1,
                                 "layer_types": ["linear_attention"])"),
                   "only full, sliding and chunked"));
    CHECK(contains(refusal_of(R"("model_type": "qwen3", "layer_types": ["full_attention"])"),
                   "at least 2 elements"));
    CHECK(contains(refusal_of(R"("model_type": "llama", "head_dim": 1.5)"), "is 1.5"));
    CHECK(contains(refusal_of(R"("model_type": "llama", "hidden_size": null)"),
                   "hidden_size is missing"));
    CHECK(contains(refusal_of(R"("model_type": "llama", "mlp_bias": "no")"), "true or false"));
    CHECK(contains(refusal_of(R"("model_type": "llama", "num_key_value_heads": 5)"),
                   "do not divide"));
    CHECK(contains(refusal_of(R"("model_type": "mixtral", "num_experts_per_tok": 9)"), "9 of 8"));

    const std::string notes = model_notes(R"("model_type": "llama", "num_local_experts": 8,
        "rms_norm_eps": 1e-5, "hidden_size": 4096, "limits": [0, Infinity, -Infinity, NaN])");
    CHECK(contains(notes, "is not modelled: num_local_experts, limits"));
    CHECK(contains(notes, "defaults: intermediate_size=11008, num_attention_heads=32"));
    CHECK(contains(model_notes(R"("model_type": "new_vl", "text_config": {"model_type": "qwen2"})"),
                   "only the text model of new_vl"));
    CHECK(contains(model_notes(R"("model_type": "x", "architectures": ["Qwen3MoeForCausalLM"])"),
                   "read as qwen3_moe"));
}

TEST_CASE("families: a config may describe its own") {
    const std::string sizes = R"("model_type": "mine", "depth": 4, "hidden_size": 64,
        "vocab_size": 10, "num_attention_heads": 2, "intermediate_size": 100, "span": 7, )";
    const std::string own = sizes + R"("tpusim": {"extends": "llama",
        "fields": {"layers": "depth", "window": "span if i % 2 == 1 else 0", "gated": false}})";
    CHECK(layer_pattern(own, 'w') == ".w.w");
    CHECK(counts_of(own).weights.total() ==
          4 * (4 * 64 * 64 + 2 * 64 * 100 + 2 * 64) + 2 * 10 * 64 + 64);
    const auto with_field = [&](const std::string& field) {
        return refusal_of(sizes + R"("tpusim": {"extends": "llama", "fields": {)" + field + "}}");
    };
    CHECK(contains(with_field(R"("windows": 3)"), "did you mean window"));
    CHECK(contains(with_field(R"("window": "3 +")"), "window: expected a number, a name or ("));
    CHECK(contains(with_field(R"("window": "model.window")"), "without end"));
    CHECK(contains(with_field(R"("window": "span // 0")"), "divides by zero"));
}

TEST_CASE("families: a quantization_config narrows the matrices that it names") {
    const auto scheme = [](const std::string& members) {
        return model_of(R"("model_type": "deepseek_v3", "quantization_config": {)" + members + "}");
    };
    const hf::ModelConfig fp8 = scheme(R"("quant_method": "fp8", "modules_to_not_convert":
        ["lm_head", "model.layers.5.mlp.gate", "model.layers.5.self_attn.kv_a_layernorm"])");
    CHECK(fp8.layers[5].quantised == hf::QuantisedParts{true, true, true, true, true});
    CHECK(fp8.quantisation.activations);

    const hf::ModelConfig int4 = scheme(R"-("config_groups": {"g": {"weights":
        {"num_bits": 4, "type": "int", "group_size": 32}}}, "kv_cache_scheme": {"num_bits": 8},
        "ignore": ["re:.*self_attn.*", "re:.*mlp\\.(gate|up|down)_proj.*", "model.layers.4.*"])-");
    CHECK(int4.layers[4].quantised == hf::QuantisedParts{});
    CHECK(int4.layers[40].quantised == hf::QuantisedParts{.shared = true, .experts = true});
    CHECK(int4.quantisation.bits == 4.5);
    CHECK(int4.quantisation.fp8_cache);

    CHECK(contains(join(scheme(R"("quant_method": "aqlm")").notes, " "), "is not modelled"));
}
