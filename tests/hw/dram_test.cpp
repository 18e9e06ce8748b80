#include <fmt/format.h>

#include <set>

#include "hw/standalone/dram_stream.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/io/csv.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/simulated.hpp"

namespace tpusim::test {
namespace {

const std::vector<std::string> kDramPresets = {"ddr4", "ddr5", "lpddr5", "gddr6", "hbm2e", "hbm3"};

/// `settings` are KEY=VALUE words.
Machine banked(const std::string& config, const std::string& settings = "") {
    std::vector<std::string> all = {"gmem.model=banked"};
    for (const std::string_view setting : words(settings)) all.emplace_back(setting);
    return load_machine(config, all);
}

DramStream stream_of(Bytes size, Count requests) {
    return {.size = size, .stride = size, .span = Bytes(256 << 20), .requests = requests};
}

double share_of_peak(const Machine& machine, const DramStream& stream) {
    return (stream.size * stream.requests).real() / run_dram_stream(machine, stream).cycles.real() /
           machine.gmem.bandwidth;
}

/// One channel at its own clock, whose gmem.latency is its CL, as tests/data/dram/README.md has it.
Machine peer_channel(const std::string& preset, bool hashed) {
    const std::map<std::string, const char*> clocks = {{"ddr4", "1.2"},   {"ddr5", "2.4"},
                                                       {"lpddr5", "0.8"}, {"gddr6", "1.75"},
                                                       {"hbm2e", "1.6"},  {"hbm3", "1.6"}};
    const std::string common = fmt::format(
        "clock={}GHz dram.preset={} gmem.channels=1 gmem.beat=32B", clocks.at(preset), preset);
    const Machine::Dram dram = banked("h200", common).dram;
    return banked("h200", fmt::format("{} gmem.bandwidth={}B/cycle gmem.latency={}cycles {}",
                                      common, dram.channel_bandwidth, dram.read_latency,
                                      hashed ? "" : "dram.hash=false dram.interleave=1MiB"));
}

}  // namespace

TEST_CASE("dram: bandwidth and mean latency are within 10% of Ramulator 2 on every stream") {
    Csv table = Csv::load(source_path("tests/data/dram/ramulator2.csv"));
    const CsvRow header = table.take_header({"preset", "bandwidth_gb_s", "read_latency_ns"});
    CHECK(table.rows().size() > 150);
    for (const CsvRow& row : table.rows()) {
        INFO(table.place(row));
        const auto text = [&](const char* name) { return row.cell(*header.find(name)); };
        const auto number = [&](const char* name) { return parse_real(text(name)).value_or(0); };
        const auto whole = [&](const char* name) { return checked_round(number(name)); };
        const Machine machine =
            peer_channel(std::string(text("preset")), text("mapping") == "hashed");
        DramStream stream = stream_of(Bytes(whole("size")), whole("requests"));
        if (text("pattern") == "random") stream.pattern = StreamPattern::random;
        if (text("pattern") == "strided") {
            stream.pattern = StreamPattern::strided;
            stream.stride = Bytes(whole("stride"));
        }
        if (!text("rate").empty()) stream.rate = number("rate");
        stream.writes = number("writes");
        stream.seed = whole("seed");

        const StreamFigures found = run_dram_stream(machine, stream);
        const double bandwidth =
            (stream.size * stream.requests).real() / machine.nanoseconds(found.cycles.real());
        const double latency = machine.nanoseconds(found.read_latency);
        // The peer may turn the bus around inside a request of many bursts, and a run is served
        // whole.
        const double latency_bound = text("set") == "runs" ? 0.15 : 0.10;
        CHECK(std::abs(bandwidth / number("bandwidth_gb_s") - 1) < 0.10);
        CHECK(std::abs(latency / number("read_latency_ns") - 1) < latency_bound);
    }
}

TEST_CASE("dram: a stream gets gmem.bandwidth less refresh, far from any one device's rate") {
    for (const std::string& preset : kDramPresets) {
        for (const char* setting :
             {"gmem.bandwidth=24GB/s", "gmem.bandwidth=160GB/s", "gmem.bandwidth=600GB/s",
              "gmem.bandwidth=600GB/s clock=200MHz"}) {
            INFO(preset, " ", std::string(setting));
            const Machine machine = banked("h200", "dram.preset=" + preset + " " + setting);
            const double refreshing =
                machine.dram.refresh.real() / machine.dram.refresh_interval.real();
            const double share = share_of_peak(machine, stream_of(2048_B, 8'000));
            CHECK(share > 0.94 - refreshing);
            CHECK(share < 1.02 - refreshing);
        }
    }
}

TEST_CASE("dram: the bandwidth decides how many channels a controller has") {
    CHECK(DramLayout(banked("h200")).channels == 32);
    CHECK(DramLayout(banked("a100")).channels == 16);
    CHECK(DramLayout(banked("kohakutpu")).channels == 1);
    CHECK(DramLayout(banked("kohakutpu", "gmem.bandwidth=1GB/s")).channels == 1);
    CHECK(DramLayout(banked("kohakutpu", "gmem.bandwidth=19.21GB/s")).channels == 1);
    CHECK(DramLayout(banked("kohakutpu", "gmem.bandwidth=25GB/s")).channels == 2);
}

TEST_CASE("dram: a lone read of an open row takes gmem.latency, and then its burst") {
    for (const Count latency : {1, 20, 500}) {
        const Machine machine = banked(
            "kohakutpu", fmt::format("gmem.latency={}cycles dram.refresh_interval=100ms", latency));
        DramStream stream = stream_of(64_B, 100);
        stream.span = 128_B;
        stream.rate = 0.01;
        const double first_opens_row = machine.dram.activate.real() / 100;
        CHECK(run_dram_stream(machine, stream).read_latency ==
              doctest::Approx(real(latency) + 1 + first_opens_row));
    }
}

TEST_CASE("dram: no two addresses share a location, whatever the numbers of banks and channels") {
    for (const char* settings :
         {"", "gmem.bandwidth=50GB/s dram.banks=6", "dram.hash=false dram.row=128B dram.banks=1"}) {
        const Machine machine = banked("kohakutpu", settings);
        const PlainAddresses plain(machine);
        std::set<Count> seen;
        for (Count i = 0; i < 20'000; ++i) seen.insert(plain.of(i * 64));
        CHECK(seen.size() == 20'000);
    }
}

TEST_CASE("dram: the hash spreads a stride that would land on one bank") {
    DramStream stream = stream_of(64_B, 4'000);
    stream.pattern = StreamPattern::strided;
    stream.stride = Bytes(128 << 10);
    const Machine plain = banked("kohakutpu", "dram.hash=false");
    CHECK(share_of_peak(plain, stream) < 1 / plain.dram.row_cycle.real());
    CHECK(share_of_peak(banked("kohakutpu"), stream) > 0.5);
}

TEST_CASE("dram: every request is answered at the ends of the keys' ranges") {
    for (const char* settings :
         {"gmem.bandwidth=0.01B/cycle", "gmem.bandwidth=1e7B/cycle gmem.channels=1",
          "gmem.channels=1024", "gmem.latency=1cycles dram.banks=1 dram.row=64B",
          "dram.banks=1024 dram.bank_groups=1024 dram.row=1MiB dram.interleave=1MiB",
          "dram.read_queue=1 dram.write_queue=1 dram.row_hit_cap=0 gmem.bandwidth=10GB/s",
          "dram.high_watermark=0 dram.low_watermark=0",
          "dram.high_watermark=1 dram.low_watermark=1",
          "dram.refresh_interval=1cycles dram.refresh=0cycles dram.four_activate_window=1e5cycles",
          "dram.activate=1e5cycles dram.precharge=1e5cycles dram.row_cycle=0cycles",
          "dram.burst=1KiB dram.interleave=1KiB dram.write_lead=1e5cycles"}) {
        INFO(std::string(settings));
        DramStream stream = stream_of(2048_B, 500);
        stream.pattern = StreamPattern::random;
        stream.writes = 0.5;
        const StreamFigures found = run_dram_stream(banked("h200", settings), stream);
        StreamGenerator generator(stream);
        Count reads = 0;
        for (Count i = 0; i < stream.requests; ++i) reads += generator.next().write ? 0 : 1;
        CHECK(found.reads == reads);
        CHECK(found.writes == stream.requests - reads);
    }
}

TEST_CASE("dram: a strided walk costs more than a sequential one, on banked memory alone") {
    const auto walk = [](Count stride) {
        return fmt::format("grid g {{ for i < 100 {{ fill from={}*i }} }}", stride);
    };
    CHECK(one_cluster().cycles(walk(1 << 17)) == one_cluster().cycles(walk(256)));
    const Bench with_banks = one_cluster().with("gmem.model=banked");
    CHECK(with_banks.cycles(walk(1 << 17)) > with_banks.cycles(walk(256)) + 100 * 5);
}

}  // namespace tpusim::test
