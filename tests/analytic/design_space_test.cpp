#include <cmath>

#include "isa/base/text.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

/// The report of `run`, or of another command, for words with spaces between.
Json report_of(const std::string& line) {
    std::vector<std::string> arguments;
    for (const std::string_view word : words(line)) arguments.emplace_back(word);
    return cli_json(arguments);
}

/// Each case is the arguments of a run, and the percentage that its divergence must be under.
void check_within(const std::vector<std::pair<std::string, double>>& cases) {
    for (const auto& each : cases) {
        INFO(each.first);
        CHECK(std::abs(report_of("run " + each.first)["divergence"]["percent"].real()) <
              each.second);
    }
}

std::string regimes_of(const Json& report) {
    std::vector<std::string> regimes;
    for (const Json& warning : report["analytic"]["warnings"].items())
        regimes.push_back(warning["regime"].text());
    return join(regimes, " ");
}

const std::string kPinnedGemm =
    "gemm --dim m=1152,n=1408,k=1024 --tile 96x128x64 --buffers 4 --order m --band 0 "
    "--multicast 1 --split-k 1 --resident 0";

}  // namespace

TEST_CASE("design space: rows that lie a power of two apart do not share the L2's sets") {
    const Json report = report_of("run -c h200 --set l2.size=2MiB " + kPinnedGemm);
    const Count distinct = Count{1152 + 1408} * 1024 * 2;
    CHECK(report["simulated"]["gmem_read_bytes"].integer() < distinct * 11 / 10);
}

TEST_CASE("design space: each known cause of divergence is priced") {
    const std::vector<std::pair<std::string, double>> cases = {
        // The L2's capacity, and when it writes back.
        {"-c h200 --set l2.size=4MiB --set gmem.bandwidth=600GB/s " + kPinnedGemm, 8},
        {"-c h200 --set gmem.model=banked copy --dim m=1024,n=4096", 10},
        // Later fills overtake the read of the queries.
        {"-c a100 attention_decode --dim context=256,heads=32,kv_heads=8,head_size=128", 10},
        // A filter's later taps find their input evicted.
        {"-c h200 --set l2.size=1MiB --set gmem.bandwidth=600GB/s conv --option method=implicit "
         "--dim h=66,w=66,c=256,filters=64,r=3,s=3",
         15},
        // The instruction window paces a loop of fills that has no ring.
        {"-c tpuv4 --set gmem.latency=1200cycles conv --option method=implicit "
         "--dim h=33,w=33,c=32,filters=32,r=3,s=3",
         10},
        // Teams keep in step, so none finds the L2 free ahead of the rest.
        {"-c h200 --set gmem.bandwidth=600GB/s --set l2.bandwidth=2650B/cycle "
         "--set crossbar.clusters=256 --set cluster.bytes_in_flight=66KiB --set "
         "gmem.latency=193cycles conv "
         "--option method=implicit --dim h=120,w=120,c=224,filters=224,r=3,s=3 --tile 112x224x64 "
         "--buffers 5 --order m --multicast 4",
         12},
        // The next tile's fills go on while the epilogue writes.
        {"-c h200 --set crossbar.clusters=4 --set cluster.macs_per_cycle=2048 "
         "--set cluster.bytes_in_flight=8KiB linear --dim m=1344,n=672,k=912 --tile 112x336x16 "
         "--buffers 4 --multicast 2x2 --option bias=yes,activation=gelu",
         8},
        // Loops of small fills, in a stage too long to follow in full.
        {"-c h200 --set crossbar.clusters=4 --set cluster.bytes_in_flight=8KiB --set l2.size=1MiB "
         "--set cluster.macs_per_cycle=8192 "
         "conv --option method=implicit --dim h=113,w=113,c=480,filters=480,r=3,s=3 "
         "--tile 576x80x32 --buffers 5 --multicast 2x2",
         15},
        // The fills of a resident operand and of a stream go in the order of time.
        {"-c tpuv4 --set gmem.bandwidth=292B/cycle --set gmem.latency=158cycles gemm "
         "--dim m=3960,n=424,k=1960 --tile 992x256x1536 --buffers 2 --order n --multicast 2 "
         "--resident 4",
         1},
        // Each band finds A two waves old, which only just fits.
        {"-c h200 --set gmem.bandwidth=328B/cycle --set gmem.latency=1544cycles "
         "--set l2.size=4MiB --set cluster.bytes_in_flight=16KiB --set crossbar.clusters=16 gemm "
         "--dim m=1536,n=3072,k=768 --tile 384x64x64 --buffers 4 --order n --band 8 --multicast "
         "2x2",
         15},
        // Some waves bring in two bands, and others one.
        {"-c h200 --set gmem.bandwidth=328B/cycle --set gmem.latency=193cycles gemm "
         "--dim m=1536,n=12288,k=3072 --tile 128x192x64 --buffers 5 --order n --band 8 "
         "--multicast 2x2 --units 128",
         7},
        // Reads and writes share the DRAM.
        {"-c tpuv4 gemm --dim batch=2,m=538,n=804,k=1419 --tile 96x256x512 --buffers 22 --order m "
         "--multicast 2 --resident 4",
         5},
        {"-c h200 --set crossbar.clusters=8 linear --dim m=512,n=512,k=256 "
         "--option bias=yes,activation=gelu",
         10}};
    check_within(cases);
}

