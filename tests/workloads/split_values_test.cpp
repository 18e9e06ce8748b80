#include "isa/formats/binary.hpp"
#include "isa/machine/config.hpp"
#include "tests/workloads/model_configs.hpp"
#include "workloads/compile.hpp"
#include "workloads/models/load.hpp"
#include "workloads/split/share.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

/// Few cores, so that simulating every chip is quick.
const std::vector<std::string>& small_chips() {
    static const std::vector<std::string> keys = {"crossbar.clusters=2", "crossbar.groups=1"};
    return keys;
}

std::string on_small_chips(Count chips) {
    return fmt::format("--set {} --set chips.count={}", join(small_chips(), " --set "), chips);
}

constexpr const char* kFourHeads =
    R"("num_attention_heads": 4, "head_dim": 16, "num_hidden_layers": 2)";
constexpr const char* kSixExperts = R"("num_hidden_layers": 1, "num_experts": 6,
    "num_experts_per_tok": 3, "moe_intermediate_size": 32, "shared_expert_intermediate_size": 48)";

struct SplitCase {
    const char* family;
    const char* members;
    Count chips;
    const char* flags;
};

/// Every norm's result and the logits are held to those of the model on one chip.
void check_split(const SplitCase& split) {
    INFO(std::string(split.family), " ", std::string(split.flags));
    const ConfigFile config = tiny_model(split.family, split.members);
    const Json report = compile_and_run("h200", config.path(), std::string(split.flags) + " --data",
                                        on_small_chips(split.chips));
    CHECK(report["check"]["values"].integer() > 1000 * split.chips);
    CHECK(report["check"]["mismatches"].integer() == 0);
    CHECK(report["notes"].compact().find("could pass the check") == std::string::npos);
}

/// The share with one call gone, whose readers take its input.
Workload without_call(Workload share, std::size_t number) {
    const Call dropped = share.calls[number];
    share.calls.erase(share.calls.begin() + static_cast<std::ptrdiff_t>(number));
    for (Call& call : share.calls) {
        for (auto& [operand, id] : call.inputs) {
            if (id == dropped.output) id = dropped.inputs.at("x");
        }
    }
    return share;
}

}  // namespace

TEST_CASE("split: each of the four ways gives the values of one chip") {
    check_split({"llama", kFourHeads, 2, "--dim batch=2,length=5,output=2"});
    check_split({"llama", kFourHeads, 2, "--dim batch=3,length=5,output=2,dp=2"});
    check_split({"llama", kFourHeads, 2, "--dim batch=4,length=5,output=2,pp=2"});
    check_split({"qwen2_moe", kSixExperts, 2, "--dim batch=2,length=5,output=2,ep=2"});
    check_split({"qwen2_moe", kSixExperts, 2, "--dim batch=2,length=5,output=2,dp=2,ep=2"});
}

TEST_CASE("split: so do their mixes, and sizes that do not divide") {
    check_split({"mixtral", R"("num_hidden_layers": 2, "num_local_experts": 4)", 8,
                 "--dim batch=2,length=3,tp=2,pp=2,dp=2,ep=4"});
    // One KV head on two chips, three queries in two parts, and a chip with no head.
    check_split({"qwen3", R"("num_hidden_layers": 1, "num_attention_heads": 6, "head_dim": 16)", 5,
                 "--dim batch=2,length=9 --option phase=decode"});
    check_split({"qwen2_moe", R"("num_attention_heads": 4, "num_key_value_heads": 4, "head_dim": 16,
                 "num_hidden_layers": 1, "num_experts": 5, "num_experts_per_tok": 2,
                 "moe_intermediate_size": 32, "shared_expert_intermediate_size": 40)",
                 4, "--dim length=7,ep=4 --option routing=skewed"});
    // More chips than heads.
    check_split({"llama", R"("num_hidden_layers": 1)", 4, "--dim length=5,output=2"});
    // Fewer rows than replicas, and experts with biases in two parts.
    check_split({"gpt_oss",
                 R"("num_hidden_layers": 1, "num_local_experts": 6, "num_experts_per_tok": 2)", 4,
                 "--dim batch=4,length=4,dp=4,ep=4 --option phase=decode"});
    check_split({"gpt_oss",
                 R"("num_hidden_layers": 1, "num_local_experts": 6, "num_experts_per_tok": 2,
                 "num_attention_heads": 4, "head_dim": 16)",
                 4, "--dim batch=2,length=4,ep=2"});
}

