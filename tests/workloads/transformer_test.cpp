#include "tests/workloads/model_configs.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

const Json& call_named(const Json& summary, const std::string& name) {
    for (const Json& call : summary["calls"].items()) {
        if (call["name"].text() == name) return call;
    }
    FAIL("no call is named ", name);
    return summary;
}

constexpr const char* kTinyLatent =
    R"("kv_lora_rank": 32, "q_lora_rank": 48, "qk_nope_head_dim": 16,
    "qk_rope_head_dim": 16, "v_head_dim": 16, "n_routed_experts": 4, "num_experts_per_tok": 2,
    "moe_intermediate_size": 32, "first_k_dense_replace": 1, "num_hidden_layers": 2)";
constexpr const char* kTinyWhisper = R"("d_model": 32, "encoder_layers": 1, "decoder_layers": 1,
    "encoder_attention_heads": 2, "decoder_attention_heads": 2, "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48, "num_mel_bins": 16, "max_source_positions": 12)";

/// Between them, they have every kind of block.
const std::vector<std::pair<std::string, std::string>>& tiny_decoders() {
    static const std::vector<std::pair<std::string, std::string>> all = {
        {"qwen3", R"("num_hidden_layers": 2, "num_key_value_heads": 1)"},
        {"gemma2", R"("num_hidden_layers": 2, "sliding_window": 4)"},
        {"gpt2", R"("num_hidden_layers": 1, "n_inner": 80, "n_positions": 32)"},
        {"falcon", R"("num_hidden_layers": 1, "alibi": true)"},
        {"qwen2_moe", R"("num_hidden_layers": 1, "num_experts": 4, "num_experts_per_tok": 2,
            "moe_intermediate_size": 32, "shared_expert_intermediate_size": 48)"},
        {"deepseek_v3", kTinyLatent},
        {"t5", R"("num_hidden_layers": 1, "d_ff": 80)"},
        {"whisper", kTinyWhisper}};
    return all;
}

}  // namespace

TEST_CASE("transformer: a decode step of Llama-3-8B multiplies by each weight once a token") {
    const Json summary =
        compile_summary("h200", llama_3_8b(), "--dim batch=32,length=1024 --option phase=decode");
    const Count layer = 4096 * (2 * 4096 + 2 * 1024 + 3 * Count{14336});
    const Count attention = 2 * 1024 * Count{4096};
    CHECK(summary["macs"].integer() == 32 * (32 * (layer + attention) + Count{128256} * 4096));
    CHECK(call_named(summary, "layers1-31.attention.qkv")["repeats"].integer() == 31);
    CHECK(call_named(summary, "layers0-31.mlp.down")["repeats"].integer() == 32);
    CHECK(summary["model"].compact() ==
          R"({"parameters":8030261248,"active_parameters":8030261248,)"
          R"("kv_bytes_per_token":131072,"weight_macs_per_token":7504658432})");
}

TEST_CASE("transformer: each kind of block has the right values, and the counted multiply-adds") {
    for (const auto& family : tiny_decoders()) {
        INFO(family.first);
        const ConfigFile config = tiny_model(family.first, family.second);
        const Json prefill =
            compile_and_run("h200", config.path(), "--dim batch=2,length=5 --data");
        CHECK(prefill["check"]["values"].integer() > 2 * 5 * 32 * 9);
        const std::string step = "--dim batch=2,length=21 --option phase=decode";
        const Json decode = compile_and_run("h200", config.path(), step + " --data");
        CHECK(decode["check"]["values"].integer() > 2 * 32 * 9);
        Count weight_macs = 0;
        for (const Json& each : decode["simulated"]["operators"].items()) {
            if (!each["name"].text().ends_with("attention")) {
                weight_macs += each["useful_macs"].integer();
            }
        }
        CHECK(weight_macs == 2 * config.summary(step)["model"]["weight_macs_per_token"].integer());
    }
}

