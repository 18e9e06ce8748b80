#include "isa/base/random.hpp"
#include "isa/formats/binary.hpp"
#include "isa/io/file.hpp"
#include "tests/workloads/compiled.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

const std::string kRaggedGemm = "--dim m=70,n=100,k=330 ";

Json best_tiling(const std::string& machine, const std::string& flags) {
    return compile_summary(machine, "gemm", flags)["gemms"].at(0)["candidates"].at(0);
}

Count gemm_cycles(const std::string& machine, const std::string& flags) {
    return compile_and_run(machine, "gemm", flags)["simulated"]["cycles"].integer();
}

}  // namespace

TEST_CASE("gemm: searched tilings give the reference's values at ragged sizes") {
    Random random(5);
    for (const char* machine : {"kohakutpu", "h200"}) {
        CHECK(values_checked(machine, "gemm", "--dim m=1,n=1,k=1") == 1);
        for (int trial = 0; trial < 6; ++trial) {
            const Count batch = random.between(1, 3);
            const Count m = random.between(1, 90);
            const Count n = random.between(1, 90);
            const std::string dims = "--dim batch=" + std::to_string(batch) +
                                     ",m=" + std::to_string(m) + ",n=" + std::to_string(n) +
                                     ",k=" + std::to_string(random.between(1, 300));
            INFO(std::string(machine));
            CAPTURE(dims);
            CHECK(values_checked(machine, "gemm", dims) == batch * m * n);
        }
    }
}

TEST_CASE("gemm: every pinned choice gives the same values on a crossbar") {
    for (const char* flags :
         {"--dtype fp16", "--dtype fp8", "--tile 32x32x64 --buffers 1", "--tile 16x48x16 --units 2",
          "--tile 16x16 --order n --band 3 --units 5",
          "--tile 16x32 --order m --multicast 2 --units 4",
          "--tile 32x16x64 --order m --resident 3 --units 4",
          "--tile 32x32 --order n --resident 2 --multicast 2", "--split-k 3",
          "--split-k 4 --tile 48x64x32", "--tile 192x256 --units 1"}) {
        INFO(std::string(flags));
        CHECK(values_checked("h200", "gemm", kRaggedGemm + flags) == 7000);
    }
}

TEST_CASE("gemm: every pinned choice gives the same values on a mesh") {
    for (const char* flags :
         {"--dtype mxfp7", "--tile 4x4x32 --units 3", "--tile 24x20x96 --buffers 4",
          "--tile 16x16 --order n --band 3", "--tile 24x52x128 --order m --multicast 3",
          "--tile 24x20x64 --order m --resident 3", "--split-k 3 --tile 36x100",
          "--split-k 2 --tile 72x36x64", "--tile 72x100x320 --units 1"}) {
        INFO(std::string(flags));
        CHECK(values_checked("kohakutpu", "gemm", kRaggedGemm + flags) == 7000);
    }
}

TEST_CASE("gemm: the tolerance catches one missing step along k") {
    for (const char* machine : {"kohakutpu", "h200"}) {
        const Scratch scratch;
        const std::string path = scratch.path("prog.bin");
        cli_json(
            compile_words(machine, "gemm",
                          "--dim m=32,n=32,k=1024 --tile 32x32x32 --split-k 1 --data -o " + path));
        Program program = decode_program(read_file(path), path);
        Loop& steps = std::get<Loop>(std::get<Grid>(program.stages[0].work).body[0].content);
        steps.trips = steps.trips - 2;
        write_file(path, encode_program(program));
        CHECK(cli_json({"run", "--config", machine, path}, 1)["check"]["mismatches"].integer() >
              300);
    }
}

TEST_CASE("gemm: a program keeps its loops") {
    for (const char* machine : {"kohakutpu", "h200"}) {
        CHECK(
            compile_summary(machine, "gemm", "--dim m=8192,n=8192,k=8192")["file_bytes"].integer() <
            1024);
    }
}

