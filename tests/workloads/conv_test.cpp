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
    const std::string dims = "--dim h=32,w=32,filters=64,r=3,s=3,c=";
    CHECK(contains(notes_of(compile_summary("h200", "conv", dims + "64")), "implicit GEMM"));
    CHECK(contains(notes_of(compile_summary("h200", "conv", dims + "3")), "im2col"));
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
}
