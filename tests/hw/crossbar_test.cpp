#include <fmt/format.h>

#include "tests/support/simulated.hpp"

namespace tpusim::test {
namespace {

/// Four hops, the L2 and the DRAM of plain_crossbar().
constexpr Count kRoundTrip = 4 * 10 + 60 + 400;

/// Each of `units` streams its own `pieces` of 16 KiB.
std::string streaming(Count units, Count pieces) {
    return fmt::format(
        "grid g (u={}) {{ for i < {} {{ fill from=16384*({}*u + i) entries=32 format=bf16 "
        "to=32*(i%4) }} }}",
        units, pieces, pieces);
}

std::string ring_gemm(Count depth) {
    return fmt::format(R"(grid g {{ for k < 50 {{
        fill side=a from=16384*k entries=16 format=bf16 to=16*(k%{0})
        fill side=b from=16384*k + 8192 entries=16 format=bf16 to=16*(k%{0})
        gemm gm=8 gn=8 nk=2 format=bf16 a=16*(k%{0}) b=16*(k%{0}) accumulate=k
    }} }})",
                       depth);
}

Count figure_of(const Bench& bench, std::string_view text, const char* name) {
    return bench.report(text)["simulated"][name].integer();
}

}  // namespace

TEST_CASE("crossbar: one small request takes the round trip") {
    const Count cycles = plain_crossbar().cycles("grid g { fill format=fp8 }");
    CHECK(cycles >= kRoundTrip);
    CHECK(cycles <= kRoundTrip + 1);
    CHECK(plain_crossbar()
              .with("dispatch.launch=1us")
              .cycles("grid g launches=3 { fill format=fp8 }") == cycles + 3000);
}

TEST_CASE("crossbar: a start-up read takes as long as any other, cold or warm") {
    for (const char* warm : {"l2.warm=false", "l2.warm=true"}) {
        const Bench bench = plain_crossbar().with(warm);
        const std::string program = "grid g launches=3 { fill format=fp8 }";
        const Count one_read = bench.cycles(program);
        const Count startup = bench.with("dispatch.startup_reads=2").cycles(program) - one_read;
        CHECK(startup <= 3 * 2 * one_read);
        CHECK(startup >= 3 * 2 * (one_read - 1));
    }
}

TEST_CASE("crossbar: a lone cluster's bandwidth follows Little's law") {
    for (const Count latency : {200, 400, 1600}) {
        for (const Count in_flight : {8192, 16384, 32768}) {
            const Bench bench = plain_crossbar()
                                    .with(fmt::format("gmem.latency={}cycles", latency))
                                    .with(fmt::format("cluster.bytes_in_flight={}B", in_flight));
            const double bandwidth =
                200 * 16384.0 / static_cast<double>(bench.cycles(streaming(1, 200)));
            CHECK(bandwidth == doctest::Approx(static_cast<double>(in_flight) /
                                               static_cast<double>(latency + 100))
                                   .epsilon(0.02));
        }
    }
}

TEST_CASE("crossbar: the narrowest shared stage sets the bandwidth") {
    const double bytes = 8 * 100 * 16384.0;
    const auto bandwidth = [&](const std::string& setting) {
        return bytes /
               static_cast<double>(plain_crossbar().with(setting).cycles(streaming(8, 100)));
    };
    CHECK(bandwidth("gmem.bandwidth=64B/cycle") == doctest::Approx(64).epsilon(0.02));
    CHECK(bandwidth("l2.bandwidth=48B/cycle") == doctest::Approx(48).epsilon(0.02));
    CHECK(bandwidth("crossbar.group_bandwidth=16B/cycle") == doctest::Approx(32).epsilon(0.02));
    CHECK(bandwidth("crossbar.cluster_bandwidth=2B/cycle") == doctest::Approx(16).epsilon(0.02));
}

TEST_CASE("crossbar: a deeper ring hides the fills that one buffer exposes") {
    const Bench bench = plain_crossbar().with("cluster.bytes_in_flight=64KiB");
    const Count sweep = 8 * 8 * 2 * 2;
    CHECK(bench.cycles(ring_gemm(1)) > 50 * (sweep + kRoundTrip));
    CHECK(bench.cycles(ring_gemm(4)) < 50 * sweep + kRoundTrip + 50);
}