TEST_CASE("design space: causal attention is priced wave by wave") {
    const std::vector<std::pair<std::string, double>> cases = {
        // Each wave waits for the misses of the tile that leads it.
        {"-c h200 --set gmem.bandwidth=1311B/cycle --set gmem.latency=1544cycles --set "
         "cluster.bytes_in_flight=16KiB --set crossbar.clusters=16 attention_prefill --dim "
         "tokens=992,heads=8,kv_heads=2,head_size=128",
         6},
        // A tile finds that the L2 has lost what its neighbour has just read.
        {"-c h200 --set l2.size=1MiB --set gmem.bandwidth=656B/cycle attention_prefill --dim "
         "tokens=1496,heads=8,kv_heads=8,head_size=128",
         12},
        // A lone core takes long and short tiles in turn.
        {"-c tpuv4 --set gmem.latency=1264cycles --set crossbar.clusters=1 --set "
         "cluster.macs_per_cycle=262144 attention_prefill --dim "
         "tokens=1029,heads=8,kv_heads=8,head_size=64",
         1},
        // The first keys are read most, and share a few channels.
        {"-c wormhole --set gmem.bandwidth=72B/cycle attention_prefill --dim "
         "tokens=176,heads=8,kv_heads=2,head_size=64",
         11}};
    check_within(cases);
}

TEST_CASE("design space: causal attention reads no key before the first") {
    const Json report = report_of(
        "run -c h200 attention_prefill --dim tokens=384,heads=8,kv_heads=2,head_size=128");
    // The queries, keys and values, and a mask of 4 KiB.
    CHECK(report["analytic"]["gmem_read_bytes"].integer() == 384 * (8 + 2 + 2) * 128 * 2 + 4096);
}

TEST_CASE("design space: bytes in flight, and late write-backs, set the pace") {
    const std::vector<std::pair<std::string, double>> cases = {
        // Requests go in bursts that are out of step with the ring.
        {"-c h200 --set gmem.bandwidth=2623B/cycle --set gmem.latency=1544cycles --set "
         "crossbar.clusters=16 gemm --dim m=32,n=1984,k=4288 --tile 32x128x64 --buffers 5 "
         "--order n --multicast 4",
         3},
        // Four cores share six entries, and all wait for those that ask for two.
        {"-c h200 --set crossbar.clusters=4 --set gmem.latency=3088cycles --set "
         "cluster.bytes_in_flight=8KiB --set cluster.l1_size=912KiB gemm --dim "
         "m=1024,n=704,k=1344 --tile 16x176x96 --buffers 22 --order n --multicast 4 --resident "
         "64",
         3},
        // Responses have lanes of their own, which hide a slow credit.
        {"-c wormhole --set noc.hop_cycles=18cycles --set gmem.bandwidth=1152B/cycle "
         "attention_decode --dim batch=8,context=512,heads=8,kv_heads=8,head_size=128",
         10},
        // A run reads on while its first results are pushed out.
        {"-c h200 --set gmem.bandwidth=328B/cycle --set gmem.latency=1544cycles --set "
         "l2.size=8MiB add --dim m=2784,n=1728",
         6},
        // Dirty lines leave only in the later waves.
        {"-c h200 --set gmem.bandwidth=328B/cycle --set l2.size=8MiB --set "
         "crossbar.clusters=64 --set cluster.macs_per_cycle=4096 gemm --dim "
         "m=1600,n=3040,k=896 --tile 160x80x32 --buffers 7 --order m --multicast 2",
         6},
        // The next tap hits lines that are still on their way.
        {"-c h200 --set gmem.latency=1544cycles --set crossbar.clusters=64 --set "
         "cluster.bytes_in_flight=32KiB conv --option method=implicit --dim "
         "h=64,w=64,c=64,filters=64,r=3,s=3 --tile 128x32x64 --buffers 11 --order n "
         "--multicast 2x2",
         10}};
    check_within(cases);
}

