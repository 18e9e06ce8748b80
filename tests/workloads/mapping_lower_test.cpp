#include <fmt/format.h>

#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

std::string sample(const std::string& name) {
    return source_path("docs/examples/mapping/" + name + ".yaml");
}

/// A file with a GEMM of these bounds on lines 1 to 8, and `entries` from line 10 on.
std::string gemm_file(const Scratch& scratch, const std::string& bounds,
                      const std::vector<std::string>& entries) {
    std::string text =
        "problem:\n  shape:\n    dimensions: [M, N, K]\n    data-spaces:\n"
        "    - {name: A, projection: [[[M]], [[K]]]}\n"
        "    - {name: W, projection: [[[N]], [[K]]]}\n"
        "    - {name: C, projection: [[[M]], [[N]]], read-write: True}\n"
        "  instance: {" +
        bounds + "}\nmapping:\n";
    for (const std::string& entry : entries) text += "- {target: " + entry + "}\n";
    return scratch.write("m.yaml", text);
}

constexpr const char* kMeshArray = "accumulator, type: spatial, factors: M=4 N=4 K=32";

std::string mesh_refusal(const std::string& bounds, const std::vector<std::string>& entries) {
    const Scratch scratch;
    return cli_error({"map", "--config", "kohakutpu", gemm_file(scratch, bounds, entries)});
}

Json mesh_run(const std::string& bounds, const std::vector<std::string>& entries) {
    const Scratch scratch;
    return cli_json({"map", "--config", "kohakutpu", gemm_file(scratch, bounds, entries),
                     "--simulate", "--data"});
}

/// The closed form's figure, and the simulator's.
std::pair<Count, Count> compared(const Json& report, const std::string& what) {
    for (const Json& row : report["comparison"].items()) {
        if (row["level"].text() + " " + row["tensor"].text() + " " + row["count"].text() == what) {
            return {row["closed_form"].integer(), row["simulated"].integer()};
        }
    }
    FAIL("no row ", what);
    return {};
}

std::pair<Count, Count> both(Count count) { return {count, count}; }

TEST_CASE("a resident operand is filled once, and its program runs alike from a file") {
    const Scratch scratch;
    const std::string program = scratch.path("prog.bin");
    const Json report = cli_json({"map", "--config", "kohakutpu", sample("kohakutpu_resident"),
                                  "--simulate", "--data", "-o", program});
    CHECK(compared(report, "L1 A fills") == both(384L * 256));
    CHECK(compared(report, "L1 W fills") == both(6L * 256 * 256));
    CHECK(compared(report, "gmem W reads") == std::pair<Count, Count>(256 * 256, 6 * 256 * 256));
    CHECK(contains(report["notes"].compact(), "reaches 1 of the 6 clusters"));
    const Json run = cli_json({"run", "--config", "kohakutpu", program});
    CHECK(run["simulated"]["cycles"].integer() == report["simulated"]["cycles"].integer());
    CHECK(run["check"]["values"].integer() == 384 * 256);
}

TEST_CASE("a crossbar multicasts along the spatial loop that saves most") {
    const Json report = cli_json({"map", "--config", "h200", sample("h200_gemm"), "--simulate"});
    CHECK(compared(report, "L2 W reads") == both(4096L * 1024));
    CHECK(compared(report, "L2 A reads").second == 8 * compared(report, "L2 A reads").first);
}

TEST_CASE("a window that L1 can hold is filled once for all its taps") {
    const Json report = cli_json({"map", "--config", "h200", sample("h200_conv"), "--simulate"});
    CHECK(compared(report, "L1 Inputs fills") == both(49L * 4 * 4 * 32 * 128));
    CHECK(report["notes"].items().size() == 1);
}

TEST_CASE("a mesh multicasts to the clusters of one port") {
    const Json report =
        mesh_run("M: 96, N: 32, K: 256",
                 {"staging, type: temporal, factors: K=2", "staging, type: spatial, factors: M=3",
                  "accumulator, type: temporal, factors: M=8 N=8 K=4", kMeshArray});
    CHECK(compared(report, "gmem W reads") == both(32L * 256));
    CHECK(compared(report, "L1 W fills") == both(3L * 32 * 256));
}

TEST_CASE("a mesh's tile may fill both banks where a drain comes before each refill") {
    const Json report =
        mesh_run("M: 256, N: 4, K: 512",
                 {"staging, type: temporal, factors: M=2", "L1, type: temporal, factors: M=2",
                  "accumulator, type: temporal, factors: M=16 K=16", kMeshArray});
    CHECK(compared(report, "L1 A fills") == both(256L * 512));
    CHECK(report["check"]["values"].integer() == 256 * 4);
}

