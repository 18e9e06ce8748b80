#include "sim/report/notes.hpp"
#include "tests/workloads/model_configs.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

ConfigFile llama_405b() {
    return ConfigFile(R"("model_type": "llama", "hidden_size": 16384, "intermediate_size": 53248,
        "num_hidden_layers": 126, "num_attention_heads": 128, "num_key_value_heads": 8,
        "vocab_size": 128256)");
}

/// Three matrices of 2 MiB, and activations of 64 KiB.
std::string three_matrices(const Scratch& scratch, Count repeats = 1) {
    return scratch.write("net.yaml", fmt::format(R"(
tensors: {{x: [32, 1024]}}
stages:
  - {{name: a, kernel: linear, inputs: {{x: x}}, dims: {{n: 1024}}}}
  - {{name: b, kernel: linear, inputs: {{x: a}}, dims: {{n: 1024}}}}
  - {{name: c, kernel: linear, inputs: {{x: b}}, dims: {{n: 1024}}, repeats: {}}}
)",
                                                 repeats));
}

}  // namespace

TEST_CASE("fit: a model that is too large is refused with its need, unless a flag times it") {
    const ConfigFile config = llama_405b();
    const std::string step = "--dim length=1024 --option phase=decode";
    const std::string error = config.error(step);
    CHECK(contains(error, "it needs 756.5 GiB (weights 756 GiB"));
    CHECK(contains(error, "at least 6 such chips"));
    CHECK(contains(config.error(step + ",layers=all"), "at least 6 such chips"));

    const Json memory = analyzed(config.path(), step + " --ignore-fit")["memory"];
    CHECK(memory["weights_bytes"].integer() == 2 * Count{405'853'388'800});
    CHECK(memory["cache_bytes"].integer() == Count{1024} * 126 * 2 * 1024 * 2);
    CHECK(memory["fits"].text() == "false");
    CHECK(analyzed(config.path(), step + " --set gmem.size=4TiB")["memory"]["fits"].text() ==
          "true");
}

TEST_CASE("fit: any workload needs its weights and its live activations") {
    const Scratch scratch;
    const std::string net = three_matrices(scratch);
    const Json memory = compile_summary("h200", net)["memory"];
    CHECK(memory["weights_bytes"].integer() == 6 << 20);
    CHECK(memory["activations_bytes"].real() == doctest::Approx(128 << 10).epsilon(0.5));
    CHECK(contains(compile_error("h200", net, "--set gmem.size=6MiB"), "at least 2 such chips"));

    // Its tensors then span more than the machine has.
    const std::string program = scratch.path("prog.bin");
    cli_json(compile_words("h200", net, "--set gmem.size=1MiB --ignore-fit -o " + program));
    const Outcome run = cli({"run", "-c", "h200", "--set", "gmem.size=1MiB", program});
    CHECK(run.status == 0);
    CHECK(contains(run.out, "DOES NOT FIT"));

    cli_json(compile_words("h200", three_matrices(scratch, 100), "-o " + program));
    CHECK(contains(cli_error({"analyze", "-c", "h200", "--set", "gmem.size=100MiB", program}),
                   "weights 204 MiB"));
    CHECK(contains(notes_of(compile_summary("h200", net, "--set gmem.size=100MiB")),
                   "only if the repeats of a stage share their weights"));
}

TEST_CASE("fit: a cache that a decode step appends to is no activation") {
    const ConfigFile config = llama_405b();
    const Json memory = analyzed(
        config.path(), "--dim batch=8,length=32768 --option phase=decode --ignore-fit")["memory"];
    const Count layer = memory["cache_bytes"].integer() / 126;
    CHECK(layer == Count{1} << 30);
    CHECK(memory["activations_bytes"].integer() < layer / 16);
}

TEST_CASE("serving: a decode step's elementwise pass skips the rows that pad a large sub-tile") {
    const ConfigFile config(R"("model_type": "llama", "hidden_size": 256, "intermediate_size": 4000,
        "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 128)");
    const std::string machine =
        "--set cluster.subtile=128 --set cluster.entry_depth=128 --set cluster.l1_size=16MiB --set "
        "crossbar.clusters=1 --set crossbar.groups=1 --set dispatch.launch=0";
    const auto step = [](Count batch) {
        return fmt::format("--dim length=8,batch={} --option phase=decode ", batch);
    };
    const auto gating = [&](Count batch) {
        const Json report = analyzed(config.path(), step(batch) + machine);
        for (const Json& each : report["analytic"]["operators"].items()) {
            if (each["name"].text() == "gating") return each["cycles"].real();
        }
        return 0.0;
    };
    CHECK(gating(1) < gating(128) / 8);
    CHECK(values_checked("h200", config.path(), step(3), machine) > 3 * 4000);
}

TEST_CASE("serving: a checkpoint's narrow weights are widened with no stage of their own") {
    const auto step = [](const std::string& more) {
        const ConfigFile config =
            tiny_model("gpt_oss", R"("num_hidden_layers": 2, "num_local_experts": 4)" + more);
        return compile_summary("h200", config.path(), "--dim length=8 --option phase=decode");
    };
    const Json narrow = step(R"(, "quantization_config": {"quant_method": "mxfp4"})");
    CHECK(narrow["unpriced_bytes"].integer() == 0);
    CHECK(contains(notes_of(narrow), "widened to bf16 inside the GEMM"));
    CHECK(notes_of(narrow).find("not priced") == std::string::npos);
    CHECK(narrow["stages"].integer() == step("")["stages"].integer());
}

TEST_CASE("fit: each form that the host packs a weight in takes its own memory") {
    const Scratch scratch;
    const Json summary = compile_summary("h200", scratch.write("tied.yaml", R"(
tensors: {x: [32, 1024], w: [512, 1024]}
stages:
  - {name: down, kernel: linear, inputs: {x: x, w: w}}
  - {name: turned, kernel: transpose, inputs: {x: w}}
  - {name: up, kernel: linear, inputs: {x: down, w: turned}}
)"));
    CHECK(summary["memory"]["weights_bytes"].integer() == 2 << 20);
}

TEST_CASE("serving: one run gives the first token's time and each later one's") {
    const ConfigFile config = tiny_model("llama");
    const Json both = analyzed(config.path(), "--dim batch=4,length=90,output=20")["analytic"];
    const Json prefill = analyzed(config.path(), "--dim batch=4,length=90")["analytic"];
    const Json step =
        analyzed(config.path(), "--dim batch=4,length=100 --option phase=decode")["analytic"];
    CHECK(both["ttft_ns"].real() == prefill["time_ns"].real());
    CHECK(both["tpot_ns"].real() == doctest::Approx(step["time_ns"].real()).epsilon(0.02));
    const double time = both["time_ns"].real();
    CHECK(time == doctest::Approx(both["ttft_ns"].real() + 19 * both["tpot_ns"].real()));
    CHECK(both["tokens_per_s"].real() == doctest::Approx(4 * 20 / time * 1e9));
    CHECK(both["joules_per_token"].real() * 4 * 20 * 1e12 ==
          doctest::Approx(both["total_energy_pj"].real()));
    CHECK(prefill["tpot_ns"].is_null());
    CHECK(prefill["tokens_per_s"].real() == doctest::Approx(360 / prefill["time_ns"].real() * 1e9));
    CHECK(step["ttft_ns"].is_null());

    Count cycles = 0;
    for (const Json& each : both["operators"].items()) cycles += each["cycles"].integer();
    CHECK(cycles == both["cycles"].integer());

    const Json images =
        analyzed(tiny_model("vit", R"("image_size": 32)").path(), "--dim batch=3")["analytic"];
    CHECK(images["images_per_s"].real() == doctest::Approx(3e9 / images["time_ns"].real()));
    CHECK(images["tokens_per_s"].is_null());
}

TEST_CASE("serving: a model gives the same report directly, from a prog.bin and from its text") {
    const ConfigFile config = tiny_model("llama");
    const Scratch scratch;
    const std::string flags = "--dim length=16,output=4";
    const std::string program = scratch.path("prog.bin");
    cli_json(compile_words("h200", config.path(), flags + " -o " + program));
    const Outcome direct = cli(command_words("run", "h200", config.path(), flags));
    CHECK(direct.out == cli({"run", "-c", "h200", program}).out);
    const std::string text = scratch.write("prog.s", cli({"disasm", program}).out);
    CHECK(direct.out == cli({"run", "-c", "h200", text}).out);
    for (const char* part : {"time to first token", "time per output token", "gate_up", "cache ",
                             "output tokens a second", "operator, in a decode step"}) {
        CHECK(contains(direct.out, part));
    }
    CHECK(
        contains(cli_error(command_words("analyze", "h200", program, flags)), "compiled already"));
    CHECK(contains(cli_error({"analyze", "-c", "h200", config.path()}), "add --dim length=N"));
}

TEST_CASE("serving: useful multiply-adds leave out the padding") {
    const std::vector<std::string> words =
        command_words("run", "h200", "gemm", "--dim m=1,n=250,k=70 --data");
    const Json report = cli_json(words);
    CHECK(report["check"]["values"].integer() == 250);
    for (const char* model : {"simulated", "analytic"}) {
        CHECK(report[model]["useful_macs"].integer() == 250 * 70);
        CHECK(report[model]["macs"].integer() > 10 * 250 * 70);
    }
    CHECK(contains(cli(words).out, "17,500 useful MACs; with padding"));
}

TEST_CASE("serving: a sweep has the figures as columns, and marks what does not fit") {
    const ConfigFile config = tiny_model("llama");
    const auto sweep = [&](const std::string& more) {
        return cli_json(command_words(
            "sweep", "h200", config.path(),
            "--dim length=16,output=4 --vary gmem.size=64KiB,1GiB --rank-by tokens_per_s " + more));
    };
    const Json refused = sweep("")["points"];
    CHECK(refused.at(0)["fits"].text() == "false");
    CHECK(refused.at(0)["analytic"].is_null());
    CHECK(refused.at(1)["fits"].text() == "true");
    CHECK(refused.at(1)["analytic"]["tpot_ns"].real() ==
          analyzed(config.path(), "--dim length=16,output=4")["analytic"]["tpot_ns"].real());
    const Json timed = sweep("--ignore-fit")["points"];
    CHECK(timed.at(0)["fits"].text() == "false");
    CHECK(timed.at(0)["analytic"]["ttft_ns"].real() == timed.at(1)["analytic"]["ttft_ns"].real());
}

TEST_CASE("serving: notes about many tensors are gathered") {
    CHECK(gathered_notes({"a (1 KiB) is moved", "other", "b (20 B) is moved", "c (3 MiB) is moved",
                          "a is padded", "b is padded"}) ==
          std::vector<std::string>{"a (1 KiB) is moved (and 2 more like it)", "other",
                                   "a is padded", "b is padded"});
}
