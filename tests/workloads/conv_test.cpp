#include "tests/workloads/compiled.hpp"

using namespace tpusim;
using namespace tpusim::test;

TEST_CASE("conv: both methods give the reference's values on both machines") {
    const std::vector<std::pair<std::string, Count>> cases = {
        {"h=9,w=7,c=40,filters=20,r=3,s=3", 7 * 5 * 20},
        {"batch=2,h=8,w=9,c=20,filters=5,r=3,s=2,stride=2,pad=1", 2 * 4 * 5 * 5},
        {"h=11,w=10,c=6,filters=9,r=3,s=3,stride=3,pad=2,dilation=2,groups=3", 4 * 4 * 9},
        {"h=6,w=6,c=8,filters=8,r=3,s=3,pad=1,groups=8", 6 * 6 * 8},
        {"batch=3,h=5,w=5,c=33,filters=17,r=1,s=1", 3 * 5 * 5 * 17},
        {"h=5,w=5,c=4,filters=4,r=1,s=1,stride=2,pad=3", 6 * 6 * 4},
    };
    for (const char* machine : {"kohakutpu", "h200"}) {
        for (const char* method : {"implicit", "im2col"}) {
            for (const auto& [dims, outputs] : cases) {
                const std::string flags = "--dim " + dims + " --option method=" + method;
                INFO(std::string(machine));
                INFO(std::string(flags));
                CHECK(values_checked(machine, "conv", flags) == outputs);
            }
        }
    }
}

TEST_CASE("conv: the notes say what the host packs") {
    const std::string dims = "--dim h=32,w=32,filters=64,r=3,s=3,c=64 --option method=";
    CHECK(contains(notes_of(compile_summary("h200", "conv", dims + "implicit")), "implicit GEMM"));
    CHECK(contains(notes_of(compile_summary("h200", "conv", dims + "im2col")), "im2col"));
}

TEST_CASE("conv: auto takes the method with the lower price") {
    const auto cycles = [](const char* machine, const std::string& dims, const char* method) {
        return compile_and_run(machine, "conv",
                               "--dim " + dims + " --option method=" + method)["analytic"]["cycles"]
            .integer();
    };
    const std::string strided = "h=11,w=11,c=32,filters=62,r=5,s=5,stride=2";
    CHECK(cycles("kohakutpu", strided, "im2col") < cycles("kohakutpu", strided, "implicit"));
    CHECK(cycles("kohakutpu", strided, "auto") == cycles("kohakutpu", strided, "im2col"));
    // Here the DRAM is the limit, and a patch for each pixel is nine times the bytes.
    const std::string wide = "h=64,w=64,c=128,filters=16,r=3,s=3";
    CHECK(cycles("h200", wide, "implicit") < cycles("h200", wide, "im2col"));
    CHECK(cycles("h200", wide, "auto") == cycles("h200", wide, "implicit"));
}

