#include <fmt/format.h>

#include <array>

#include "isa/base/random.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

using ReplaySettings = std::vector<std::string>;

constexpr std::string_view kReplayHeader =
    "x,y,engine,op,gap,noc,peer_x,peer_y,peer_w,peer_h,bytes\n";

/// A 5x4 mesh with cores in four columns and one DRAM at (4,0). A hop takes 10 cycles, the way into
/// or out of a tile 5, and an issue 20.
std::vector<std::string> replay_words(const std::string& path, const ReplaySettings& settings) {
    std::vector<std::string> words = {"noc", "--config", "h200", "--replay", path};
    ReplaySettings all = {"noc.topology=mesh",
                          "noc.size=5x4",
                          "noc.core_tiles=(0-3,0-3)",
                          "noc.memory_tiles=(4,0)",
                          "noc.flit=32B",
                          "noc.header_flits=1",
                          "noc.hop_cycles=10cycles",
                          "mover.issue_cycles=20cycles",
                          "gmem.channels=1",
                          "gmem.latency=100cycles",
                          "gmem.bandwidth=16B/cycle",
                          "gmem.efficiency=1"};
    all.insert(all.end(), settings.begin(), settings.end());
    for (const std::string& setting : all) words.insert(words.end(), {"--set", setting});
    return words;
}

Json replay_file(std::string_view text, const ReplaySettings& settings = {}) {
    const Scratch scratch;
    return cli_json(replay_words(scratch.write("list.csv", text), settings));
}

Count replay_cycles(const std::string& lines, const ReplaySettings& settings = {}) {
    return replay_file(std::string(kReplayHeader) + lines, settings)["cycles"].integer();
}

std::string replay_refusal(const std::string& lines) {
    const Scratch scratch;
    return cli_error(
        replay_words(scratch.write("list.csv", std::string(kReplayHeader) + lines), {}));
}

std::string repeated_line(std::string_view line, int times) {
    std::string lines;
    while (times-- > 0) lines += line;
    return lines;
}

/// What one more of `line` adds to a long run of them.
Count replay_period(std::string_view line, const ReplaySettings& settings = {}) {
    return (replay_cycles(repeated_line(line, 20), settings) -
            replay_cycles(repeated_line(line, 10), settings)) /
           10;
}

/// From (0,0) to (2,1) and back.
constexpr Count kReplayRoundTrip = 2 * (3 * 10 + 2 * 5);

}  // namespace

TEST_CASE("replay: a lone transfer takes its issue, a round trip and its length") {
    CHECK(replay_cycles("0,0,0,read,,0,2,1,,,256\n") == 20 + kReplayRoundTrip + 8);
    CHECK(replay_cycles("0,0,0,write,,0,2,1,,,257\n") == 20 + kReplayRoundTrip + 9);
    CHECK(replay_cycles("0,0,0,read,7,0,2,1,,,256\n", {"mover.latency=30cycles"}) ==
          7 + kReplayRoundTrip + 8 + 30);
}

TEST_CASE("replay: a gap counts from the last issue, or from the end of a wait") {
    const std::string read = "0,0,0,read,5,0,2,1,,,32\n";
    CHECK(replay_cycles(read + read) == 2 * 5 + kReplayRoundTrip + 1);
    CHECK(replay_cycles(read + "0,0,0,wait,0\n" + read) == 2 * (5 + kReplayRoundTrip + 1));
    CHECK(replay_cycles(read + "0,0,0,wait,1000\n") == 5 + 1000);
}

TEST_CASE("replay: a stream goes at the pace of its issuing, its link or its L1") {
    CHECK(replay_period("0,0,0,write,,0,2,1,,,64\n") == 20);
    CHECK(replay_period("0,0,0,read,,0,2,1,,,64\n", {"mover.read_issue_cycles=35cycles"}) == 35);
    CHECK(replay_period("0,0,0,write,,0,2,1,,,64\n0,0,0,write,,0,2,2,,,64\n",
                        {"mover.new_peer_cycles=7cycles"}) == 2 * 27);
    CHECK(replay_period("0,0,0,write,,0,2,1,,,16384\n") == 2 * 257);
    CHECK(replay_period("0,0,0,read,,0,2,1,,,4096\n", {"mover.read_bandwidth=8B/cycle"}) == 512);
}

