#include <fmt/format.h>

#include "tests/workloads/compiled.hpp"
#include "workloads/attention/attention.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

/// It fails the test where the scores go through memory on interlocked cores.
Count attention_values(const std::string& machine, const std::string& kernel,
                       const std::string& flags) {
    INFO(machine, " ", kernel, " ", flags);
    const Json report = compile_and_run(machine, kernel, flags + " --data");
    for (const Json& stage : report["simulated"]["stages"].items()) {
        const bool staged = stage["name"].compact().find("softmax") != std::string::npos;
        CHECK((!staged || machine == "kohakutpu"));
    }
    return report["check"]["values"].integer() - report["check"]["mismatches"].integer();
}

Json predicted_attention(const std::string& machine, const std::string& what,
                         const std::string& flags) {
    const Scratch scratch;
    const std::string program = scratch.path("prog.bin");
    cli_json(compile_words(machine, what, flags + " -o " + program));
    return cli_json({"analyze", "--config", machine, program})["analytic"];
}

constexpr std::string_view kDecodeStep = R"(
dims: {batch: 3, context: 50, size: 48}
stages:
  - {name: q, kernel: rotary, dims: {batch: batch, heads: 4, head_size: size, position: 49}}
  - {name: k, kernel: rotary, dims: {batch: batch, heads: 2, head_size: size, position: 49}}
  - name: keys
    kernel: cache_append
    inputs: {x: k}
    dims: {batch: batch, context: context, heads: 2, head_size: size}
    options: {cache: fp8}
  - name: values
    kernel: cache_append
    dims: {batch: batch, context: context, heads: 2, head_size: size}
    options: {cache: fp8}
  - name: attend
    kernel: attention_decode
    inputs: {q: q, k: keys, v: values}
    dims: {batch: batch, context: context, heads: 4, kv_heads: 2, head_size: size}
)";

}  // namespace

TEST_CASE("attention: wide heads, and values of another size, stay fused") {
    for (const char* machine : {"h200", "tpuv4", "wormhole"}) {
        CHECK(attention_values(machine, "attention_prefill",
                               "--dim tokens=90,heads=1,kv_heads=1,head_size=208") == 90 * 208);
        CHECK(attention_values(
                  machine, "attention_decode",
                  "--dim batch=2,context=300,heads=4,kv_heads=2,head_size=72,value_size=200") ==
              2 * 4 * 200);
    }
}

TEST_CASE("attention: time grows smoothly with the head size") {
    const auto cycles = [](Count size) {
        return predicted_attention("h100", "attention_prefill",
                                   fmt::format("--dim tokens=8192,heads=16,kv_heads=8,head_size={}",
                                               size))["cycles"]
            .real();
    };
    CHECK(cycles(176) / cycles(160) == doctest::Approx(1.1).epsilon(0.03));
    CHECK(cycles(256) / cycles(128) == doctest::Approx(2).epsilon(0.1));
}

TEST_CASE("attention: latent keys serve as values") {
    for (const char* machine : {"h200", "tpuv4", "wormhole"}) {
        CHECK(attention_values(machine, "mla_decode", "--dim context=150,heads=64") == 64 * 512);
        CHECK(attention_values(machine, "mla_prefill_absorbed", "--dim tokens=70,heads=1") ==
              70 * 512);
    }
    CHECK(attention_values("kohakutpu", "mla_decode",
                           "--dim context=20,heads=4,head_size=48,value_size=32") == 4 * 32);
    const std::string flags = "--dim batch=132,context=4800,heads=16";
    const Count cache = Count{132} * 4800 * 576;
    for (const auto& [option, bytes] : {std::pair("16bit", 2), std::pair("fp8", 1)}) {
        const Json figures =
            predicted_attention("h200", "mla_decode", flags + " --option cache=" + option);
        const double read = figures["l1_fill_bytes"].real() / static_cast<double>(cache * bytes);
        CHECK(read == doctest::Approx(1).epsilon(0.01));
    }
}

TEST_CASE("attention: windows, chunks, longer contexts, caps and masks match their references") {
    const std::vector<std::pair<Count, std::string>> cases = {
        {400, "window=150"},
        {300, "chunk=128"},
        {150, "window=40 --option causal=no"},
        {150, "chunk=64 --option causal=no"},
        {140, "context=205"},
        {20, "context=300,mask_heads=2 --option causal=no,mask=yes"},
        {140, "window=100 --option mask=yes,softcap=1.5,scale=0.5"}};
    for (const auto& each : cases) {
        const std::string flags = fmt::format("--dim heads=2,kv_heads=1,head_size=16,tokens={},{}",
                                              each.first, each.second);
        for (const char* machine : {"h200", "tpuv4", "wormhole"}) {
            CHECK(attention_values(machine, "attention_prefill", flags) == each.first * 32);
        }
    }
    const std::string all =
        "heads=4,kv_heads=2,head_size=16,window=9,mask_heads=4 --option "
        "mask=yes,softcap=1.5,scale=0.5";
    CHECK(attention_values("kohakutpu", "attention_prefill", "--dim tokens=12,context=15," + all) ==
          12 * 64);
    CHECK(attention_values("h200", "attention_decode", "--dim batch=2,context=15," + all) == 128);
}

