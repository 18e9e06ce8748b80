#include <fmt/format.h>

#include "isa/machine/config.hpp"
#include "tests/workloads/model_configs.hpp"
#include "workloads/probes/pick.hpp"
#include "workloads/probes/probes.hpp"

using namespace tpusim;
using namespace tpusim::test;
using probes::pick;

namespace {

std::string shard_taken(const std::string& flags) {
    const Json summary = compile_summary("kohakutpu-4", "gemm", flags);
    return summary["gemms"].at(0)["shardings"].at(0)["shard"].text();
}

/// A config of linked meshes with a random layout, and a vector core if one is needed.
std::string random_chain(Random& random, bool needs_vector_core, const Scratch& scratch) {
    std::string layout;
    do {
        layout = random_machine(CoreKind::in_order, random.bits()).assignments.front();
    } while (needs_vector_core && layout.find("vec") == std::string::npos);
    std::string text = "extends: kohakutpu\nmesh:\n  layout:\n";
    for (const std::string_view row :
         split(std::string_view(layout).substr(layout.find('=') + 1), '/'))
        text += fmt::format("    - {}\n", trim(row));
    const char* chain = pick(
        random, {"[0, 1, 3, 2]", "[0, 1, 3, 2]", "[0, 1, 3]", "[0, 1]", "[1, 3, 2]", "[3, 2]"});
    text +=
        fmt::format("interlink:\n  chain: {}\n  delay: {} cycles\n", chain, random.between(0, 12));
    text += fmt::format("gmem:\n  latency: {} cycles\n", pick(random, {8, 32, 106}));
    return scratch.write("chain.yaml", text);
}

/// The simulator faults on all that goes wrong in the RTL, and compile_and_run() on a wrong value.
void check_sharded_run(const Json& report) {
    CHECK(report["check"]["values"].integer() > 0);
    CHECK(report["check"]["mismatches"].integer() == 0);
    for (const char* count : {"interlink_packets", "interlink_beats", "mover_bytes", "macs",
                              "link_transfers", "gmem_read_bytes", "gmem_write_bytes"}) {
        INFO(count);
        CHECK(report["analytic"][count].integer() == report["simulated"][count].integer());
    }
    CHECK(std::abs(report["divergence"]["percent"].real()) < 6);
    CHECK(report["analytic"]["ideal_ns"].real() <= report["simulated"]["time_ns"].real());
}

}  // namespace

TEST_CASE("meshes: the price chooses the dim that a GEMM is sharded along") {
    CHECK(shard_taken("--dim m=1024,n=4,k=256") == "m");
    CHECK(shard_taken("--dim m=4,n=1024,k=256") == "n");
    CHECK(shard_taken("--dim m=8,n=8,k=4096") == "k");
    CHECK(shard_taken("--dim m=4,n=4,k=32") == "none");
    CHECK(shard_taken("--dim m=8,n=8,k=4096 --shard m") == "m");
}

TEST_CASE("meshes: four run a GEMM that waits for its weights nearly four times as fast") {
    const std::string dims = "--dim m=4,n=512,k=256";
    const Json one = compile_and_run("kohakutpu", "gemm", dims);
    const Json four = compile_and_run("kohakutpu-4", "gemm", dims);
    CHECK(one["simulated"]["cycles"].real() > 3.3 * four["simulated"]["cycles"].real());
    // The host writes each mesh's operands and reads its result.
    CHECK(four["simulated"]["interlink_beats"].integer() == 0);
    CHECK(compile_summary("kohakutpu-4", "gemm", dims)["unpriced_bytes"].integer() == 0);
}

TEST_CASE("meshes: along k, each tile's sums cross each link once") {
    // Eight tiles on six clusters make two panels. A sub-tile is two words, and a burst has a
    // header.
    const Json report =
        compile_and_run("kohakutpu-4", "gemm", "--dim m=16,n=32,k=128 --shard k --tile 8x8 --data");
    check_sharded_run(report);
    CHECK(report["simulated"]["stages"].items().size() == 6);
    CHECK(report["simulated"]["interlink_beats"].integer() == 3 * 8 * 9);
}

TEST_CASE("meshes: what runs on one mesh says so, and a pin that cannot hold is refused") {
    CHECK(contains(notes_of(compile_summary("kohakutpu-4", "softmax", "--dim m=4,n=64")),
                   "it runs on one of the 4 meshes"));
    CHECK(contains(
        notes_of(compile_summary("kohakutpu-4", "gemm", "--dim m=64,n=64,k=64 --shard none")),
        "it runs on one of the 4 meshes"));
    CHECK(contains(compile_error("kohakutpu", "gemm", "--dim m=64,n=64,k=64 --shard n"),
                   "has no linked meshes"));
    CHECK(contains(compile_error("kohakutpu-4", "gemm", "--dim m=4,n=64,k=64 --shard m"),
                   "its m is a single block"));
    CHECK(contains(
        compile_error("kohakutpu-4", "gemm", "--dim m=64,n=64,k=64 --shard n --place w=chip"),
        "staging store"));
    CHECK(
        contains(compile_error("kohakutpu-4", "relayout", "--dim a=8,b=8,meshes=4 --route staging"),
                 "does not arrive in another mesh's staging store"));
}

