#include <fmt/format.h>

#include <filesystem>

#include "tests/workloads/compiled.hpp"
#include "workloads/compile.hpp"
#include "workloads/experts/routing.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

Routing routing_of(Dims dims, const std::string& routing) {
    dims.insert({{"width", 16}, {"hidden", 16}});
    return Routing(lone_kernel("experts", dims, {{"routing", routing}}).calls.front());
}

}  // namespace

TEST_CASE("experts: a layer matches its reference on every kind of machine") {
    for (const char* machine : {"h200", "tpuv4", "wormhole", "kohakutpu"}) {
        INFO(std::string(machine));
        CHECK(values_checked(machine, "experts", "--dim tokens=21,width=40,hidden=24,experts=5") ==
              21 * 40);
        CHECK(values_checked(machine, "experts",
                             "--dim tokens=3,width=32,hidden=16,experts=24,top_k=4,held=6 --option "
                             "routing=skewed,activation=gelu") == 3 * 32);
    }
}

TEST_CASE("experts: skewed loads run in groups, in any format") {
    const Dims dims = {{"tokens", 200}, {"experts", 12}, {"top_k", 3}};
    CHECK(routing_of(dims, "skewed").groups.size() > 1);
    for (const char* format : {"", "--dtype fp8", "--weights fp8"}) {
        CHECK(values_checked("h200", "experts",
                             fmt::format("--dim tokens=200,experts=12,top_k=3,width=48,hidden=32 "
                                         "--option routing=skewed {}",
                                         format)) == 200 * 48);
    }
}

TEST_CASE("experts: each GEMM adds its own expert's biases") {
    const std::string small = "--dim tokens=3,width=40,hidden=24,experts=9 --option bias=yes";
    for (const char* machine : {"h200", "tpuv4", "wormhole", "kohakutpu"}) {
        INFO(std::string(machine));
        CHECK(values_checked(machine, "experts", small) == 3 * 40);
    }
    CHECK(values_checked("h200", "experts",
                         "--dim tokens=200,experts=12,top_k=3,width=48,hidden=32 --option "
                         "routing=skewed,bias=yes --weights nvfp4") == 200 * 48);
}

TEST_CASE("experts: every pair has a slot, and no token meets an expert twice") {
    for (const char* kind : {"balanced", "skewed"}) {
        for (const Count tokens : {1, 3, 16, 100, 5000}) {
            for (const Count experts : {4, 9, 256}) {
                const Routing routing = routing_of(
                    {{"tokens", tokens}, {"experts", experts}, {"top_k", 4}, {"seed", tokens}},
                    kind);
                CHECK(routing.slots == 4 * tokens);
                CHECK(routing.groups.front().most_rows() <= tokens);
            }
        }
    }
    const Dims batch = {{"tokens", 16}, {"experts", 128}, {"top_k", 8}};
    CHECK(routing_of(batch, "balanced").experts_hit() == 128);
    CHECK(routing_of(batch, "skewed").experts_hit() < 80);
    CHECK(routing_of({{"tokens", 2}, {"experts", 8}, {"held", 1}}, "balanced").slots == 1);
}

TEST_CASE("experts: only those that are hit are read, and the program stays small") {
    const Scratch scratch;
    const std::string program = scratch.path("prog.bin");
    const Count expert = Count{3} * 7168 * 2048;
    for (const auto& [tokens, hit] : {std::pair<Count, Count>(2, 16), {64, 256}}) {
        const Json summary = cli_json(compile_words(
            "h200", "experts",
            fmt::format(
                "--dim tokens={},width=7168,hidden=2048,experts=256,top_k=8 --dtype fp8 -o {}",
                tokens, program)));
        CHECK(summary["macs"].integer() == tokens * 8 * expert);
        const Json figures = cli_json({"analyze", "--config", "h200", program})["analytic"];
        const double read = figures["gmem_read_bytes"].real() / static_cast<double>(hit * expert);
        CHECK(read == doctest::Approx(1).epsilon(0.02));
        CHECK(std::filesystem::file_size(program) < 10'000);
    }
}

TEST_CASE("experts: more choices than experts are refused") {
    CHECK(contains(
        compile_error("h200", "experts", "--dim tokens=1,width=16,hidden=16,experts=2,top_k=3"),
        "only 2 experts"));
}
