#include <fmt/format.h>

#include "isa/machine/config.hpp"
#include "tests/support/simulated.hpp"

// The shared stores of interlocked cores, on a crossbar in round numbers: its four hops take 40
// cycles, the DRAM 400, and 2 KiB take one cycle on the slowest link.

namespace tpusim::test {
namespace {

/// The crossbar without its L2's keys, and with this store.
Bench with_store(const std::string& kind) {
    Bench bench = plain_crossbar().with("store.kind=" + kind);
    std::erase_if(bench.settings, [](const std::string& each) { return each.starts_with("l2."); });
    return bench;
}

Bench with_scratchpad() {
    return with_store("scratchpad")
        .with("scratchpad.size=1MiB")
        .with("scratchpad.banks=4")
        .with("scratchpad.latency=25cycles")
        .with("scratchpad.bandwidth=8192B/cycle");
}

std::string reads_of(Count blocks, std::string_view from = "0", Count cores = 1) {
    return fmt::format(
        "grid g (i={}) {{ for k < {} {{ fill from={} + (i*{} + k)*2048 entries=4 format=bf16 "
        "to=4*(k%16) }} }}",
        cores, blocks, from, blocks);
}

void check_predicted_within(const Json& report, double percent) {
    CHECK(std::abs(report["divergence"]["percent"].real()) <= percent);
    CHECK(report["divergence"]["counts_agree"].text() == "true");
}

TEST_CASE("no store: a read takes the hops and the DRAM, and the same bytes are read again") {
    CHECK(with_store("none").cycles(reads_of(1)) == 40 + 400 + 1);
    const Json report =
        with_store("none").report("grid g (i=8) { fill from=32 entries=4 format=bf16 }");
    // Half a beat at each end is read too.
    CHECK(report["simulated"]["gmem_read_bytes"].integer() == 8 * (2048 + 64));
    CHECK(report["simulated"]["l2_read_bytes"].integer() == 0);
    check_predicted_within(report, 2);
}

TEST_CASE("no store: writes go at the DRAM's rate, and none is left untimed") {
    const Json report =
        with_store("none")
            .with("gmem.bandwidth=64B/cycle")
            .report(
                "grid g (i=8) { for k < 64 { drain to=(i*64 + k)*2048 subtiles=4 format=bf16 } }");
    CHECK(report["simulated"]["gmem_write_bytes"].integer() == 1 << 20);
    CHECK(report["simulated"]["cycles"].integer() >= (1 << 20) / 64);
    CHECK(report["analytic"]["ideal_ns"].real() == doctest::Approx((1 << 20) / 64.0));
    check_predicted_within(report, 5);
}

TEST_CASE("scratchpad: its addresses take its latency and its rate, and gmem passes it by") {
    const std::string on_chip = "0x80_0000_0000";
    CHECK(with_scratchpad().cycles(reads_of(1, on_chip)) == 40 + 25 + 1);
    CHECK(with_scratchpad().cycles(reads_of(1)) == 40 + 400 + 1);
    const Json report =
        with_scratchpad().with("scratchpad.bandwidth=128B/cycle").report(reads_of(64, on_chip, 8));
    CHECK(report["simulated"]["scratchpad_read_bytes"].integer() == 1 << 20);
    CHECK(report["simulated"]["gmem_read_bytes"].integer() == 0);
    CHECK(report["simulated"]["cycles"].real() == doctest::Approx((1 << 20) / 128.0).epsilon(0.04));
    CHECK(report["analytic"]["stages"].items()[0]["bottleneck"].text() == "scratchpad");
    check_predicted_within(report, 5);
}

TEST_CASE("scratchpad: an address past its end is refused") {
    const Scratch scratch;
    const auto words = [&](Count blocks) {
        return with_scratchpad().words(scratch.write("p.s", reads_of(blocks, "0x80_0000_0000")));
    };
    CHECK(cli(words(512)).status == 0);
    CHECK(contains(cli_error(words(513)), "raise scratchpad.size"));
}

TEST_CASE("L2: a slice with all its misses outstanding refuses the next until one ends") {
    const auto limited = [](Count misses) {
        return plain_crossbar()
            .with("l2.slices=1")
            .with(fmt::format("l2.misses_in_flight={}", misses));
    };
    const Count free = limited(0).cycles(reads_of(4));
    CHECK(limited(4).cycles(reads_of(4)) == free);
    CHECK(limited(3).cycles(reads_of(4)) > free + 390);
    // Reads of a line that is on its way are no new misses.
    const std::string same_line = "grid g (i=8) { fill entries=4 format=bf16 }";
    CHECK(limited(1).cycles(same_line) == limited(0).cycles(same_line));

    const Json report = limited(8).report(reads_of(64, "0", 8));
    CHECK(report["simulated"]["cycles"].real() == doctest::Approx(512.0 / 8 * 400).epsilon(0.02));
    CHECK(report["analytic"]["stages"].items()[0]["bottleneck"].text() == "misses in flight");
    check_predicted_within(report, 5);
}

TEST_CASE("parts: an unsupported mix is refused by name") {
    const auto refusal = [](const std::string& base, const std::string& setting) {
        return cli_error({"config", "--config", base, "--set", setting});
    };
    CHECK(contains(refusal("kohakutpu", "noc.topology=torus"),
                   "in-order cores cannot run on a torus"));
    CHECK(contains(refusal("kohakutpu", "noc.topology=crossbar"), "cannot run on a crossbar"));
    CHECK(contains(refusal("kohakutpu", "store.kind=l2"), "in-order cores cannot use 'l2'"));
    CHECK(contains(refusal("h200", "store.kind=staging"),
                   "interlocked cores cannot use a staging store"));
    CHECK(contains(refusal("h200", "store.kind=scratch"), "scratchpad"));
}

TEST_CASE(
    "parts: a replaced part's inherited keys are dropped, and one written with it is refused") {
    const Scratch scratch;
    const std::string path = scratch.write("m.yaml", "extends: h200\nstore: {kind: none}\n");
    CHECK(!load_machine(path).has_cache());
    CHECK(load_machine(path, {"store.kind=l2"}).l2.size == load_machine("h200").l2.size);
    CHECK(contains(cli_error({"config", "--config", path, "--set", "l2.size=1MiB"}), "with an L2"));
    scratch.write("m.yaml", "extends: h200\nstore: {kind: none}\nl2: {size: 1 MiB}\n");
    CHECK(contains(cli_error({"config", "--config", path}),
                   "m.yaml:3: l2.size: only a machine with an L2"));
}

TEST_CASE("the GPUs' memories are counted in GiB") {
    CHECK(load_machine("h200").gmem.size == Bytes(Count{141} << 30));
    for (const char* name : {"h100", "a100"})
        CHECK(load_machine(name).gmem.size == Bytes(Count{80} << 30));
}

}  // namespace
}  // namespace tpusim::test
