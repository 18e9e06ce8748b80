#include <doctest/doctest.h>
#include <fmt/format.h>

#include "isa/formats/binary.hpp"
#include "isa/io/file.hpp"
#include "tests/workloads/compiled.hpp"

namespace tpusim::test {
namespace {

std::string array_of(const std::string& formats, Count subtile) {
    return fmt::format(
        "--set crossbar.clusters=8 --set cluster.formats={0} --set cluster.subtile={1} "
        "--set cluster.entry_depth={1} --set cluster.l1_size=2MiB",
        formats, subtile);
}

struct FormatCase {
    std::string machine;
    std::string flags;
};

std::vector<FormatCase> format_cases() {
    return {{array_of("int8", 16), ""},
            {array_of("int8", 128), ""},
            {array_of("bf16,bfp8,bfp4", 32), "--dtype bfp8"},
            {array_of("bf16,bfp8,bfp4", 32), "--dtype bfp8 --weights bfp4"},
            {array_of("bfp4", 32), ""},
            {array_of("bf16,nvfp4", 16), "--dtype nvfp4"},
            {array_of("bf16", 16), "--weights int8"}};
}

constexpr const char* kUnevenGemm = "--dim m=70,n=50,k=200 ";

constexpr const char* kConvolutions = R"(
tensors: {x: [1, 8, 8, 32]}
stages:
  - {name: first, kernel: conv, inputs: {x: x}, dims: {filters: 32, r: 3, s: 3, pad: 1}}
  - {name: second, kernel: conv, inputs: {x: first}, dims: {filters: 24, r: 3, s: 3, pad: 1}}
  - {name: act, kernel: relu, inputs: {x: second}}
  - {name: head, kernel: gemm, inputs: {a: act}, dims: {n: 10}}
)";

}  // namespace

TEST_CASE("formats: kernels and chains match their references in each") {
    const Scratch scratch;
    const std::vector<std::pair<std::string, std::string>> kernels = {
        {"gemm", "--dim batch=2,m=70,n=50,k=200"},
        {"linear", "--dim m=33,n=40,k=70 --option bias=yes --option activation=gelu"},
        {"gated_mlp", "--dim m=20,width=48,hidden=70"},
        {"attention_prefill", "--dim tokens=40,heads=4,kv_heads=2,head_size=32"},
        {"attention_decode", "--dim context=100,heads=4,kv_heads=2,head_size=32"},
        {scratch.write("convolutions.yaml", kConvolutions), ""},
        {scratch.write("config.json", R"({"model_type": "llama", "num_hidden_layers": 1,
            "hidden_size": 64, "intermediate_size": 80, "num_attention_heads": 2,
            "vocab_size": 50})"),
         "--dim batch=2,length=5"}};
    for (const FormatCase& each : format_cases()) {
        for (const auto& kernel : kernels) {
            INFO(kernel.first, " ", each.flags, " ", each.machine);
            CHECK(values_checked("h200", kernel.first, kernel.second + " " + each.flags,
                                 each.machine) >= 128);
        }
    }
}

TEST_CASE("formats: a GEMM that has lost some of its weights fails the check") {
    const Scratch scratch;
    const std::string path = scratch.path("prog.bin");
    for (const FormatCase& each : format_cases()) {
        INFO(each.flags, " ", each.machine);
        cli_json(compile_words(
            "h200", "gemm",
            fmt::format("{} {} {} --data -o {}", kUnevenGemm, each.flags, each.machine, path)));
        Program program = decode_program(read_file(path), path);
        std::fill_n(std::get<HostWrite>(program.host.at(1).action).bytes.begin(), 64, 0);
        std::vector<std::string> run =
            compile_words("h200", scratch.write("lost.bin", encode_program(program)), each.machine);
        run.front() = "run";
        CHECK(cli_json(run, 1)["check"]["mismatches"].integer() > 0);
    }
}

TEST_CASE("formats: int8 sums are exact past the 24 bits of a float") {
    const Scratch scratch;
    const auto run = [&](Count sum, int status) {
        const std::string text = fmt::format(R"(
            write address=0 data=int8(127 * 16640)
            grid product (i=1) {{
                fill side=a from=0 entries=65 format=int8
                fill side=b from=0 entries=65 format=int8
                gemm gm=1 gn=1 nk=65 format=int8
                gemm gm=1 gn=1 nk=65 format=int8 accumulate=1
                drain subtiles=1 format=int32 to=0x10000
            }}
            expect address=0x10000 format=int32 ulps=0 data=int32({} * 256))",
                                             sum);
        std::vector<std::string> command =
            compile_words("h200", scratch.write("sum.s", text), array_of("int8", 16));
        command.front() = "run";
        return cli_json(command, status)["check"]["mismatches"].integer();
    };
    constexpr Count kSum = Count{2} * 65 * 16 * 127 * 127;
    CHECK(run(kSum, 0) == 0);
    CHECK(run(kSum + 1, 1) == 256);
}

TEST_CASE("formats: operands and results take their formats' bytes") {
    const std::string machine = array_of("bf16,bfp8,bfp4,int8", 32);
    const auto tiles = [&](const std::string& flags) {
        const Json report =
            compile_and_run("h200", "gemm", "--dim m=32,n=32,k=32 " + flags, machine);
        return std::pair(report["simulated"]["l1_fill_bytes"].integer(),
                         report["simulated"]["drain_bytes"].integer());
    };
    CHECK(tiles("--dtype bfp8") == std::pair<Count, Count>(2 * 1088, 1088));
    CHECK(tiles("--dtype bfp4") == std::pair<Count, Count>(2 * 576, 576));
    CHECK(tiles("--dtype bf16 --weights int8") == std::pair<Count, Count>(2048 + 1024, 2048));
    CHECK(tiles("--dtype int8") == std::pair<Count, Count>(2 * 1024, 1024));
    CHECK(tiles("--dtype int8 --result int32") == std::pair<Count, Count>(2 * 1024, 4096));
}

TEST_CASE("formats: the quantise kernel writes each scaled format bit for bit") {
    for (const std::string format : {"int8", "nvfp4", "bfp8", "bfp4"}) {
        const Json report =
            compile_and_run("h200", "quantise", "--dim m=40,n=70 --data --option to=" + format,
                            array_of("bf16," + format, 16));
        CHECK(report["check"]["values"].integer() >= 40 * 70);
        CHECK(report["check"]["max_ulp"].integer() == 0);
    }
}

TEST_CASE("formats: a mix that the array cannot take is refused") {
    const std::string gemm = kUnevenGemm;
    CHECK(contains(compile_error("h200", "gemm", gemm + "--dtype int8"), "cannot multiply int8"));
    CHECK(contains(compile_error("h200", "gemm", gemm + "--dtype fp8 --weights bf16"),
                   "cannot widen"));
    CHECK(contains(compile_error("kohakutpu", "gemm", gemm + "--weights int8"), "cannot widen"));
    CHECK(contains(compile_error("kohakutpu", "gemm", gemm + "--result int32"), "use fp16"));
    CHECK(contains(compile_error("h200", "gemm", gemm + "--weights int7"), "int8"));
}

}  // namespace tpusim::test