TEST_CASE("attention: the pairs that are counted are those that are seen") {
    for (const char* causal : {"yes", "no"}) {
        for (const char* limit : {"window", "chunk"}) {
            for (Count size = 0; size < 13; ++size) {
                for (const Count context : {7, 11}) {
                    const Workload workload = lone_kernel("attention_prefill",
                                                          {{"tokens", 7},
                                                           {"context", context},
                                                           {"heads", 1},
                                                           {"kv_heads", 1},
                                                           {"head_size", 1},
                                                           {limit, size}},
                                                          {{"causal", causal}});
                    const Attention attention(workload.calls.front());
                    Count pairs = 0;
                    for (Count query = 0; query < 7; ++query) {
                        pairs += attention.visible(query).last - attention.visible(query).first + 1;
                    }
                    CHECK(workload.macs() == 2 * pairs);
                }
            }
        }
    }
}

TEST_CASE("attention: a window cuts a prefill's work, and a decode step's cache") {
    const std::string heads = ",heads=32,kv_heads=8,head_size=128,window=4096";
    const Count pairs = Count{4096} * 4097 / 2 + Count{28672} * 4096;
    CHECK(compile_summary("h200", "attention_prefill", "--dim tokens=32768" + heads)["macs"]
              .integer() == pairs * 8192);
    const Json prefill =
        predicted_attention("h200", "attention_prefill", "--dim tokens=32768" + heads);
    CHECK(prefill["macs"].real() < 1.04 * static_cast<double>(pairs * 8192));
    const Json decode =
        predicted_attention("h200", "attention_decode", "--dim context=32768" + heads);
    CHECK(decode["l1_fill_bytes"].integer() == 4096 * 4096);
}

TEST_CASE("attention: ragged sequences and heads are padded on the device") {
    const Scratch scratch;
    const std::string block = scratch.write("block.yaml", R"(
stages:
  - {name: q, kernel: linear, dims: {m: 42, n: 48, k: 16}}
  - {name: k, kernel: linear, dims: {m: 42, n: 24, k: 16}}
  - name: attend
    kernel: attention_prefill
    inputs: {q: q, k: k, v: k}
    dims: {batch: 2, tokens: 21, heads: 2, kv_heads: 1, head_size: 24}
  - {name: out, kernel: linear, inputs: {x: attend}, dims: {n: 16}}
)");
    for (const char* machine : {"h200", "tpuv4", "wormhole"}) {
        CHECK(attention_values(machine, block, "") == 42 * (48 + 24 + 48 + 16));
        CHECK(notes_of(compile_summary(machine, block)).find("host") == std::string::npos);
    }
}

TEST_CASE("attention: what makes no sense is refused") {
    const std::string flags = "--dim tokens=8,heads=2,kv_heads=1,head_size=16,";
    const auto error = [&](const std::string& more) {
        return compile_error("h200", "attention_prefill", flags + more);
    };
    CHECK(contains(error("window=4,chunk=4"), "a window or a chunk"));
    CHECK(contains(error("context=4"), "causal=no"));
    CHECK(contains(error("mask_heads=3"), "must be 1 or 2"));
    CHECK(contains(error("batch=1 --option scale=-1"), "above 0"));
    CHECK(contains(compile_error("h200", "mla_decode", "--dim context=4,heads=1,head_size=64"),
                   "cannot exceed"));
    CHECK(contains(compile_error("h200", "rotary", "--dim heads=1,head_size=15"), "whole pairs"));
    CHECK(contains(compile_error("h200", "cache_append", "--dim tokens=5,context=4,head_size=16"),
                   "cannot hold"));
}

TEST_CASE("rotary: pairs of halves and of neighbours, in whole heads and in parts") {
    for (const char* machine : {"h200", "wormhole", "kohakutpu"}) {
        for (const char* flags :
             {"head_size=80", "head_size=80,rotary_size=20,position=9",
              "head_size=80,rotary_start=50 --option pairs=interleaved,theta=50"}) {
            INFO(std::string(machine), " ", std::string(flags));
            CHECK(values_checked(machine, "rotary",
                                 fmt::format("--dim batch=2,tokens=9,heads=3,{}", flags)) ==
                  18 * 240);
        }
    }
}

TEST_CASE("cache_append: it writes the new tokens alone, from any slot on") {
    for (const char* machine : {"h200", "wormhole", "kohakutpu"}) {
        for (const char* flags :
             {"batch=19,context=6", "batch=19,context=6 --option cache=fp8", "batch=3,tokens=38",
              "batch=3,tokens=19,context=38 --option cache=fp8"}) {
            INFO(std::string(machine), " ", std::string(flags));
            CHECK(values_checked(machine, "cache_append",
                                 fmt::format("--dim heads=2,head_size=24,{}", flags)) == 114 * 48);
        }
    }
    const Json figures = predicted_attention("tpuv4", "cache_append",
                                             "--dim batch=8,context=9000,heads=8,head_size=128");
    CHECK(figures["gmem_write_bytes"].integer() <= 2 * 8 * 1024 * 2);
}

TEST_CASE("cache_append: attention reads the cache where it lies") {
    const Scratch scratch;
    const std::string step = scratch.write("step.yaml", kDecodeStep);
    for (const char* machine : {"h200", "tpuv4", "wormhole"}) {
        INFO(std::string(machine));
        CHECK(values_checked(machine, step, "--dim size=32") == 3 * 32 * (4 + 2 + 200 + 4));
        for (const char* dims : {"context=32771,size=128", "context=5001,size=80"}) {
            const Json figures = predicted_attention(machine, step, fmt::format("--dim {}", dims));
            // Moving one of the caches would write 2.4 MB or more.
            CHECK(figures["gmem_write_bytes"].integer() < 1'000'000);
        }
    }
}