TEST_CASE("crossbar: the L2 keeps what fits, and writes back once") {
    const auto twice = [](Count pieces) {
        return streaming(1, pieces) + "\n" + streaming(1, pieces);
    };
    CHECK(figure_of(plain_crossbar(), twice(64), "gmem_read_bytes") == 1 << 20);
    CHECK(figure_of(plain_crossbar(), twice(80), "gmem_read_bytes") == 2 * 80 * 16384);
    CHECK(figure_of(plain_crossbar().with("l2.warm=true"), twice(64), "gmem_read_bytes") == 0);

    const Json rewritten = plain_crossbar().report(
        "grid g { for i < 10 { drain subtiles=8 format=bf16 } }")["simulated"];
    CHECK(rewritten["l2_write_bytes"].integer() == 40960);
    CHECK(rewritten["gmem_write_bytes"].integer() == 4096);
    CHECK(rewritten["gmem_read_bytes"].integer() == 0);
    CHECK(figure_of(plain_crossbar(),
                    "grid g { for i < 1024 { drain subtiles=8 format=bf16 to=4096*i } }",
                    "gmem_write_bytes") == 4 << 20);
}

TEST_CASE("crossbar: an L2 that writes through pays the DRAM for each write, in both models") {
    const Bench absorbing = plain_crossbar().with("gmem.bandwidth=8B/cycle");
    const Bench through = absorbing.with("l2.write_through=true");
    const std::string rewriting = "grid w { for i < 100 { drain subtiles=8 format=bf16 } }\n";
    const Count bytes = 100 * Count{4096};
    const Json absorbed = absorbing.report(rewriting);
    const Json passed = through.report(rewriting);
    const Json reread = through.report(rewriting + "grid r { fill entries=8 format=bf16 }");
    const std::string streaming_out =
        "grid w { for i < 100 { drain subtiles=8 format=bf16 to=4096*i } }";
    for (const char* model : {"simulated", "analytic"}) {
        CAPTURE(model);
        CHECK(absorbed[model]["gmem_write_bytes"].integer() == 4096);
        CHECK(passed[model]["gmem_write_bytes"].integer() == bytes);
        CHECK(reread[model]["gmem_read_bytes"].integer() == 0);
        CHECK(absorbing.report(streaming_out)[model]["cycles"].integer() < bytes / 8 * 3 / 4);
        CHECK(through.report(streaming_out)[model]["cycles"].real() ==
              doctest::Approx(bytes / 8.0).epsilon(0.05));
    }
}

TEST_CASE("crossbar: short runs that go as one request move the same bytes in the same time") {
    const std::string program = R"(grid g (u=4) { for i < 64 {
        fill from=window(1048576*u + 16384*i + 256 run=1 stride=640) entries=21 format=fp8 to=21*(i%4)
    } })";
    const Bench gathered = plain_crossbar().with("cluster.bytes_in_flight=64KiB");
    // A limit on misses counts requests, so each run is one.
    const Json apart = gathered.with("l2.misses_in_flight=4096").report(program)["simulated"];
    const Json together = gathered.report(program)["simulated"];
    for (const char* count : {"gmem_read_bytes", "l2_read_bytes", "link_transfers"}) {
        CHECK(together[count].integer() == apart[count].integer());
    }
    CHECK(together["stages"].items()[0]["levels"].compact() ==
          apart["stages"].items()[0]["levels"].compact());
    CHECK(together["cycles"].real() == doctest::Approx(apart["cycles"].real()).epsilon(0.01));
}

TEST_CASE("crossbar: a train of reads takes the time of its lines one by one") {
    // Half of each second fill has just missed, and the rest of the lines hit.
    const std::string program = R"(grid g (u=4) { for i < 32 {
        fill from=window(8192*i run=4 stride=262144) entries=32 format=bf16 to=32*(i%4) share=2
        fill side=b from=16384*(i + u) entries=48 format=bf16 to=48*(i%4)
    } })";
    for (const char* window : {"6KiB", "20KiB", "256KiB"}) {
        const Bench trains = plain_crossbar()
                                 .with("l2.slices=1")
                                 .with("crossbar.cluster_bandwidth=64B/cycle")
                                 .with(fmt::format("cluster.bytes_in_flight={}", window));
        const Json apart = trains.with("l2.misses_in_flight=4096").report(program)["simulated"];
        const Json together = trains.report(program)["simulated"];
        for (const char* count : {"gmem_read_bytes", "l2_read_bytes", "link_transfers"}) {
            CHECK(together[count].integer() == apart[count].integer());
        }
        CHECK(together["conserved"].compact() == "true");
        CHECK(together["cycles"].real() == doctest::Approx(apart["cycles"].real()).epsilon(0.005));
    }
}

