#include <fmt/format.h>

#include "tests/workloads/compiled.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

constexpr const char* kBothMachines[] = {"h200", "kohakutpu"};

Count simulated(const Json& report, const char* key) { return report["simulated"][key].integer(); }

}  // namespace

TEST_CASE("vector: every kernel matches its reference at a ragged size") {
    for (const char* machine : kBothMachines) {
        for (const char* kernel :
             {"copy", "neg", "relu", "exp", "sigmoid", "tanh", "silu", "gelu", "gelu_tanh", "add",
              "mul", "silu_mul", "softmax", "rmsnorm", "add_rmsnorm", "layernorm"}) {
            INFO(std::string(kernel), " on ", std::string(machine));
            CHECK(values_checked(machine, kernel, "--dim m=7,n=203") == 7 * 203);
        }
        CHECK(values_checked(machine, "sum", "--dim m=7,n=203") == 7);
        CHECK(values_checked(machine, "softmax", "--dim m=1,n=1") == 1);
    }
}

TEST_CASE("vector: casts and other formats") {
    for (const char* formats :
         {"format=bf16,to=fp8", "format=fp32,to=fp16", "format=fp8,to=fp32"}) {
        CHECK(values_checked("h200", "cast", std::string("--dim m=9,n=77 --option ") + formats) ==
              9 * 77);
    }
    CHECK(values_checked("kohakutpu", "cast", "--dim m=9,n=77 --option to=fp32") == 9 * 77);
    CHECK(values_checked("h200", "layernorm", "--dim m=3,n=77 --option format=fp8") == 3 * 77);
    CHECK(values_checked("kohakutpu", "gelu", "--dim m=3,n=77 --option format=fp32") == 3 * 77);
}

TEST_CASE("vector: a core takes several steps, an odd or an even number, through two buffers") {
    const std::string small =
        " --set crossbar.clusters=2 --set crossbar.groups=1 --set vector.l1_words=256";
    for (const Count rows : {8, 12, 20, 67}) {
        CHECK(values_checked("h200", "add_rmsnorm", fmt::format("--dim m={},n=300", rows), small) ==
              rows * 300);
        CHECK(values_checked("h200", "cast", fmt::format("--dim m={},n=1000", rows), small) ==
              rows * 1000);
    }
}

TEST_CASE("vector: a row that L1 cannot hold is read once for each sweep") {
    for (const char* kernel : {"softmax", "layernorm", "add_rmsnorm"}) {
        CHECK(values_checked("kohakutpu", kernel, "--dim m=2,n=9001 --option split=no") ==
              2 * 9001);
    }
    CHECK(values_checked("h200", "sum", "--dim m=2,n=140001 --option split=no") == 2);
    for (const char* kernel : {"softmax", "layernorm", "add_rmsnorm"}) {
        CHECK(values_checked("h200", kernel, "--dim m=2,n=70001 --option format=fp32,split=no") ==
              2 * 70001);
    }
    const auto bytes_read = [](const std::string& flags) {
        return simulated(compile_and_run("h200", "softmax", flags + " --option split=no"),
                         "vector_fill_bytes");
    };
    CHECK(bytes_read("--dim m=1,n=32768") == 32768 * 2);
    CHECK(bytes_read("--dim m=1,n=204800") == 3 * 204800 * 2);
}

TEST_CASE("vector: rows that are split over cores give the same values") {
    for (const char* machine : kBothMachines) {
        for (const Count columns : {64, 95, 1000, 9001}) {
            const std::string flags = fmt::format("--dim m=3,n={} --option split=yes", columns);
            for (const char* kernel : {"softmax", "rmsnorm", "add_rmsnorm", "layernorm"}) {
                INFO(std::string(kernel), " ", flags, " on ", std::string(machine));
                CHECK(values_checked(machine, kernel, flags) == 3 * columns);
            }
            CHECK(values_checked(machine, "sum", flags) == 3);
        }
    }
    for (const std::string format : {"fp8", "fp32"}) {
        CHECK(values_checked("h200", "layernorm",
                             "--dim m=19,n=777 --option split=yes,format=" + format) == 19 * 777);
    }
    CHECK(values_checked(
              "h200", "softmax", "--dim m=5,n=20001 --option split=yes",
              " --set crossbar.clusters=2 --set crossbar.groups=1 --set vector.l1_words=256") ==
          5 * 20001);
    CHECK(contains(compile_error("h200", "softmax", "--dim m=1,n=63 --option split=yes"),
                   "too short to split"));
}

TEST_CASE("vector: rows are split only where that is quicker") {
    const auto stages = [](const char* dims) {
        return compile_summary("h200", "softmax", dims)["stages"].integer();
    };
    CHECK(stages("--dim m=4,n=102400") == 3);
    CHECK(stages("--dim m=4,n=1024") == 1);
    CHECK(stages("--dim m=132,n=102400") == 1);
    const auto cycles = [](const std::string& split) {
        return simulated(
            compile_and_run("h200", "softmax", "--dim m=4,n=102400 --option split=" + split),
            "cycles");
    };
    CHECK(cycles("auto") < cycles("no"));
}