TEST_CASE("transformer: encoders, and models on in-order cores, have the right values") {
    const ConfigFile bert = tiny_model("bert", R"("architectures": ["BertForMaskedLM"])");
    const ConfigFile vit = tiny_model("vit", R"("image_size": 8, "patch_size": 4,
        "num_hidden_layers": 1, "architectures": ["ViTForImageClassification"])");
    const ConfigFile qwen = tiny_model("qwen3");
    for (const char* machine : {"kohakutpu", "h200"}) {
        INFO(std::string(machine));
        CHECK(values_checked(machine, bert.path(), "--dim batch=2,length=5") > 2 * 10 * 64 * 9);
        CHECK(values_checked(machine, vit.path(), "--dim batch=2") > 10 * 64 * 9);
    }
    CHECK(values_checked("kohakutpu", qwen.path(), "--dim batch=2,length=5,output=2") >
          2 * 10 * 64 * 9);
}

TEST_CASE("transformer: its norms have the right values on their own") {
    for (const char* machine : {"kohakutpu", "h200", "tpuv4", "wormhole"}) {
        INFO(std::string(machine));
        CHECK(values_checked(machine, "add_layernorm", "--dim m=19,n=300") == 19 * 300);
        for (const Count size : {24, 128}) {
            CHECK(values_checked(machine, "head_norm",
                                 fmt::format("--dim rows=37,heads=3,head_size={}", size)) ==
                  size * 37 * 3);
        }
    }
    CHECK(values_checked("h200", "add_layernorm", "--dim m=2,n=5000 --option split=yes") == 10000);
}

TEST_CASE("transformer: no block sends a tensor through the host") {
    for (const auto& family : tiny_decoders()) {
        const ConfigFile config = tiny_model(family.first, family.second);
        for (const char* machine : {"tpuv4", "wormhole"}) {
            const std::string notes = notes_of(
                compile_summary(machine, config.path(), "--dim batch=2,length=5,output=3"));
            INFO(family.first, " on ", std::string(machine), ": ", notes);
            CHECK(notes.find("not priced") == std::string::npos);
        }
    }
}

TEST_CASE("transformer: counting a layer again costs what running it again does") {
    const ConfigFile config =
        tiny_model("gemma2", R"("num_hidden_layers": 5, "sliding_window": 8)");
    const auto cycles = [&](const std::string& layers) {
        return compile_and_run("h200", config.path(),
                               "--dim length=64 --option layers=" + layers)["simulated"]["cycles"]
            .real();
    };
    CHECK(cycles("repeated") == doctest::Approx(cycles("all")).epsilon(0.01));
}