TEST_CASE("crossbar: cores that ask at the same time are served in turn") {
    const Bench slow = plain_crossbar()
                           .with("gmem.channels=1")
                           .with("gmem.bandwidth=8B/cycle")
                           .with("cluster.bytes_in_flight=64KiB");
    const auto cycles = [&](Count sweeps) {
        return slow.cycles(fmt::format(R"(grid g (u=2) {{
            fill from=65536*u entries=16 format=bf16
            fill side=b from=65536*u + 8192 entries=96 format=bf16
            for i < {} {{ gemm gm=4 gn=1 nk=4 format=bf16 b=96 }}
        }})",
                                       sweeps));
    };
    // Served core by core, the second would have its first fill after all of the other's.
    const Count sweep = (cycles(40'000) - cycles(20'000)) / 20'000;
    const Count both_first_fills = 2 * 8192 / 8;
    CHECK(cycles(20'000) - 20'000 * sweep < 2 * both_first_fills + kRoundTrip);
    CHECK(cycles(20'000) - 20'000 * sweep > both_first_fills);
}

TEST_CASE("crossbar: a read does not wait for a later miss in its line") {
    const Bench banked = plain_crossbar().with("gmem.model=banked");
    const auto cycles = [&](const char* second) {
        return banked.cycles(fmt::format(R"(grid g {{
            fill from=0 entries=1 format=bf16
            fill from=0x100000 entries=16 format=bf16 to=16
            fill from={} entries=1 format=bf16 to=1
            for i < 4000 {{ gemm gm=1 gn=1 nk=1 format=bf16 }}
        }})",
                                         second));
    };
    CHECK(cycles("512") == cycles("0x200000"));
}

TEST_CASE("crossbar: a shared fill asks the L2 once") {
    const auto program = [](Count share) {
        return fmt::format("grid g (i=4) {{ fill entries=32 format=bf16 share={} }}", share);
    };
    for (const Count share : {1, 2, 4}) {
        const Json figures = plain_crossbar().report(program(share))["simulated"];
        CHECK(figures["l2_read_bytes"].integer() == 4 * 16384 / share);
        CHECK(figures["l1_fill_bytes"].integer() == 4 * 16384);
    }
}

TEST_CASE("crossbar: no later fill passes one that waits for its team") {
    const auto cycles = [](Count prefetched) {
        return plain_crossbar().cycles(fmt::format(R"(grid g (i=2) {{
            fill side=b format=bf16 share=2
            for k < {} {{ fill side=a from=16384*(1 + k) entries=32 format=bf16 to=1 + 32*k }}
            for k < 4000 {{ gemm format=bf16 accumulate }}
        }})",
                                                   prefetched));
    };
    CHECK(cycles(8) == cycles(0));
}

TEST_CASE("crossbar: one instance too many takes a second wave") {
    const auto program = [](Count instances) {
        return fmt::format("grid g (i={}) {{ gemm gm=8 gn=8 nk=8 format=bf16 }}", instances);
    };
    CHECK(plain_crossbar().cycles(program(8)) == 1024 + 20);
    CHECK(plain_crossbar().cycles(program(9)) == 2 * 1024 + 20);
    // The power limit slows only a machine that is more than half busy.
    const Bench limited = plain_crossbar().with("cluster.sustained_share=0.5");
    CHECK(limited.cycles(program(4)) == 1024 + 20);
    CHECK(limited.cycles(program(8)) == 2 * 1024 + 20);
}

TEST_CASE("crossbar: a transposed operand gives the transposed product") {
    // A has a single 1, at row 0 and column 1, and row n of W is all n.
    std::string weights;
    for (int n = 0; n < 16; ++n) weights += fmt::format("{}{} * 16", n > 0 ? ", " : "", n);
    const auto program = [&](std::string_view flags, std::string_view expected) {
        return fmt::format(R"(write address=0 data=fp16(0, 1)
            write address=512 data=fp16({})
            grid g {{ fill side=a; fill side=b from=512; gemm format=fp16 {}; drain to=1024 }}
            expect address=1024 data=fp16({}) ulps=0)",
                           weights, flags, expected);
    };
    CHECK(plain_crossbar().report(program("", "0, 1, 2, 3"))["check"]["mismatches"].integer() == 0);
    CHECK(plain_crossbar()
              .report(program("a_transposed", "0 * 17, 1, 2"))["check"]["mismatches"]
              .integer() == 0);
    CHECK(plain_crossbar()
              .report(program("b_transposed", "1 * 16, 0"))["check"]["mismatches"]
              .integer() == 0);
}

}  // namespace tpusim::test