TEST_CASE("vector: with split=no an elementwise kernel gives each row to one core") {
    const auto cores = [](const std::string& split) {
        const Json report =
            compile_and_run("h200", "quantise", "--dim m=3,n=65536 --option split=" + split);
        return report["simulated"]["vector_cores"]["active"].integer();
    };
    CHECK(cores("no") == 3);
    CHECK(cores("auto") > 16);
    for (const char* machine : kBothMachines) {
        CHECK(values_checked(machine, "silu_mul", "--dim m=7,n=203 --option split=no") == 7 * 203);
        CHECK(values_checked(machine, "cast", "--dim m=7,n=203 --option split=no,to=fp32") ==
              7 * 203);
    }
}

TEST_CASE("vector: quantise scales, and holds what overflows at the end of fp8's range") {
    for (const Count gain : {1, 400, 5000}) {
        for (const char* split : {"auto", "no"}) {
            CHECK(values_checked("h200", "quantise",
                                 fmt::format("--dim m=9,n=77,gain={} --option split={}", gain,
                                             split)) == 9 * 77);
        }
    }
}

TEST_CASE("vector: a large tensor is spread over the cores, read once, and keeps its loops") {
    const Json report = compile_and_run("h200", "add", "--dim m=1024,n=4096");
    CHECK(report["simulated"]["vector_cores"]["active"].integer() >= 128);
    CHECK(simulated(report, "vector_fill_bytes") == 2 * 1024 * 4096 * 2);
    CHECK(compile_summary("h200", "add", "--dim m=65536,n=65536")["file_bytes"].integer() < 8000);
}

TEST_CASE("vector: the disassembly names tensors for memory's descriptors alone") {
    const Scratch scratch;
    const std::string program = scratch.path("relu.bin");
    cli_json(compile_words("h200", "relu", "--dim m=64,n=64 -o " + program));
    const std::string text = cli({"disasm", program}).out;
    CHECK(contains(text, "descriptor=0 base=x + "));
    CHECK(contains(text, "descriptor=7 base=0\n"));
}

TEST_CASE("vector: what a machine cannot run is refused with the reason") {
    CHECK(contains(compile_error("kohakutpu", "cast", "--dim m=1,n=8"), "cannot convert fp8"));
    CHECK(contains(compile_error("kohakutpu", "relu", "--dim m=1,n=8 --option format=bf16"),
                   "cannot convert bf16"));
    CHECK(contains(compile_error(source_path("tests/data/rtl/machines/4c0v-shallow.yaml"),
                                 "softmax", "--dim m=1,n=8"),
                   "needs a vector core"));
    CHECK(contains(
        compile_error("kohakutpu", "softmax", "--dim m=1,n=800 --set vector.imem_words=32"),
        "vector.imem_words"));
}

TEST_CASE("vector: a bias and an activation are fused into the GEMM's one stage") {
    for (const char* machine : kBothMachines) {
        for (const std::string options :
             {"bias=yes", "activation=relu", "bias=yes,activation=gelu"}) {
            INFO(options, " on ", std::string(machine));
            const std::string flags = "--dim m=37,n=75,k=50 --option " + options;
            CHECK(values_checked(machine, "linear", flags) == 37 * 75);
            CHECK(compile_summary(machine, "linear", flags)["stages"].integer() == 1);
        }
    }
    const Json report =
        compile_and_run("h200", "linear",
                        "--dim m=256,n=512,k=64 --option bias=yes --tile 64x256 --units 1 --data");
    CHECK(report["check"]["values"].integer() == 256 * 512);
    CHECK(simulated(report, "l2_write_bytes") == 256 * 512 * 2);
}

TEST_CASE("vector: a gated MLP") {
    for (const char* machine : kBothMachines) {
        CHECK(values_checked(machine, "gated_mlp", "--dim m=19,width=50,hidden=90") == 19 * 50);
    }
}

TEST_CASE("vector: rows are split in a GEMM's layout, and a mesh may emit tiny results as zero") {
    const Scratch scratch;
    const std::string chain = scratch.write("chain.yaml", R"(
tensors: {x: [17, 32]}
stages:
  - {name: scores, kernel: linear, inputs: {x: x}, dims: {n: 5850}}
  - {name: weights, kernel: softmax, inputs: {x: scores}, options: {split: yes}}
  - {name: tiny, kernel: linear, inputs: {x: weights}, dims: {n: 16}}
)");
    for (const char* machine : kBothMachines) {
        CHECK(values_checked(machine, chain, "") == 17 * (2 * 5850 + 16));
    }
}

TEST_CASE("vector: a transformer block needs no relayout on a crossbar") {
    const std::string block = source_path("tests/data/workloads/transformer_block.yaml");
    for (const Count tokens : {5, 37, 256}) {
        const std::string flags = fmt::format("--dim tokens={}", tokens);
        CHECK(notes_of(compile_summary("h200", block, flags)) == "[]");
        CHECK(values_checked("h200", block, flags + " --fuse no") == tokens * (8 * 64 + 2 * 32));
        // A residual joins its GEMM.
        CHECK(values_checked("h200", block, flags) == tokens * (7 * 64 + 2 * 32));
    }
    CHECK(values_checked("kohakutpu", block, "--dim tokens=21") == 21 * (7 * 64 + 2 * 32));
}