TEST_CASE("design space: routers, queues and rings are priced away from the bundled machines") {
    const std::vector<std::pair<std::string, double>> cases = {
        // A long burst of writes blocks in deep buffers too.
        {"-c wormhole --set gmem.bandwidth=1152B/cycle --set noc.buffer_flits=64 --set "
         "cluster.passes=1 gemm --dim m=1024,n=2048,k=256 --tile 128x128x64 --buffers 2 --order n "
         "--multicast 8x8",
         9},
        // A tile's packets wait for credits one at a time, however many lanes there are.
        {"-c h200 --set noc.topology=mesh --set noc.size=7x6 --set noc.flit=64B --set "
         "noc.buffer_flits=4 --set noc.hop_cycles=18cycles --set noc.virtual_channels=8 --set "
         "store.kind=none copy --dim m=1024,n=1024",
         5},
        // Cores that wait for each read have few with which to overtake one another.
        {"-c wormhole --set gmem.bandwidth=1152B/cycle --set gmem.latency=800cycles --set "
         "noc.hop_cycles=18cycles add --dim m=453,n=1743",
         5},
        // A banked DRAM acknowledges a write as it queues it.
        {"-c wormhole --set gmem.model=banked --set gmem.bandwidth=18B/cycle --set "
         "gmem.latency=800cycles conv --dim h=12,w=12,c=32,filters=32,r=3,s=3 "
         "--tile 32x32x288 --buffers 8 --order n --multicast 1x4",
         17},
        // All the cores read one block of weights.
        {"-c wormhole --set gmem.model=banked --set gmem.bandwidth=1152B/cycle rmsnorm --dim "
         "m=405,n=366",
         12},
        // Four heads read each block of keys together.
        {"-c tpuv4 --set gmem.bandwidth=73B/cycle --set gmem.channels=16 --set "
         "crossbar.clusters=16 --set cluster.l1_size=2560KiB attention_prefill --dim "
         "tokens=4096,heads=8,kv_heads=2,head_size=128",
         12},
        // Nine steps on a ring of six make one round trip in one wave, and two in the next.
        {"-c tpuv4 --set gmem.bandwidth=4678B/cycle --set gmem.latency=1264cycles --set "
         "crossbar.clusters=1 --set cluster.bytes_in_flight=4MiB gemm --dim m=1,n=7218,k=6442 "
         "--tile 16x256x768 --buffers 6 --order m --resident 0",
         2},
        // The members of a team part over their epilogues.
        {"-c tpuv4 --set gmem.latency=40cycles --set cluster.macs_per_cycle=262144 --set "
         "crossbar.clusters=4 linear --dim m=1518,n=954,k=284 --option bias=yes,activation=gelu "
         "--tile 304x256x48 --buffers 22 --order n --multicast 4 --resident 5",
         23},
        // Only a filter's first tap misses, and the queues empty during the others.
        {"-c h200 --set gmem.bandwidth=164B/cycle --set gmem.latency=96cycles --set "
         "gmem.channels=24 --set "
         "cluster.macs_per_cycle=8192 --set cluster.l1_size=912KiB --set crossbar.clusters=4 conv "
         "--option method=implicit --dim h=86,w=86,c=288,filters=288,r=3,s=3 --tile 160x144x96 "
         "--buffers 6 --order n --multicast 2x2 --resident 23",
         3}};
    check_within(cases);
}