TEST_CASE("transformer: defaults, windows and heads give the multiply-adds of the real models") {
    const std::string step = "--dim length=8192 --option phase=decode";
    const auto macs = [](const std::string& members, const std::string& flags) {
        return ConfigFile(members).summary(flags)["macs"].integer();
    };
    CHECK(macs(R"("model_type": "qwen3", "hidden_size": 2560, "num_hidden_layers": 36,
                  "num_key_value_heads": 8, "intermediate_size": 9728)",
               step) == 6'438'191'104);
    CHECK(macs(R"("model_type": "mistral")", step) == 8'184'135'680);
    CHECK(macs(R"("model_type": "mistral")", "--dim length=32768") == 261'684'435'353'600);
    CHECK(macs(R"("model_type": "bert")", "--dim length=512") == 48'318'382'080);
    CHECK(macs(R"("model_type": "bert", "architectures": ["BertForMaskedLM"])",
               "--dim length=512") == 60'622'110'720);
}

TEST_CASE("transformer: each layer's step sees its own window, and the cache holds only that") {
    const ConfigFile config = tiny_model("qwen2", R"("use_sliding_window": true,
        "sliding_window": 16, "num_key_value_heads": 1, "head_dim": 48, "max_position_embeddings": 99,
        "layer_types": ["full_attention", "sliding_attention", "full_attention"])");
    const Json step = config.summary("--dim length=100 --option phase=decode");
    CHECK(call_named(step, "layer0.attention.heads")["dims"]["context"].integer() == 100);
    CHECK(call_named(step, "layer1.attention.heads")["dims"]["context"].integer() == 16);
    CHECK(step["memory"]["cache_bytes"].integer() == (100 + 16 + 100) * 2 * 48 * 2);
    CHECK(contains(notes_of(step), "cuts the context to 16 in 1 of the 3 layers"));
    CHECK(contains(notes_of(step), "beyond the model's 99 positions"));
    CHECK(
        config.summary("--dim length=100 --option phase=decode,cache=fp8")["memory"]["cache_bytes"]
            .integer() == (100 + 16 + 100) * 2 * 48);
}

TEST_CASE("transformer: a request that makes no sense is refused with the reason") {
    CHECK(contains(tiny_model("novel").error(), "config.json: model_type is 'novel'"));
    CHECK(contains(tiny_model("llama").error(""), "add --dim length=N"));
    CHECK(contains(tiny_model("llama").error("--dim seq=8"), "it has batch, length"));
    CHECK(contains(tiny_model("llama").error("--dim length=8,source=4"), "no encoder-decoder"));
    CHECK(contains(tiny_model("bert").error("--dim length=8 --option phase=decode"), "an encoder"));
    CHECK(contains(tiny_model("deepseek_v32", kTinyLatent).error("--dim length=2048,output=2"),
                   "keep the context to 2,048"));
}

TEST_CASE("transformer: a config is known for one, whatever else it holds") {
    const auto macs = [](const std::string& more) {
        return tiny_model("llama", more).summary("--dim length=16")["macs"].integer();
    };
    CHECK(macs(R"("pipeline_stages": 2, "num_key_value_heads": 2.0)") == macs(""));
    const Scratch scratch;
    const auto error = [&](const std::string& text) {
        return compile_error("h200", scratch.write("config.json", text));
    };
    CHECK(contains(error("// mine\n{\"model_type\": \"llama\"}"), "config.json:1: not valid JSON"));
    CHECK(contains(error(" \n"), "is empty"));
}

TEST_CASE("transformer: attention reads its projections in place, where its tiles overhang them") {
    const ConfigFile config = tiny_model("gpt2", R"("n_inner": 80)");
    for (const Count length : {130, 200, 300}) {
        const std::string flags = fmt::format("--dim length={}", length);
        const Json report = analyzed(config.path(), flags);
        for (const Json& stage : report["analytic"]["stages"].items()) {
            const std::string& name = stage["name"].text();
            CHECK_MESSAGE(name.find("attention.heads.move") == std::string::npos, name);
        }
        CHECK(values_checked("h200", config.path(), flags) > 2 * length * 64 * 9);
    }
    CHECK(values_checked("h200", config.path(), "--dim length=208,batch=3") > 2 * 3 * 208 * 64 * 9);
}

TEST_CASE("transformer: fp8 from --dtype or from the checkpoint multiplies in fp8") {
    CHECK(values_checked("h200", tiny_model("llama").path(), "--dim length=40 --dtype fp8") >
          2 * 40 * 64 * 9);
    const std::string scheme = R"("quantization_config": {"quant_method": "fp8"})";
    CHECK(values_checked("h200", tiny_model("llama", scheme).path(), "--dim length=40") >
          2 * 40 * 64 * 9);

    const ConfigFile checkpoint(R"("model_type": "llama", )" + scheme);
    const Json narrow = analyzed(checkpoint.path(), "--dim length=2048");
    const Json wide = analyzed(checkpoint.path(), "--dim length=2048 --dtype bf16");
    CHECK(narrow["analytic"]["cycles"].real() < 0.7 * wide["analytic"]["cycles"].real());
    CHECK(wide["memory"]["weights_bytes"].integer() == 2 * Count{6'738'415'616});
    // The embedding, the head and the norms stay in 16 bits.
    CHECK(narrow["memory"]["weights_bytes"].integer() ==
          6'738'415'616 + Count{4096} * (2 * 32000 + 65));
}
