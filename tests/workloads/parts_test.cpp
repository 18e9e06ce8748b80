#include <fmt/format.h>

#include "tests/workloads/compiled.hpp"

// Compiled workloads on machines that are put together from parts.

namespace tpusim::test {
namespace {

constexpr std::string_view kSmallLlama = R"({"model_type": "llama", "num_hidden_layers": 2,
    "hidden_size": 128, "intermediate_size": 176, "num_attention_heads": 4,
    "num_key_value_heads": 2, "vocab_size": 100})";

Count figure_of(const Json& report, const char* name) {
    return report["simulated"][name].integer();
}

TEST_CASE("parts: a small Llama has right values on each of the nine mixes, from YAML alone") {
    const Scratch scratch;
    const std::string model = scratch.write("config.json", kSmallLlama);
    for (const std::string network : {"crossbar", "mesh, size: 4x3", "torus, size: 4x3"}) {
        for (const std::string store : {"l2", "scratchpad", "none"}) {
            INFO(network, " with ", store);
            const std::string machine = scratch.write(
                "m.yaml", fmt::format("extends: h200\nnoc: {{topology: {}}}\nstore: {{kind: {}}}\n",
                                      network, store));
            for (const char* phase : {"prefill", "decode"}) {
                const Json report = compile_and_run(
                    machine, model, fmt::format("--dim length=37 --data --option phase={}", phase));
                CHECK(report["check"]["values"].integer() > 2000);
                CHECK(report["check"]["mismatches"].integer() == 0);
                CHECK(std::abs(report["divergence"]["percent"].real()) < 8);
                CHECK((figure_of(report, "l2_read_bytes") > 0) == (store == "l2"));
                CHECK((figure_of(report, "scratchpad_read_bytes") > 0) == (store == "scratchpad"));
            }
        }
    }
}

TEST_CASE("on chip: tensors between kernels share a scratchpad, and go through gmem if they must") {
    const Scratch scratch;
    const std::string model = scratch.write("config.json", kSmallLlama);
    const auto written = [&](const std::string& size) {
        const std::string machine = scratch.write(
            "m.yaml",
            "extends: h200\nstore: {kind: scratchpad}\nscratchpad: {size: " + size + "}\n");
        const Json report =
            compile_and_run(machine, model, "--dim length=37 --data --option layers=all");
        CHECK(report["check"]["mismatches"].integer() == 0);
        return std::pair(figure_of(report, "scratchpad_write_bytes"),
                         figure_of(report, "gmem_write_bytes"));
    };
    const auto [on_chip, results] = written("32 MiB");
    // Together they are larger than this, so it is only by reuse that they all stay.
    REQUIRE(on_chip > 288 * 1024);
    CHECK(written("288 KiB").second == results);
    CHECK(written("32 KiB").second > results);
}

TEST_CASE("on chip: --place takes an operand, or the result, out of gmem") {
    for (const char* machine : {"tpuv4", "kohakutpu"}) {
        INFO(std::string(machine));
        const auto run = [&](const std::string& flags) {
            Json report =
                compile_and_run(machine, "gemm", "--dim m=64,n=128,k=128 --data " + flags);
            CHECK(report["check"]["mismatches"].integer() == 0);
            return report;
        };
        const Json plain = run("");
        const Json weights = run("--place w=chip");
        CHECK(figure_of(weights, "gmem_read_bytes") <=
              figure_of(plain, "gmem_read_bytes") - 128 * 128 * 2);
        CHECK(figure_of(weights, "gmem_write_bytes") > 0);
        const Json all = run("--place A=chip,w=Chip --place c=chip");
        CHECK(figure_of(all, "gmem_read_bytes") + figure_of(all, "gmem_write_bytes") == 0);
    }
}

TEST_CASE("on chip: a GEMM's last tile does not read past the scratchpad's end") {
    const Scratch scratch;
    const std::string chain = scratch.write("two.yaml", R"(
tensors: {x: [400, 64]}
stages:
  - {name: one, kernel: gemm, inputs: {a: x}, dims: {n: 1024}}
  - {name: two, kernel: gemm, inputs: {a: one}, dims: {n: 24}}
)");
    for (Count size = 800; size <= 1000; size += 25) {
        compile_summary(
            "h200", chain,
            fmt::format("--set store.kind=scratchpad --set scratchpad.size={}KiB", size));
    }
}

TEST_CASE("on chip: a relayout's result goes where it is placed") {
    const Json report =
        compile_and_run("tpuv4", "relayout", "--dim a=16,b=16,n=64 --place y=chip --data");
    CHECK(figure_of(report, "scratchpad_write_bytes") == 16 * 16 * 64 * 2);
}

TEST_CASE("on chip: a placement that cannot be met is refused") {
    const auto error = [](const char* machine, const std::string& flags) {
        return compile_error(machine, "gemm", "--dim m=64,n=8192,k=16384 " + flags);
    };
    CHECK(contains(error("tpuv4", "--place w=chip"), "tensor w takes 256 MiB"));
    CHECK(contains(error("tpuv4", "--place weights=chip"), "no tensor has that name"));
    CHECK(contains(error("tpuv4", "--place a=l1"), "expected chip or gmem"));
    CHECK(contains(error("h200", "--place a=chip"), "h200 has no scratchpad"));
}

}  // namespace
}  // namespace tpusim::test