TEST_CASE("meshes: one tensor can be both operands, whole as one and cut as the other") {
    const Scratch scratch;
    const std::string net = scratch.write("net.yaml", R"(
tensors: {x: [32, 128]}
stages:
  - {name: given, kernel: gemm, inputs: {a: x, w: x}}
  - {name: wide, kernel: gemm, inputs: {a: x}, dims: {n: 128}}
  - {name: computed, kernel: gemm, inputs: {a: wide, w: wide}}
  - {name: both, kernel: add, inputs: {x: given, z: computed}}
)");
    for (const char* axis : {"m", "n", "k"}) {
        const std::string flags = fmt::format("--data --tile 8x8 --shard {}", axis);
        check_sharded_run(compile_and_run("kohakutpu-4", net, flags));
    }
}

TEST_CASE("meshes: k is not cut where a burst would end in a packet of one flit") {
    const std::string dims = "--dim m=8,n=8,k=4096 --tile 8x8 --set interlink.packet_beats=8";
    CHECK(shard_taken(dims) != "k");
    CHECK(
        contains(compile_error("kohakutpu-4", "gemm", dims + " --shard k"), "packet of one flit"));
}

TEST_CASE("meshes: a model gives right values along each dim") {
    const ConfigFile model = tiny_model("llama", R"("num_hidden_layers": 1)");
    for (const char* axis : {"m", "n", "k"}) {
        const Json report = compile_and_run("kohakutpu-4", model.path(),
                                            fmt::format("--data --dim length=13 --shard {}", axis));
        check_sharded_run(report);
        CHECK(report["simulated"]["interlink_beats"].integer() > 0);
    }
}

TEST_CASE("meshes: a sharded relayout carries the words that its link credits count") {
    const std::string dims = "--dim a=8,b=12,c=4,meshes=4 --option order=bca";
    const Json routes =
        compile_summary("kohakutpu-4", "relayout", dims + " --simulate")["relayouts"].at(0);
    const Json report = compile_and_run("kohakutpu-4", "relayout", dims + " --data");
    check_sharded_run(report);
    CHECK(routes["routes"].at(0)["simulated_cycles"].integer() ==
          report["simulated"]["cycles"].integer());
    // A word is 32 bytes at 4 credits a hop, and each of the 12 pairs of meshes has a ring.
    constexpr Count kRingHops = 20;
    CHECK((report["simulated"]["interlink_beats"].integer() - kRingHops) * 32 * 4 ==
          routes["link_credits"].integer());

    const Json survives = compile_and_run("kohakutpu-4", "relayout", dims + ",shard=b --data");
    check_sharded_run(survives);
    CHECK(survives["simulated"]["interlink_beats"].integer() == 0);
}

TEST_CASE("meshes: a move of more words than the mover counts is cut up") {
    const Scratch scratch;
    const std::string program = scratch.path("prog.bin");
    cli_json(
        compile_words("kohakutpu-4", "relayout", "--dim a=2,b=2,c=70001,meshes=2 -o " + program));
    CHECK(cli_json({"analyze", "--config", "kohakutpu-4", program})["analytic"]["mover_bytes"]
              .integer() == 4 * 70001 * 32);
}

TEST_CASE("meshes: random kernels on random chains give right values, and never fault") {
    constexpr int kSeeds = 24;
    Count beats = 0;
    double errors = 0;
    for (int seed = 1; seed <= kSeeds; ++seed) {
        Random random(seed);
        const Scratch scratch;
        const std::string machine = random_chain(random, seed % 4 != 0, scratch);
        const Count m = random.between(9, 40);
        const Count n = random.between(9, 40);
        const Count k = random.between(65, 200);
        std::string flags = fmt::format("--data --shard {} ", "mnk"[seed % 3]);
        const char* kernel = std::array{"gemm", "linear", "gated_mlp", "relayout"}[seed % 4];
        if (seed % 4 == 0) {
            flags += fmt::format("--dim m={},n={},k={},batch={}", m, n, k, random.between(1, 3));
        } else if (seed % 4 == 1) {
            flags += fmt::format(
                "--dim m={},n={},k={} --option bias=yes,residual=yes,activation=relu", m, n, k);
        } else if (seed % 4 == 2) {
            flags += fmt::format("--dim m={},width={},hidden={}", m / 2 + 1, n + 30, k / 2 + 4);
        } else {
            const char* order = pick(random, {"bac", "acb", "bca", "cab", "cba"});
            flags =
                fmt::format("--data --dim a={},b={},c={},n=32,meshes={} --option order={},shard={}",
                            m / 4, n / 4, k / 32, load_machine(machine).interlink.chain.size(),
                            order, "abc"[seed % 3]);
        }
        INFO(seed, ": ", std::string(kernel), " ", flags);
        const Json report = compile_and_run(machine, kernel, flags);
        check_sharded_run(report);
        beats += report["simulated"]["interlink_beats"].integer();
        errors += std::abs(report["divergence"]["percent"].real());
    }
    CHECK(beats > 0);
    CHECK(errors / kSeeds < 1.5);
}