TEST_CASE("gemm: the search beats KohakuTPU's own compiler threefold at 256 cubed") {
    CHECK(gemm_cycles("kohakutpu", "--dim m=256,n=256,k=256") < 333'043 / 3);
}

TEST_CASE("gemm: the search splits a long k that would leave clusters idle") {
    const std::string dims = "--dim m=1,n=64,k=65536";
    CHECK(best_tiling("h200", dims)["split_k"].integer() > 1);
    CHECK(gemm_cycles("h200", dims) < gemm_cycles("h200", dims + " --split-k 1"));
}

TEST_CASE("gemm: the search splits a k that has no divisors too") {
    const std::string dims = "--dim m=16,n=32,k=16144";
    CHECK(best_tiling("h200", dims)["split_k"].integer() > 8);
    CHECK(values_checked("h200", "gemm", dims) == 16 * 32);
}

TEST_CASE("gemm: pins that no GEMM takes get a note") {
    CHECK(contains(notes_of(compile_summary("h200", "relu", "--dim m=8,n=8 --units 4")),
                   "no effect"));
}

TEST_CASE("gemm: of tilings that are as quick, the search takes one that spares the DRAM") {
    const auto predicted = [](const std::string& pins) {
        const Scratch scratch;
        const std::string program = scratch.path("prog.bin");
        cli_json(compile_words("h200", "gemm", "--dim m=8192,n=8192,k=8192 -o " + program + pins));
        return cli_json({"analyze", "-c", "h200", program})["analytic"];
    };
    const Json searched = predicted("");
    const Json unbanded = predicted(" --band 0");
    CHECK(searched["cycles"].real() < 1.005 * unbanded["cycles"].real());
    CHECK(searched["gmem_read_bytes"].integer() < unbanded["gmem_read_bytes"].integer() / 2);
}

TEST_CASE("gemm: candidates come best first, and their flags reproduce them") {
    for (const char* machine : {"kohakutpu", "h200"}) {
        const std::string dims = "--dim m=200,n=300,k=256 ";
        const Json summary = compile_summary(machine, "gemm", dims + "--candidates 5 --simulate");
        const std::vector<Json>& candidates = summary["gemms"].at(0)["candidates"].items();
        REQUIRE(candidates.size() == 5);
        Count before = 0;
        for (const Json& candidate : candidates) {
            CHECK(candidate["predicted_cycles"].integer() >= before);
            before = candidate["predicted_cycles"].integer();
        }
        const Json report = compile_and_run(machine, "gemm", dims + candidates[4]["flags"].text());
        CHECK(report["analytic"]["cycles"].integer() == before);
        CHECK(report["simulated"]["cycles"].integer() ==
              candidates[4]["simulated_cycles"].integer());
    }
}

TEST_CASE("gemm: what a machine cannot run is refused with the reason") {
    const auto error = [](const char* machine, const char* flags) {
        return compile_error(machine, "gemm", std::string("--dim m=512,n=512,k=512 ") + flags);
    };
    CHECK(contains(error("kohakutpu", "--dtype bf16"), "cannot multiply bf16; use --dtype fp16"));
    CHECK(contains(error("h200", "--tile 100x128"), "not a multiple of the machine's block of 16"));
    CHECK(
        contains(error("h200", "--tile 256x256"), "256 sub-tiles, and the accumulator holds 192"));
    CHECK(contains(error("h200", "--tile 128x128x256 --buffers 2 --resident 0"),
                   "need 256 KiB of L1"));
    CHECK(contains(error("kohakutpu", "--buffers 1"), "a fill does not wait for the sweep"));
    CHECK(contains(error("kohakutpu", "--tile 256x256x128"), "a step fills 256 entries"));
    CHECK(contains(error("kohakutpu", "--tile 64x64 --multicast 2"), "a cluster for each tile"));
    CHECK(contains(error("h200", "--set gmem.size=1MiB"), "use smaller dims, or raise gmem.size"));
}

TEST_CASE("gemm: a bad command line is refused, and leaves the output alone") {
    CHECK(contains(compile_error("h200", "gemm", "--dim m=4,n=4"), "add --dim k=N"));
    CHECK(contains(compile_error("h200", "gemm", "--dim m=4,n=4,k=0"), "k is 0"));
    CHECK(contains(compile_error("h200", "gemm", "--dim m=4,n=4,q=4"), "it has batch, m, n, k"));
    CHECK(contains(compile_error("h200", "gemm", "--dim m=4 --dim M=5"), "given twice"));
    CHECK(contains(compile_error("h200", "gemn"), "did you mean gemm?"));
    const Scratch scratch;
    const std::string path = scratch.write("prog.bin", "earlier");
    cli_error(compile_words("h200", "gemm", "--dim m=4,n=4,k=4 --tile 5x5 -o " + path));
    CHECK(read_file(path) == "earlier");
}