TEST_CASE("conv: the multiply-adds of one to three axes") {
    const auto macs = [](const char* kernel, const std::string& flags) {
        return compile_summary("h200", kernel, flags)["macs"].integer();
    };
    CHECK(macs("conv", "--dim w=128,c=32,filters=32,s=3,stride=2,pad=4") == 205'824);
    CHECK(macs("conv", "--dim h=7,w=5,c=1,filters=1,r=3,s=3,stride=2 --option pads=1:0:1:0") == 72);
    CHECK(macs("conv", "--dim batch=2,d=5,h=5,w=5,c=3,filters=4,t=2,r=2,s=2,stride=2,pad=1") ==
          5184);
    CHECK(macs("conv_transpose", "--dim h=5,w=6,c=8,filters=4,r=4,s=4,stride=2,pad=1,groups=2") ==
          5 * 6 * 8 * 16 * 2);
}

TEST_CASE("conv: a depthwise layer moves its own bytes only") {
    const Json run = compile_and_run(
        "h200", "conv", "--dim batch=32,h=56,w=56,c=144,filters=144,groups=144,r=3,s=3,pad=1");
    constexpr Count kTensorBytes = Count{32} * 56 * 56 * 144 * 2;
    CHECK(run["simulated"]["gmem_read_bytes"].integer() < kTensorBytes * 11 / 10);
    CHECK(run["simulated"]["gmem_write_bytes"].integer() == kTensorBytes);
    // 25 us, of which the bytes alone would take 15 if none stayed in the L2.
    CHECK(run["simulated"]["cycles"].integer() < 45'750);
}

TEST_CASE("conv: a systolic array sweeps all of a tap's channels at once") {
    const std::string flags = "--dim h=28,w=28,c=256,filters=256,r=3,s=3,pad=1 --option method=";
    const auto cycles = [&](const char* method) {
        return compile_and_run("tpuv4", "conv", flags + method)["simulated"]["cycles"].integer();
    };
    CHECK(cycles("implicit") < cycles("im2col") * 5 / 4);
}

TEST_CASE("conv: a residual network needs no pass between layers of one size") {
    const Scratch scratch;
    const std::string file = scratch.write("net.yaml", R"(
tensors: {image: [2, 24, 24, 3]}
stages:
  - {name: stem, kernel: conv, inputs: {x: image}, dims: {filters: 32, r: 5, s: 5, stride: 2, pad: 2},
     options: {bias: yes, activation: relu}}
  - {name: pool, kernel: max_pool, inputs: {x: stem}, dims: {r: 3, s: 3, stride: 2, pad: 1}}
  - {name: narrow, kernel: conv, inputs: {x: pool}, dims: {filters: 16, r: 1, s: 1},
     options: {bias: yes, activation: relu}}
  - {name: middle, kernel: conv, inputs: {x: narrow}, dims: {filters: 16, r: 3, s: 3, pad: 1},
     options: {bias: yes, activation: relu6, method: implicit}}
  - {name: wide, kernel: conv, inputs: {x: middle, residual: pool}, dims: {filters: 32, r: 1, s: 1},
     options: {bias: yes, activation: sigmoid}}
  - {name: each, kernel: conv, inputs: {x: wide}, dims: {filters: 32, groups: 32, r: 3, s: 3, pad: 1}}
  - {name: mean, kernel: global_average_pool, inputs: {x: each}}
  - {name: head, kernel: linear, inputs: {x: mean}, dims: {n: 10}}
)");
    for (const char* machine : {"h200", "tpuv4", "wormhole"}) {
        INFO(std::string(machine));
        const Json summary = compile_summary(machine, file);
        CHECK(summary["stages"].integer() == 8);
        CHECK(notes_of(summary).find("round trip") == std::string::npos);
        CHECK(values_checked(machine, file, "") == 2 * (144 * 32 + 36 * 128 + 32 + 10));
    }
}

TEST_CASE("conv: what is fused into a linear layer, with k whole or split") {
    const std::string layer = "--dim m=37,n=70,k=200 --option bias=yes,residual=yes,";
    for (const char* machine : {"kohakutpu", "h200", "wormhole"}) {
        for (const char* options :
             {"activation=hard_swish", "activation=leaky_relu,alpha=0.3,residual_order=after"}) {
            INFO(std::string(machine), " ", std::string(options));
            CHECK(values_checked(machine, "linear", layer + options) == 37 * 70);
        }
    }
    CHECK(values_checked("h200", "linear", layer + "activation=relu --split-k 3") == 37 * 70);
    // The tile is larger than the vector core's L1, so it is handed over in pieces.
    CHECK(values_checked("h200", "linear", layer + "activation=relu --tile 48x64",
                         "--set vector.l1_words=160 --set vector.max_walk=160") == 37 * 70);
}

TEST_CASE("conv: one convolution feeds the next") {
    const Scratch scratch;
    const std::string file = scratch.write("net.yaml", R"(
tensors: {image: [2, 10, 10, 3]}
stages:
  - {name: c1, kernel: conv, inputs: {x: image}, dims: {filters: 32, r: 3, s: 3, pad: 1}}
  - {name: c2, kernel: conv, inputs: {x: c1}, dims: {filters: 24, r: 3, s: 3, stride: 2}}
  - {name: c3, kernel: conv, inputs: {x: c2}, dims: {filters: 8, r: 1, s: 1}}
  - {name: c4, kernel: conv, inputs: {x: c3}, dims: {filters: 4, r: 2, s: 2, groups: 2}}
)");
    for (const char* machine : {"kohakutpu", "h200"}) {
        CHECK(values_checked(machine, file, "") == 2 * (100 * 32 + 16 * 24 + 16 * 8 + 9 * 4));
    }
}

TEST_CASE("conv: dims that make no sense are refused") {
    const std::string dims = "--dim h=4,w=4,c=6,filters=4,s=1,";
    CHECK(contains(compile_error("h200", "conv", dims + "r=1,groups=3"), "not divide filters=4"));
    CHECK(contains(compile_error("h200", "conv", dims + "r=3,dilation=2"), "spans 5 along h"));
    const auto error = [&](const std::string& options) {
        return compile_error("h200", "conv", dims + "r=1 --option " + options);
    };
    CHECK(contains(error("strides=1:2:3"), "the image has 2 axes"));
    CHECK(contains(error("pads=0:-1:0:0"), "each must be from 0"));
    CHECK(contains(error("strides=1:2 --dim stride=3"), "both stride and strides"));
    CHECK(contains(compile_error("h200", "conv_transpose", dims + "r=70000"), "70000 taps"));
    CHECK(contains(error("method=depthwise"), "groups, c and filters to be equal"));
    CHECK(contains(compile_error("h200", "conv_transpose", dims + "r=1,pad=2"), "crops 4 along h"));
    CHECK(contains(compile_error("h200", "max_pool", "--dim w=4,c=2,s=2,pad=2"),
                   "wholly in the padding"));
}