TEST_CASE("replay: each engine has its own list, and planes do not share links") {
    const ReplaySettings two_planes = {"noc.planes=x y / y x"};
    const std::string first = "0,0,0,write,0,0,2,1,,,8192\n";
    CHECK(replay_cycles(first + "0,0,1,write,0,1,2,1,,,8192\n", two_planes) ==
          kReplayRoundTrip + 256);
    CHECK(replay_cycles(first + "0,0,1,write,0,0,2,1,,,8192\n", two_planes) ==
          kReplayRoundTrip + 256 + 257);

    const Json report = replay_file(std::string(kReplayHeader) + "3,2,1,wait,40\n" + first);
    REQUIRE(report["engines"].items().size() == 2);
    const Json& idle = report["engines"].at(1);
    CHECK(idle["x"].integer() == 3);
    CHECK(idle["y"].integer() == 2);
    CHECK(idle["engine"].integer() == 1);
    CHECK(idle["cycles"].integer() == 40);
    CHECK(report["bytes"].integer() == 8192);
    CHECK(report["links"].at(0)["flits"].integer() == 257);
}

TEST_CASE("replay: DRAM has the machine's latency, bandwidth and model") {
    const std::string read = "0,0,0,read,,0,4,0,,,2048\n";
    CHECK(replay_cycles(read, {"gmem.latency=300cycles"}) - replay_cycles(read) == 200);
    CHECK(replay_period(read) == 2048 / 16);
    CHECK(replay_period("0,0,0,write,,0,4,0,,,2048\n") == 2048 / 16);
    for (const char* op : {"read", "write"}) {
        const std::string lines = repeated_line(fmt::format("0,0,0,{},,0,4,0,,,8192\n", op), 50);
        const Count banked = replay_cycles(lines, {"gmem.model=banked"});
        CHECK(banked != replay_cycles(lines));
        CHECK(banked > 45 * 8192 / 16);
    }
}

TEST_CASE("replay: a multicast reserves its path, and a linked one keeps it") {
    const ReplaySettings reserved = {"mover.reservation_cycles=20cycles"};
    const std::string plain = "0,0,0,multicast,,0,1,0,2,2,256\n";
    const std::string linked = "0,0,0,multicast_linked,,0,1,0,2,2,256\n";
    CHECK(replay_cycles(plain) == 20 + kReplayRoundTrip + 8);
    CHECK(replay_cycles(plain, reserved) == replay_cycles(plain) + 3 * 20);
    CHECK(replay_period(plain, reserved) == 3 * 20 + 9);
    CHECK(replay_period(linked, reserved) == 20);

    // The first of these trees shares links with `plain`, and the second does not.
    CHECK(replay_cycles(plain + "1,0,0,multicast,,0,2,0,1,2,256\n", reserved) >
          replay_cycles(plain, reserved));
    CHECK(replay_cycles(plain + "1,2,0,multicast,,0,2,2,1,2,256\n", reserved) ==
          replay_cycles(plain, reserved));
}

TEST_CASE("replay: every core in a rectangle acknowledges a multicast") {
    // The rectangle's last column holds no cores.
    CHECK(replay_period("0,0,0,multicast_linked,0,0,1,0,4,4,32\n") == 12);
}

TEST_CASE("replay: random lists finish on random networks, the same each time") {
    const std::array ops = {"read", "write", "multicast", "multicast_linked", "wait"};
    for (std::uint64_t seed = 1; seed <= 12; ++seed) {
        CAPTURE(seed);
        Random random(seed);
        const bool torus = random.chance(0.6);
        const ReplaySettings settings = {
            torus ? "noc.topology=torus" : "noc.topology=mesh",
            torus ? "noc.planes=+x +y / y x" : "noc.planes=x y / y x",
            random.chance(0.5) ? "gmem.model=banked" : "gmem.model=ideal",
            fmt::format("noc.interleave={}", random.chance(0.5)),
            fmt::format("noc.buffer_flits={}", random.between(2, 20)),
            fmt::format("noc.response_channels={}", random.between(2, 5)),
            fmt::format("mover.read_bandwidth={}B/cycle", random.between(5, 40)),
            fmt::format("mover.reservation_cycles={}cycles", 10 * random.between(0, 1)),
            fmt::format("mover.response_queue={}", random.between(1, 3))};
        std::string lines;
        for (int line = 0; line < 300; ++line) {
            const std::string_view op = ops[random.between(0, 4)];
            const bool spreads = op.starts_with("multicast");
            lines += fmt::format(
                "{},{},{},{},0,{},{},{},{},{}\n", random.between(0, 3), random.between(0, 3),
                random.between(0, 1), op, random.between(0, 1), random.between(0, spreads ? 2 : 4),
                spreads ? random.between(0, 1) : 0, spreads ? "3,3" : ",", random.between(1, 3000));
        }
        CHECK(replay_cycles(lines, settings) == replay_cycles(lines, settings));
    }
}