TEST_CASE("split: so does each kind of block") {
    check_split({"deepseek_v3", R"("kv_lora_rank": 32, "q_lora_rank": 48, "qk_nope_head_dim": 16,
                 "qk_rope_head_dim": 16, "v_head_dim": 16, "n_routed_experts": 4, "num_hidden_layers": 2,
                 "num_experts_per_tok": 2, "moe_intermediate_size": 32, "first_k_dense_replace": 1)",
                 2, "--dim batch=2,length=5,output=2,ep=2"});
    check_split(
        {"olmo2", R"("num_hidden_layers": 1, "num_key_value_heads": 1)", 2, "--dim length=5"});
    check_split(
        {"falcon", R"("num_hidden_layers": 1, "alibi": true, "bias": true)", 2, "--dim length=5"});
    check_split({"bert", R"("num_hidden_layers": 1, "architectures": ["BertForMaskedLM"])", 2,
                 "--dim batch=2,length=5"});
    check_split({"vit", R"("image_size": 8, "patch_size": 4, "num_hidden_layers": 1)", 4,
                 "--dim batch=2,tp=2"});
    check_split({"t5", R"("num_hidden_layers": 2, "d_ff": 80)", 6,
                 "--dim length=3,source=5,output=2,tp=2,pp=3"});
}

TEST_CASE("split: a part that is mostly padding is held to the size of its values") {
    // The last chip has 2 of the 50 logits, and the errors of int8.
    const ConfigFile config = tiny_model("mt5", R"("d_model": 64, "d_ff": 80, "d_kv": 16,
        "num_layers": 1, "num_heads": 4, "num_attention_heads": 4, "head_dim": 16,
        "num_hidden_layers": 2)");
    const Json report = compile_and_run(
        "edge-npu", config.path(), "--dim batch=2,length=5,output=2 --data",
        "--set chips.count=4 --set chips.topology=ring --set links.bandwidth=10GB/s "
        "--set links.latency=1us");
    CHECK(report["check"]["values"].integer() > 4000);
    CHECK(report["check"]["mismatches"].integer() == 0);
}

TEST_CASE("split: a share that lacks one of its collectives is caught") {
    const ConfigFile config =
        tiny_model("mixtral", R"("num_hidden_layers": 2, "num_local_experts": 4)");
    std::vector<std::string> keys = small_chips();
    keys.emplace_back("chips.count=8");
    const Machine machine = load_machine("h200", keys);
    const Workload model = load_workload(
        config.path(), {{"batch", 2}, {"length", 2}, {"tp", 2}, {"pp", 2}, {"ep", 4}});
    const Workload share = share_of(model, machine, true).value();
    const Scratch scratch;
    // The compiler follows the broken share call by call, so only the whole's values can differ.
    for (const char* name :
         {"layer0.attention.all_reduce1", "layer1.mlp.all_to_all2", "to_stage1.send2"}) {
        INFO(std::string(name));
        const auto call = std::ranges::find(share.calls, name, &Call::name);
        REQUIRE(call != share.calls.end());
        const Program program =
            compile(without_call(share, call - share.calls.begin()), machine, {.data_seed = 1})
                .program;
        const std::string path = scratch.write("prog.bin", encode_program(program));
        const Json report = cli_json(command_words("run", "h200", path, on_small_chips(8)), 1);
        CHECK(report["check"]["mismatches"].integer() > 64);
    }
}
