#include <fmt/format.h>

#include "tests/workloads/compiled.hpp"

using namespace tpusim;
using namespace tpusim::test;

TEST_CASE("attention: prefill and decode match their references on both machines") {
    const std::string heads = ",batch=2,heads=4,kv_heads=2,head_size=32";
    for (const char* machine : {"h200", "kohakutpu"}) {
        INFO(std::string(machine));
        for (const char* causal : {"yes", "no"}) {
            CHECK(values_checked(machine, "attention_prefill",
                                 "--dim tokens=21" + heads + " --option causal=" + causal) ==
                  2 * 21 * 128);
        }
        CHECK(values_checked(machine, "attention_decode", "--dim context=37" + heads) == 2 * 128);
        CHECK(values_checked(machine, "attention_decode", "--dim context=1" + heads) == 2 * 128);
    }
}

TEST_CASE("attention: prefill over several tiles, in one wave and in many") {
    const std::string two_cores = "--set crossbar.clusters=2 --set crossbar.groups=1";
    for (const Count tokens : {130, 300, 512}) {
        for (const char* options : {"causal=yes,cache=yes", "causal=no"}) {
            INFO(tokens, " tokens, ", std::string(options));
            const std::string flags = fmt::format(
                "--dim tokens={},heads=2,kv_heads=1,head_size=48 --option {}", tokens, options);
            CHECK(values_checked("h200", "attention_prefill", flags) == tokens * 96);
            CHECK(values_checked("h200", "attention_prefill", flags, two_cores) == tokens * 96);
        }
    }
}

TEST_CASE(
    "attention: a causal mask skips the blocks above the diagonal, and cores share the rest "
    "evenly") {
    const Json report = compile_and_run("h200", "attention_prefill",
                                        "--dim tokens=1024,heads=32,kv_heads=8,head_size=128");
    const Count steps = Count{32} * (8 * 9 / 2);
    const Count step_macs = Count{2} * 128 * 128 * 128;
    CHECK(report["simulated"]["macs"].integer() == steps * step_macs);
    CHECK(report["simulated"]["waves"].integer() == 1);
    CHECK(report["simulated"]["clusters"]["active"].integer() == 128);
}

TEST_CASE("attention: decode splits a long context over idle clusters") {
    const std::string flags = "--dim context=5000,heads=8,kv_heads=2,head_size=64";
    const Json report = compile_and_run("h200", "attention_decode", flags + " --data");
    CHECK(report["check"]["values"].integer() == 8 * 64);
    CHECK(report["simulated"]["stages"].items().size() == 2);
    CHECK(report["simulated"]["clusters"]["active"].integer() >= 16);
}

TEST_CASE(
    "attention: decode with a ragged batch, and more heads in a group than a block has rows") {
    for (const Count batch : {19, 32}) {
        CHECK(values_checked(
                  "h200", "attention_decode",
                  fmt::format("--dim batch={},context=150,heads=40,kv_heads=2,head_size=16",
                              batch)) == batch * 640);
    }
}

TEST_CASE("attention: grouped heads read their keys and values once") {
    const Scratch scratch;
    const std::string program = scratch.path("prog.bin");
    cli_json(compile_words(
        "h200", "attention_decode",
        "--dim batch=64,context=4096,head_size=128,heads=32,kv_heads=8 -o " + program));
    const Count cache = Count{1} << 30;
    const Count queries = Count{64} * 32 * 128 * 2;
    const Json report = cli_json({"run", "--config", "h200", program});
    for (const char* model : {"simulated", "analytic"}) {
        CHECK(report[model]["l1_fill_bytes"].integer() == cache);
        CHECK(report[model]["gmem_read_bytes"].integer() >= cache);
        CHECK(report[model]["gmem_read_bytes"].integer() <= cache + 4 * queries);
    }
}

TEST_CASE("attention: an odd number of causal tiles keeps each head's keys in the L2") {
    // Eleven tiles divide the clusters, so each cluster would always get a tile of one length.
    const Json report =
        cli_json({"run", "--config", "h200", "--set", "crossbar.clusters=22", "--set",
                  "l2.size=8MiB", "--set", "gmem.bandwidth=800GB/s", "attention_prefill", "--dim",
                  "tokens=1024,heads=64,kv_heads=64,head_size=192,value_size=128"});
    const Count operands = Count{1024} * 64 * (192 + 192 + 128) * 2;
    CHECK(report["simulated"]["gmem_read_bytes"].integer() < operands * 5 / 4);
}

TEST_CASE("attention: where no flash tile fits it goes through memory, and says so") {
    const std::string flags = "--dim tokens=20,heads=2,kv_heads=1,head_size=24";
    const std::string small = "--set cluster.accumulator_subtiles=1";
    CHECK(contains(notes_of(compile_summary("h200", "attention_prefill", flags + " " + small)),
                   "no flash tile fits"));
    CHECK(values_checked("h200", "attention_prefill", flags, small) == 20 * 48);
}

TEST_CASE("attention: a call counts as a stated number of launches") {
    const auto cycles = [](Count launches) {
        const std::string flags =
            fmt::format("--dim context=64,heads=1,kv_heads=1,head_size=16,launches={}", launches);
        return compile_and_run(
                   "h200", "attention_decode", flags,
                   "--set dispatch.launch=1000cycles --set dispatch.startup_reads=0")["simulated"]
                                                                                     ["cycles"]
                                                                                         .integer();
    };
    CHECK(cycles(4) - cycles(1) == 3000);
}

TEST_CASE("attention: heads that KV heads do not divide are refused") {
    CHECK(contains(compile_error("h200", "attention_decode",
                                 "--dim context=8,heads=6,kv_heads=4,head_size=16"),
                   "6 heads cannot share 4 KV heads"));
}

TEST_CASE("attention: the check allows for the large first rows under a causal mask") {
    CHECK(values_checked("h200", "attention_prefill",
                         "--dim tokens=384,heads=2,kv_heads=2,head_size=256") == 384 * 512);
    CHECK(values_checked("kohakutpu", "attention_prefill",
                         "--dim tokens=256,heads=2,kv_heads=2,head_size=128") == 256 * 256);
    CHECK(values_checked("h200", "gated_mlp", "--dim m=96,width=64,hidden=40") == 96 * 64);
}