TEST_CASE("replay: a file as a spreadsheet saves it reads like a clean one") {
    const Json report = replay_file(
        "\xef\xbb\xbfOp;X;Y;Peer X;Peer Y;Bytes;gaps\r\n\r\n Read ;0;0;2;1;256;9\r\n;;;\r\n");
    CHECK(report["cycles"].integer() == 20 + kReplayRoundTrip + 8);
    CHECK(contains(report["warnings"].at(0).text(), "'gaps' is not read; did you mean gap?"));
}

TEST_CASE("replay: a tile with a core and DRAM is the core, unless the list says") {
    const ReplaySettings shared = {"noc.memory_tiles=(2,1)"};
    const std::string list = "x,y,op,peer_x,peer_y,bytes,memory\n0,0,read,2,1,64,";
    const Json unsaid = replay_file(list, shared);
    CHECK(contains(unsaid["warnings"].at(0).text(), "both a core and DRAM"));
    CHECK(unsaid["cycles"].integer() == replay_file(list + "L1", shared)["cycles"].integer());
    CHECK(replay_file(list + "dram", shared)["cycles"].integer() >=
          unsaid["cycles"].integer() + 100);
}

TEST_CASE("replay: a bad line is refused by its number") {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"0,0,0,reed,,0,2,1,,,64", "op is 'reed'; did you mean read?"},
        {"4,0,0,read,,0,2,1,,,64", "(4,0) holds no core"},
        {"0,4,0,read,,0,2,1,,,64", "y is 4, which is out of range; use 0 to 3"},
        {"0,0,0,read,,1,2,1,,,64", "noc is 1"},
        {"0,0,0,read,-1,0,2,1,,,64", "gap is -1"},
        {"0,0,0,read,,0,4,1,,,64", "the peer (4,1) holds neither"},
        {"0,0,0,read,,0,2,1,,,", "bytes is empty"},
        {"0,0,0,read,,0,2,1,,,4KiB", "bytes is '4KiB'"},
        {"0,0,0,read,,0,2,1,,,1,024", "12 cells are under 11 headings"},
        {"0,0,0,write,,0,2,1,2,,64", "a read or a write has one peer"},
        {"0,0,0,multicast,,0,2,1,4,1,64", "peer_w is 4"},
        {"0,0,0,multicast,,0,4,0,1,4,64", "no core is in the routers"}};
    for (const auto& [line, why] : cases) {
        const std::string message = replay_refusal("0,0,0,wait\n" + line + "\n");
        const std::string wanted = "list.csv:3: " + why;
        CHECK(contains(message, wanted));
    }
    CHECK(contains(replay_refusal(""), "no line follows the header"));
}

TEST_CASE("replay: the command prints a report, and refuses what it would not use") {
    const Scratch scratch;
    const std::string path =
        scratch.write("list.csv", "x,y,op,peer_x,peer_y,bytes\n1,1,read,0,11,64\n");
    const Outcome run = cli({"noc", "--config", "noc/wormhole", "--replay", path});
    CHECK(contains(run.out, "(1,1) engine 0"));
    CHECK(contains(run.out, "noc 0 (0,11) inject"));
    CHECK(contains(cli_error({"noc", "--config", "h200", "--replay", path}), "has a crossbar"));
    CHECK(contains(cli_error({"noc", "--config", "kohakutpu", "--replay", path}), "single flits"));
    CHECK(contains(cli_error({"noc", "--replay", path}), "--config is missing"));
    CHECK(contains(cli_error({"noc", "--config", "h200"}), "go with --replay"));
    CHECK(
        contains(cli_error({"noc", "--replay", path, "--rate", "0.1"}), "--rate is for synthetic"));
}

// Tenstorrent's measurements, from source [4] of docs/replay.md.
TEST_CASE("replay: Wormhole is within 10% of its silicon") {
    const Scratch scratch;
    const auto ratio = [&](std::string_view line, int times, double measured) {
        const std::string path =
            scratch.write("list.csv", std::string(kReplayHeader) + repeated_line(line, times));
        return cli_json({"noc", "--config", "noc/wormhole", "--replay", path})["cycles"].real() /
               measured;
    };
    const doctest::Approx near_one = doctest::Approx(1).epsilon(0.1).scale(0);
    CHECK(ratio("1,1,0,write,,0,2,2,,,64\n", 1, 299) == near_one);
    CHECK(ratio("1,1,0,read,,0,0,11,,,64\n", 1, 396) == near_one);
    CHECK(ratio("1,1,0,multicast,,0,1,1,9,9,8192\n", 16, 9144) == near_one);
}

}  // namespace tpusim::test