TEST_CASE("design space: a filter's later taps hit in every band, though its first misses") {
    const Json report = report_of(
        "run -c h200 --set l2.size=1MiB --set crossbar.clusters=4 --set cluster.l1_size=912KiB "
        "conv --option method=implicit --dim h=66,w=66,c=256,filters=512,r=3,s=3 --tile 128x64x128 "
        "--order n --band 4 --multicast 4 --resident 34");
    CHECK(report["analytic"]["gmem_read_bytes"].real() ==
          doctest::Approx(report["simulated"]["gmem_read_bytes"].real()).epsilon(0.1));
}

TEST_CASE("design space: lines that keep being hit, and a DRAM that serves in order, are priced") {
    check_within(
        {// W stays in the L2 throughout, so it is the results that leave.
         {"-c h200 --set l2.size=8MiB --set gmem.bandwidth=164B/cycle --set gmem.latency=96cycles "
          "--set crossbar.clusters=32 gemm --dim m=1024,n=3072,k=768 --tile 64x96x64 --order n "
          "--band 0 --multicast 2x2 --resident 0",
          5},
         // No row hit of the first fills waits behind the later ones.
         {"-c tpuv4 --set gmem.model=banked --set gmem.latency=632cycles gemm --dim "
          "m=416,n=352,k=2336 --tile 208x352x512 --buffers 18 --order m --multicast 2",
          3},
         // Two cores seldom overtake each other in the routers.
         {"-c wormhole --set gmem.bandwidth=144B/cycle --set gmem.latency=400cycles --set "
          "cluster.macs_per_cycle=4096 attention_decode --dim "
          "context=544,heads=8,kv_heads=2,head_size=128",
          5}});
}

TEST_CASE("design space: with no L2, each step of a few cores waits for its busiest channel") {
    const std::string slow =
        "-c tpuv4 --set gmem.bandwidth=73B/cycle --set gmem.channels=4 --set crossbar.clusters=1 ";
    const std::string linear =
        "-c wormhole --set gmem.bandwidth=18B/cycle linear --option bias=yes,activation=gelu ";
    check_within(
        {{slow + "softmax --dim m=484,n=1381", 1},
         {slow + "attention_prefill --dim tokens=633,heads=8,kv_heads=8,head_size=64", 1},
         // Too long to follow to its end.
         {slow + "softmax --dim m=48400,n=1381", 3},
         {linear + "--dim m=275,n=384,k=603 --tile 288x96x32 --buffers 3 --order n --multicast 4",
          7},
         // Forty cores that share every fill, with one buffer, go as one.
         {linear + "--dim m=724,n=266,k=381 --tile 96x64x128 --buffers 1 --order m --multicast 8x5",
          5}});
}

TEST_CASE("design space: who waits for whom is priced") {
    check_within(
        {// An idle DRAM is seldom in a batch of writes.
         {"-c h200 --set gmem.model=banked --set gmem.latency=96cycles --set l2.size=1MiB --set "
          "cluster.bytes_in_flight=8474B --set crossbar.clusters=4 add --dim m=1091,n=4196",
          9},
         // All the cores ask one slice for the weights.
         {"-c h200 --set l2.size=4MiB --set l2.bandwidth=2650B/cycle --set l2.slices=32 --set "
          "cluster.bytes_in_flight=8474B --set crossbar.clusters=512 --set gmem.channels=24 "
          "rmsnorm --dim m=4935,n=1638",
          11},
         // In a long loop, cores come to take turns at the DRAM.
         {"-c tpuv4 --set gmem.bandwidth=292B/cycle --set gmem.latency=1264cycles --set "
          "crossbar.clusters=4 softmax --dim m=1348,n=1547",
          16},
         // A team that has parted over its epilogues still asks for its fills together.
         {"-c tpuv4 --set gmem.bandwidth=73B/cycle --set crossbar.clusters=4 linear --dim "
          "m=3826,n=1340,k=3096 --option bias=yes,activation=gelu --tile 192x384x400 --buffers 1 "
          "--order m --multicast 4 --resident 20",
          3},
         // The core at the image's edge finds the filter there.
         {"-c h200 --set gmem.latency=3088cycles --set cluster.macs_per_cycle=1024 --set "
          "cluster.bytes_in_flight=8474B conv --dim h=64,w=64,c=128,filters=128,r=3,s=3 --tile "
          "128x32x32 --buffers 5 --order n --multicast 2x2",
          8}});
}