TEST_CASE("in AccelForge's form the two inputs stand at different depths") {
    const Scratch scratch;
    const std::string file = scratch.write("m.yaml", R"(workload:
  iteration_space_shape: {m: 0 <= m < 32, n: 0 <= n < 64, k: 0 <= k < 64}
  bits_per_value: {All: 16}
  einsums:
  - name: Gemm
    tensor_accesses:
    - {name: A, projection: [m, k]}
    - {name: W, projection: [n, k]}
    - {name: C, projection: [m, n], output: True}
mapping:
  nodes:
  - !Storage {tensors: [A, W, C], component: gmem}
  - !Storage {tensors: [A, W, C], component: L2}
  - !Spatial {rank_variable: m, tile_shape: 16, name: clusters, component: L1}
  - !Storage {tensors: [A], component: L1}
  - !Temporal {rank_variable: n, tile_shape: 32}
  - !Storage {tensors: [C], component: accumulator}
  - !Temporal {rank_variable: k, tile_shape: 16}
  - !Storage {tensors: [W], component: L1}
  - !Temporal {rank_variable: n, tile_shape: 16}
  - !Spatial {rank_variable: m, tile_shape: 1, name: cells, component: array}
  - !Spatial {rank_variable: n, tile_shape: 1, name: cells, component: array}
  - !Spatial {rank_variable: k, tile_shape: 1, name: cells, component: array}
  - !Compute {einsum: Gemm, component: array}
)");
    const Json report = cli_json({"map", "--config", "h200", file, "--simulate", "--data"});
    CHECK(compared(report, "L1 A fills") == both(32L * 64));
    CHECK(compared(report, "L2 W reads") == both(64L * 64));
    CHECK(report["check"]["values"].integer() == 32 * 64);
}

TEST_CASE("what a machine cannot do is refused with the line and a fix") {
    const auto refuses = [](const std::string& message, int line, const char* fix) {
        CHECK(contains(message, fmt::format("m.yaml:{}: ", line)));
        CHECK(contains(message, fix));
    };
    refuses(
        mesh_refusal("M: 8, N: 4, K: 16", {"accumulator, type: spatial, factors: M=8 N=4 K=16"}),
        10, "M=4 N=4 K=32 (with its bound padded to 32)");
    refuses(mesh_refusal("M: 8, N: 4, K: 64",
                         {"gmem, type: temporal, factors: M=2 K=2, permutation: MK", kMeshArray}),
            10, "move it inside the loop over M");
    refuses(mesh_refusal("M: 6, N: 4, K: 32",
                         {"gmem, type: temporal, factors: M=2",
                          "accumulator, type: spatial, factors: 'M=4,2 N=4 K=32'"}),
            8, "pad its bound from 6 to 8");
    refuses(mesh_refusal("M: 4, N: 4, K: 32", {"L1, type: bypass, bypass: [W, C]", kMeshArray}), 10,
            "L1 always holds W; keep W there");
    refuses(mesh_refusal("M: 8, N: 4, K: 32", {"gmem, type: spatial, factors: M=2", kMeshArray}),
            10, "the target staging");
    refuses(
        mesh_refusal("M: 32, N: 4, K: 32", {"staging, type: spatial, factors: M=8", kMeshArray}),
        10, "a temporal loop of 2 outside a spatial loop of 4");
    refuses(mesh_refusal("M: 128, N: 4, K: 1024",
                         {"gmem, type: temporal, factors: K=2",
                          "accumulator, type: temporal, factors: M=32 K=16", kMeshArray}),
            11, "512 entries of L1, and there is room for 256");
    refuses(mesh_refusal("M: 8, N: 4, K: 64", {"gmem, type: temporal, factors: M=2",
                                               "staging, type: spatial, factors: K=2", kMeshArray}),
            11, "make the loop over K temporal");
    refuses(
        mesh_refusal("M: 8, N: 4, K: 32", {"gmem, type: temporal, factors: M=2",
                                           "staging, type: bypass, bypass: [W, C]", kMeshArray}),
        10, "a tensor is staged whole");
}

TEST_CASE("the flags that compile a mapping need a machine, and a machine needs no architecture") {
    const std::string own = source_path("docs/examples/mapping/conv1d.yaml");
    CHECK(contains(cli_error({"map", own, "--simulate"}), "add --config"));
    CHECK(contains(cli_error({"map", "--config", "h200", own}), "leave one of them out"));
}

}  // namespace
}  // namespace tpusim::test
