#include <fmt/format.h>

#include "isa/machine/config.hpp"
#include "tests/workloads/compiled.hpp"
#include "workloads/graph/kernel.hpp"
#include "workloads/vector/code.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

struct Target {
    std::string machine;
    std::string overrides;
};

std::vector<Target> larger_subtiles() {
    std::vector<Target> targets;
    for (const int side : {32, 64, 128}) {
        targets.push_back({"h200", fmt::format("--set cluster.subtile={0} --set "
                                               "cluster.entry_depth={0} --set cluster.l1_size=1MiB",
                                               side)});
    }
    return targets;
}

std::vector<Target> all_targets() {
    std::vector<Target> targets = larger_subtiles();
    for (const std::string& name : Config::bundled_names()) targets.push_back({name, ""});
    return targets;
}

std::string ragged_dims(const Kernel& kernel) {
    const Dims sizes = {{"m", 33},       {"n", 80},    {"k", 70},       {"h", 5},
                        {"w", 4},        {"r", 3},     {"s", 3},        {"tokens", 40},
                        {"context", 70}, {"heads", 4}, {"kv_heads", 2}, {"head_size", 32},
                        {"a", 4},        {"b", 6},     {"rows", 83}};
    std::string flags;
    for (const DimDeclaration& dim : kernel.dims) {
        if (dim.preset) continue;
        flags += fmt::format(" --dim {}={}", dim.name,
                             sizes.contains(dim.name) ? sizes.at(dim.name) : 24);
    }
    return flags;
}

constexpr std::string_view kSmallLlama =
    R"({"model_type": "llama", "num_hidden_layers": 1, "hidden_size": 128, "vocab_size": 50,
        "intermediate_size": 80, "num_attention_heads": 2, "num_key_value_heads": 1})";

}  // namespace

TEST_CASE("machines: every kernel gives right values on every machine") {
    for (const Target& target : all_targets()) {
        const std::string& machine = target.machine;
        const std::string& overrides = target.overrides;
        const bool converts_fp8 =
            vector_cores_hold(Config::load(machine).resolve(), NumberFormat::fp8);
        for (const Kernel& kernel : kernels()) {
            INFO(kernel.name, " on ", machine, " ", overrides);
            // These have no dims, and are checked within graphs.
            if (kernel.only_moves && kernel.shape) continue;
            // Collectives need several chips, and have tests of their own.
            if (kernel.group_reference) continue;
            const std::string flags = ragged_dims(kernel);
            const bool needs_fp32 =
                kernel.name == "sin" || kernel.name == "cos" || kernel.name == "floor";
            if (needs_fp32 && machine.starts_with("kohakutpu")) {
                CHECK(contains(compile_error(machine, kernel.name, flags), "needs lanes of fp32"));
                continue;
            }
            if (!converts_fp8 && (kernel.name == "cast" || kernel.name == "quantise")) {
                CHECK(contains(compile_error(machine, kernel.name, flags), "cannot convert fp8"));
                continue;
            }
            CHECK(values_checked(machine, kernel.name, flags, overrides) > 0);
        }
    }
}

TEST_CASE("machines: a Llama gives right values, and stays on an interlocked chip") {
    const Scratch scratch;
    const std::string model = scratch.write("config.json", kSmallLlama);
    for (const Target& target : all_targets()) {
        const std::string& machine = target.machine;
        const std::string& overrides = target.overrides;
        for (const char* flags :
             {"--dim length=40", "--dim batch=3,length=70 --option phase=decode"}) {
            INFO(machine, " ", overrides, " ", std::string(flags));
            CHECK(values_checked(machine, model, flags, overrides) > 0);
            if (!Config::load(machine).resolve().core().paired_vector_core) continue;
            const std::string notes =
                notes_of(compile_summary(machine, model, overrides + " " + flags));
            if (machine == "edge-npu") {
                CHECK(contains(notes, "needs a 16-bit float in cluster.formats"));
                continue;
            }
            CHECK(notes.find("host round trip") == std::string::npos);
            CHECK(notes.find("through memory") == std::string::npos);
        }
    }
}

TEST_CASE("machines: sequences that start within a block are padded on the chip") {
    const Scratch scratch;
    const std::string model = scratch.write("config.json", kSmallLlama);
    for (const auto& [machine, overrides] : {larger_subtiles().back(), Target{"tpuv4", ""}}) {
        const std::string flags = "--dim batch=3,length=21";
        CHECK(values_checked(machine, model, flags, overrides) > 0);
        const std::string notes =
            notes_of(compile_summary(machine, model, fmt::format("{} {}", flags, overrides)));
        CHECK(notes.find("host round trip") == std::string::npos);
    }
}

TEST_CASE("machines: attention over several tiles of any sub-tile, with heads that fill none") {
    for (const Target& target : larger_subtiles()) {
        const auto& [machine, overrides] = target;
        INFO(target.overrides);
        const std::string heads = ",heads=2,kv_heads=1,head_size=80";
        for (const char* causal : {"yes", "no"}) {
            CHECK(values_checked(machine, "attention_prefill",
                                 "--dim tokens=300" + heads + " --option causal=" + causal,
                                 overrides) == 300 * 160);
        }
        const Json report = compile_and_run(machine, "attention_decode",
                                            "--data --dim context=3000" + heads, overrides);
        CHECK(report["check"]["values"].integer() == 160);
        CHECK(report["simulated"]["stages"].items().size() == 2);
    }
}

TEST_CASE("machines: systolic arrays take tall flash tiles, and spend nothing on padding") {
    const std::string heads = ",heads=4,kv_heads=1,head_size=16";
    CHECK(values_checked("tpuv6e", "attention_prefill", "--dim tokens=700" + heads) == 700 * 64);
    CHECK(values_checked("tpuv6e", "attention_decode", "--dim context=1500" + heads) == 64);
    const Json report = compile_and_run("tpuv6e", "attention_decode", "--dim context=40" + heads);
    CHECK(report["simulated"]["macs"].integer() == 2 * 40 * 64);
}

TEST_CASE("machines: KV heads share a decode tile, so that a lone core keeps the memory busy") {
    const Json report =
        compile_and_run("tpuv6e", "attention_decode",
                        "--dim batch=8,context=1024,heads=32,kv_heads=8,head_size=128",
                        "--set gmem.bandwidth=768B/cycle --set gmem.efficiency=1");
    CHECK(report["simulated"]["cycles"].real() < 1.3 * 8 * 1024 * 4096 / 768);
    for (const auto& [machine, overrides] : {Target{"tpuv6e", ""}, larger_subtiles().front()}) {
        CHECK(values_checked(machine, "attention_decode",
                             "--dim batch=19,context=9,heads=8,kv_heads=4,head_size=16",
                             overrides) == 19 * 8 * 16);
        CHECK(values_checked(machine, "attention_decode",
                             "--dim batch=64,context=50,heads=8,kv_heads=4,head_size=48",
                             overrides) == 64 * 8 * 48);
    }
}

TEST_CASE("machines: one or two wide cores keep the memory busy at a ragged shape") {
    for (const char* machine : {"tpuv4", "tpuv6e"}) {
        const Json report = compile_and_run(
            machine, "add", "--dim m=128,n=22821",
            "--set gmem.bandwidth=768B/cycle --set gmem.efficiency=1 --set dispatch.launch=0");
        CHECK(report["simulated"]["cycles"].real() < 1.06 * 128 * 22821 * 6 / 768);
        CHECK(values_checked(machine, "add", "--dim m=67,n=13001") == 67 * 13001);
    }
}