TEST_CASE("design space: each regime warns of a run that is far off") {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"unfair_network",
         "-c wormhole attention_decode --dim batch=8,context=288,heads=8,kv_heads=2,head_size=128"},
        {"backpressure",
         "-c wormhole --set gmem.model=banked --set gmem.latency=400cycles --set "
         "cluster.macs_per_cycle=8192 gemm --dim m=32,n=640,k=1856 --tile 32x32x768 --buffers 3 "
         "--order n --multicast 4"},
        {"staggered_start",
         "-c h200 --set gmem.model=banked --set gmem.bandwidth=328B/cycle --set "
         "gmem.latency=772cycles --set l2.size=8MiB --set l2.bandwidth=10601B/cycle --set "
         "cluster.bytes_in_flight=67788B --set crossbar.clusters=256 silu --dim m=1120,n=3104"},
        {"core_overlap",
         "-c tpuv4 --set gmem.bandwidth=73B/cycle --set gmem.latency=1264cycles --set "
         "crossbar.clusters=4 rmsnorm --dim m=649,n=352"},
        {"hot_blocks",
         "-c wormhole --set gmem.bandwidth=72B/cycle --set gmem.latency=800cycles --set "
         "cluster.macs_per_cycle=1024 --set cluster.bytes_in_flight=16KiB --set "
         "noc.hop_cycles=3cycles --set noc.buffer_flits=16 --set cluster.passes=4 "
         "attention_prefill --dim tokens=161,heads=8,kv_heads=2,head_size=64"},
        {"short_ring",
         "-c wormhole --set gmem.latency=25cycles --set cluster.macs_per_cycle=8192 --set "
         "cluster.bytes_in_flight=16KiB --set noc.hop_cycles=18cycles --set noc.buffer_flits=64 "
         "attention_decode --dim batch=1,context=1127,heads=8,kv_heads=8,head_size=128"},
        {"partial_misses",
         "-c h200 --set gmem.bandwidth=1311B/cycle --set gmem.latency=1544cycles --set "
         "cluster.l1_size=114KiB --set cluster.bytes_in_flight=16947B --set crossbar.clusters=16 "
         "attention_prefill --dim tokens=352,heads=8,kv_heads=2,head_size=128"},
        {"near_capacity",
         "-c h200 --set gmem.bandwidth=328B/cycle --set l2.size=2MiB --set "
         "cluster.bytes_in_flight=16947B conv --dim h=23,w=23,c=672,filters=672,r=3,s=3 --tile "
         "64x48x96 --buffers 10 --order m --multicast 4"},
        {"dram_pauses",
         "-c tpuv4 --set gmem.model=banked --set gmem.latency=79cycles silu --dim m=704,n=672"}};
    for (const auto& each : cases) {
        INFO(each.second);
        const Json report = report_of("run --advice none " + each.second);
        CHECK(contains(regimes_of(report), each.first));
        CHECK(std::abs(report["divergence"]["percent"].real()) > 10);
    }
}

TEST_CASE("design space: a weak regime is named in the JSON and in the text") {
    const std::string weak =
        "analyze -c h200 --set l2.size=1MiB --set gmem.bandwidth=600GB/s " + kPinnedGemm;
    const Json report = report_of(weak);
    CHECK(contains(regimes_of(report), "l2_drift"));
    CHECK_FALSE(report["analytic"]["stages"].items().front()["warnings"].items().empty());
    std::vector<std::string> arguments;
    for (const std::string_view word : words(weak)) arguments.emplace_back(word);
    CHECK(contains(cli(arguments).out, "The prediction is in doubt (l2_drift)"));
    CHECK(report_of("analyze -c h200 " + kPinnedGemm)["analytic"]["warnings"].items().empty());
}

}  // namespace tpusim::test
