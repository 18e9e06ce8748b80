#include "tests/workloads/model_configs.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

std::string llama_3_70b() { return source_path("tests/data/workloads/llama-3-70b.json"); }

Json on_chips(const std::string& what, Count chips, const std::string& flags) {
    return analyzed(what, fmt::format("--set chips.count={} {}", chips, flags));
}

/// Eight layers that are large enough to outweigh their launches.
ConfigFile eight_layers() {
    return ConfigFile(R"("model_type": "llama", "hidden_size": 4096, "intermediate_size": 8192,
        "num_hidden_layers": 8, "num_attention_heads": 32, "num_key_value_heads": 4,
        "vocab_size": 256)");
}

double figure_of(const Json& report, const char* name) { return report["analytic"][name].real(); }

double operator_ns(const Json& report, const std::string& name) {
    for (const Json& each : report["analytic"]["operators"].items()) {
        if (each["name"].text() == name) return each["time_ns"].real();
    }
    return 0;
}

}  // namespace

TEST_CASE("split: a model is tensor-parallel by default, with two sums in each layer") {
    const Json summary = compile_summary(
        "h200", llama_3_70b(), "--set chips.count=8 --dim length=64 --option phase=decode");
    CHECK(summary["split"].compact() ==
          R"({"tensor":8,"expert":1,"pipeline":1,"data":1,"micro_batches":1})");
    CHECK(summary["model"]["parameters"].integer() == 70'553'706'496);
    Count sums = 0;
    for (const Json& call : summary["calls"].items()) {
        if (call["kernel"].text() == "all_reduce") sums += call["repeats"].integer();
    }
    CHECK(sums == 2 * 80 + 1);
    // Only the norms are on every chip.
    const Count norms = Count{161} * 8192;
    CHECK(summary["memory"]["weights_bytes"].integer() ==
          2 * ((70'553'706'496 - norms) / 8 + norms));
    CHECK(summary["memory"]["cache_bytes"].integer() == 64 * 80 * 2 * 128 * 2);
}

TEST_CASE("split: memory is that of the fullest chip") {
    const ConfigFile config = eight_layers();
    const auto memory = [](const std::string& what, Count chips, const std::string& dims) {
        return compile_summary(
            "h200", what,
            fmt::format("--set chips.count={} --dim batch=8,length=16{} --option "
                        "phase=decode --ignore-fit",
                        chips, dims))["memory"];
    };
    const Count cache = memory(config.path(), 1, "")["cache_bytes"].integer();
    // Two chips keep each of the four KV heads.
    CHECK(memory(config.path(), 8, "")["cache_bytes"].integer() == cache / 4);
    CHECK(memory(config.path(), 8, ",dp=8")["cache_bytes"].integer() == cache / 8);
    // Stages of 3, 3 and 2 layers, and the first has the table too.
    const Json staged = memory(config.path(), 3, ",pp=3");
    const Count layer = Count{4096} * (2 * 4096 + 2 * 512 + 3 * 8192 + 2);
    CHECK(staged["cache_bytes"].integer() == cache / 8 * 3);
    CHECK(staged["weights_bytes"].integer() == 2 * (3 * layer + 256 * 4096));

    const std::string deepseek = source_path("tests/data/workloads/deepseek-v3.json");
    const Json by_heads = memory(deepseek, 8, "");
    const Json by_experts = memory(deepseek, 8, ",dp=8,ep=8");
    CHECK(by_heads["cache_bytes"].integer() == Count{8} * 16 * 61 * 576 * 2);
    CHECK(by_experts["cache_bytes"].integer() == Count{16} * 61 * 576 * 2);
    CHECK(by_experts["weights_bytes"].real() / by_heads["weights_bytes"].real() ==
          doctest::Approx(1.18).epsilon(0.03));
}

TEST_CASE("split: a model that does not fit is told a split that does") {
    const std::string step = "--dim batch=2,length=64 --option phase=decode";
    CHECK(contains(compile_error("h100", llama_3_70b(), step), "--set chips.count=2 --dim tp=2"));
    const std::string error =
        compile_error("h100", llama_3_70b(), step + " --set chips.count=2 --dim dp=2");
    CHECK(contains(error, "its fullest chip needs 131.4 GiB"));
    CHECK(contains(error, "--set chips.count=2 --dim tp=2"));
}

TEST_CASE("split: replicas serve more at the same time and energy for a token") {
    const ConfigFile config = eight_layers();
    const Json one = on_chips(config.path(), 1, "--dim batch=2,length=64,output=9");
    const Json four = on_chips(config.path(), 4, "--dim batch=8,length=64,output=9,dp=4");
    for (const char* same : {"ttft_ns", "tpot_ns", "chip_tokens_per_s", "joules_per_token"}) {
        CHECK(figure_of(four, same) == doctest::Approx(figure_of(one, same)));
    }
    CHECK(figure_of(four, "tokens_per_s") == doctest::Approx(4 * figure_of(one, "tokens_per_s")));
}

TEST_CASE("split: a program's energy for a token is that of the chips that it names") {
    const ConfigFile config = tiny_model("llama");
    const Scratch scratch;
    const std::string program = scratch.path("prog.bin");
    cli_json(command_words("compile", "h200", config.path(),
                           "--set chips.count=2 --dim length=8 -o " + program));
    const Json named = on_chips(program, 2, "");
    const Json more = on_chips(program, 4, "");
    for (const char* same : {"tokens_per_s", "chip_tokens_per_s", "joules_per_token"}) {
        CHECK(figure_of(more, same) == doctest::Approx(figure_of(named, same)));
    }
}

TEST_CASE("split: a pipeline adds to a micro-batch's latency, and multiplies the throughput") {
    const ConfigFile config = eight_layers();
    const double alone = figure_of(on_chips(config.path(), 1, "--dim length=512"), "ttft_ns");
    const Json prefill =
        on_chips(config.path(), 4, "--dim batch=12,length=512,pp=4,micro_batches=12");
    const double pass = figure_of(prefill, "micro_batch_ns");
    CHECK(pass > alone);
    CHECK(pass < 1.15 * alone);
    CHECK(figure_of(prefill, "ttft_ns") == doctest::Approx(pass * (12 + 3) / 4).epsilon(0.04));
    CHECK(figure_of(prefill, "pipeline_idle") == doctest::Approx(3.0 / 15).epsilon(0.04));

    const auto step = [&](Count chips, const std::string& dims) {
        return on_chips(config.path(), chips,
                        "--option phase=decode --set energy.leakage=0W --dim length=64," + dims);
    };
    const Json single = step(1, "batch=1");
    // Up to a point, micro-batches fill the time that the others and the host take.
    const Json few = step(4, "batch=4,pp=4");
    CHECK(figure_of(few, "tpot_ns") == doctest::Approx(figure_of(few, "micro_batch_ns")));
    CHECK(figure_of(few, "tpot_ns") == doctest::Approx(figure_of(single, "tpot_ns")).epsilon(0.1));
    const Json many = step(4, "batch=32,pp=4,micro_batches=32");
    const double on_device = figure_of(few, "tpot_ns") - operator_ns(few, "host");
    CHECK(figure_of(many, "tpot_ns") == doctest::Approx(32 * on_device / 4).epsilon(0.05));
    CHECK(operator_ns(many, "host") == 0);
    CHECK(figure_of(many, "micro_batch_ns") == doctest::Approx(figure_of(few, "micro_batch_ns")));
    for (const Json* run : {&few, &many}) {
        CHECK(figure_of(*run, "joules_per_token") / figure_of(single, "joules_per_token") ==
              doctest::Approx(1).epsilon(0.01));
    }
}

TEST_CASE("split: each decode step waits for the host, in both models") {
    const ConfigFile config = tiny_model("llama", R"("num_hidden_layers": 1)");
    const auto run = [&](const std::string& host) {
        return compile_and_run("h200", config.path(), "--dim length=8,output=4",
                               "--set dispatch.host_turnaround=" + host);
    };
    const Json ahead = run("0us");
    const Json waiting = run("100us");
    for (const char* model : {"analytic", "simulated"}) {
        CHECK(waiting[model]["ttft_ns"].real() == doctest::Approx(ahead[model]["ttft_ns"].real()));
        CHECK(waiting[model]["tpot_ns"].real() - ahead[model]["tpot_ns"].real() ==
              doctest::Approx(100'000).epsilon(0.001));
    }
    CHECK(operator_ns(waiting, "host") > 300'000);
    CHECK(operator_ns(ahead, "host") == 0);
}

TEST_CASE("split: one that cannot be is refused with its cause") {
    const ConfigFile config = tiny_model("llama");
    const auto error = [&](Count chips, const std::string& dims) {
        return config.error(fmt::format("--set chips.count={} --dim length=8{}", chips, dims));
    };
    CHECK(contains(error(1, ",tp=2"), "--set chips.count=2"));
    CHECK(contains(error(4, ",pp=4"), "more than the model's 3 layers"));
    CHECK(contains(error(4, ",tp=2"), "raise --dim batch"));
    CHECK(contains(error(2, ",ep=2"), "has no experts"));
    CHECK(contains(error(2, ",pp=2,micro_batches=2"), "more than the 1 sequences"));
    CHECK(contains(error(2, ",tp=0"), "1 or more"));
    CHECK(contains(tiny_model("mixtral").error("--set chips.count=2 --dim length=8,ep=3"),
                   "must divide the 2 chips"));
    CHECK(contains(compile_error("kohakutpu-4", config.path(), "--dim length=8,tp=4"),
                   "linked meshes"));
    CHECK(contains(
        cli_error(command_words("split", "kohakutpu", config.path(), "--chips 2 --dim length=8")),
        "linked meshes"));
    CHECK(contains(compile_error("h200", "gemm", "--dim m=8,n=8,k=8,tp=2"), "only a config.json"));
}

TEST_CASE("split: other workloads are data-parallel, or say that they are not split") {
    const Scratch scratch;
    const std::string net = scratch.write("net.yaml", R"(
tensors: {x: [batch, 8, 8, 16]}
stages:
  - {name: a, kernel: conv, inputs: {x: x}, dims: {filters: 16, r: 3, s: 3}}
  - {name: b, kernel: conv, inputs: {x: a}, dims: {filters: 16, r: 3, s: 3}}
)");
    const Json part = on_chips(net, 1, "--dim batch=3");
    const Json all = on_chips(net, 4, "--dim batch=11");
    CHECK(all["split"]["data"].integer() == 4);
    CHECK(figure_of(all, "time_ns") == figure_of(part, "time_ns"));
    CHECK(figure_of(all, "images_per_s") ==
          doctest::Approx(figure_of(part, "images_per_s") * 11 / 3));

    const Json lone = compile_summary("h200", "gemm", "--set chips.count=4 --dim m=64,n=64,k=64");
    CHECK(contains(notes_of(lone), "NOT SPLIT: each of the 4 chips runs all of it"));
    CHECK(lone["split"].is_null());
    CHECK(contains(cli_error(command_words("split", "h200", net, "--chips 4 --dim batch=4")),
                   "no splits to rank"));
}

TEST_CASE("split: the ranking has each split's own prediction, and marks those that do not fit") {
    const ConfigFile config = eight_layers();
    const std::string flags =
        "--set gmem.size=1.5GiB --dim batch=4,length=64 --option phase=decode";
    const auto rank = [&](const std::string& more) {
        return command_words("split", "h200", config.path(), "--chips 4 " + flags + more);
    };
    const Json ranking = cli_json(rank(""));
    const std::vector<Json>& splits = ranking["splits"].items();
    REQUIRE(splits.size() == 6);
    CHECK(ranking["best"].text() == "tp=4");
    double last = 0;
    for (const Json& split : splits) {
        const bool replicates = split["split"]["data"].integer() == 4;
        CHECK(split["fits"].text() == (replicates ? "false" : "true"));
        CHECK(split["time_ns"].is_null() == replicates);
        if (replicates) continue;
        CHECK(std::exchange(last, split["time_ns"].real()) <= split["time_ns"].real());
        CHECK(figure_of(on_chips(config.path(), 4, flags + " --dim " + split["dims"].text()),
                        "time_ns") == split["time_ns"].real());
    }
    CHECK(contains(cli(rank(" --jobs 1")).out, "DOES NOT FIT"));
    CHECK(cli_json(rank(" --jobs 4")).compact() == ranking.compact());
    CHECK(cli_json(rank(" --dim pp=2"))["splits"].items().size() == 2);
    // Only a lone replica has four sequences.
    CHECK(cli_json(rank(" --dim micro_batches=4"))["splits"].items().size() == 3);
    CHECK(contains(cli_error(rank(" --dim micro_batches=5")), "more than the 4 sequences"));
    CHECK(contains(cli_error(rank(" --rank-by ttft_ns")), "has no ttft_ns"));

    const Json sweep =
        cli_json(command_words("sweep", "h200", config.path(),
                               "--set chips.count=4 --simulate 0 --vary dim.tp=2,4 " + flags));
    CHECK(sweep["points"].items().back()["analytic"]["time_ns"].real() ==
          splits.front()["time_ns"].real());
}
