#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "sim/trace/bins.hpp"
#include "sim/trace/flit_trace.hpp"
#include "sim/trace/spool.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/trace_file.hpp"

namespace tpusim::test {
namespace {

using Words = std::vector<std::string>;

/// Runs on both machines. Its first stage repeats.
constexpr const char* kTwoStages = R"(
grid first (i=3) repeats=4 {
  for k < 3 {
    fill side=a from=(i*3 + k)*0x1000 entries=8 to=8*(k%2) FORMAT
    fill side=b from=0x100000 + k*0x1000 entries=8 to=8*(k%2) FORMAT
    gemm gm=4 gn=4 nk=2 a=8*(k%2) b=8*(k%2) accumulate=k FORMAT
  }
  drain subtiles=16 to=0x200000 + i*0x10000
}
grid second (i=2) { fill side=a from=0x300000 + i*0x1000 entries=4 FORMAT }
)";

Count cycles_in(const std::vector<TraceSlice>& slices) {
    Count total = 0;
    for (const TraceSlice& slice : slices) total += slice.to - slice.from;
    return total;
}

/// The area under the counters whose names hold `part`.
double bytes_in(const TraceFile& trace, std::string_view part) {
    double area = 0;
    for (const auto& [name, samples] : trace.counters) {
        if (name.find(part) == std::string::npos) continue;
        CHECK(samples.back().second == 0);
        for (std::size_t i = 1; i < samples.size(); ++i) {
            area += samples[i - 1].second *
                    static_cast<double>(samples[i].first - samples[i - 1].first);
        }
    }
    return area;
}

/// Each signal's value, summed over the cycles in which it is defined, by "scope.name".
std::map<std::string, Count> vcd_integrals(const std::string& path) {
    struct Signal {
        std::string name;
        Count value = 0;
        Count since = 0;
    };
    const std::string text = read_file(path);
    std::map<std::string_view, Signal> signals;
    std::map<std::string, Count> integrals;
    std::string scope;
    Count now = -1;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> parts = words(line);
        if (line.starts_with("$scope")) scope = parts[2];
        if (line.starts_with("$var")) signals[parts[3]].name = scope + "." + std::string(parts[4]);
        if (line.empty() || line[0] == '$') continue;
        if (line[0] == '#') {
            const Count at = parse_integer(line.substr(1)).value_or(-1);
            REQUIRE(at > std::exchange(now, at));
            continue;
        }
        Signal& signal = signals.at(line[0] == 'b' ? parts[1] : line.substr(1));
        integrals[signal.name] += signal.value * (now - std::exchange(signal.since, now));
        const std::string bits(line[0] == 'b' ? parts[0].substr(1) : line.substr(0, 1));
        signal.value = bits == "x" ? 0 : std::stoll(bits, nullptr, 2);
    }
    return integrals;
}

struct TracedRun {
    Scratch scratch;
    std::string trace = scratch.path("trace.json");
    std::string vcd = scratch.path("trace.vcd");
    Words command;

    explicit TracedRun(const std::string& machine, std::string text = kTwoStages) {
        for (std::size_t at = 0; (at = text.find("FORMAT")) != std::string::npos;) {
            text.replace(at, 6, machine == "h200" ? "format=bf16" : "");
        }
        command = {"--config", machine, scratch.write("p.s", text), "--trace", trace, "--vcd", vcd};
    }

    [[nodiscard]] Words with(const Words& flags) const {
        Words all = command;
        all.insert(all.end(), flags.begin(), flags.end());
        return all;
    }
};

}  // namespace

TEST_CASE("trace: states, engines and counters add up to the report, on both machines") {
    for (const char* machine : {"kohakutpu", "h200"}) {
        const TracedRun run(machine);
        const Json report = cli_json(run.command);
        const TraceFile trace(run.trace);
        trace.check_no_overlaps();
        Count start = 0;
        Count read = 0;
        for (const Json& stage : report["simulated"]["stages"].items()) {
            const Count end = start + stage["cycles"].integer();
            for (const std::string& cause : stage["by_cause"].keys()) {
                CHECK(cycles_in(trace.find("/state", cause, start, end)) ==
                      stage["by_cause"][cause].integer());
            }
            read += stage["gmem_read_bytes"].integer();
            start += stage["cycles"].integer() * stage["repeats"].integer();
        }
        CHECK(trace.find("/fill", "fill", 0, start).size() == 3 * 3 * 2 + 2);
        CHECK(trace.find("/sweep", "sweep", 0, start).size() == 3 * 3);
        CHECK(trace.find("/drain", "drain", 0, start).size() == 3);
        CHECK(trace.stages("simulated stages").at(1).name == "first, 3 more like it");
        CHECK(trace.stages("simulated stages").back().to == start);
        for (const char* track : {"stages", "share by cause", "share by operation"}) {
            CHECK(trace.stages(std::string("predicted ") + track).back().to ==
                  report["analytic"]["cycles"].integer());
        }
        CHECK(bytes_in(trace, "Memory/gmem read") == doctest::Approx(static_cast<double>(read)));
        CHECK(trace.marks.empty());
        CHECK(cli_json({"--config", machine, run.command[2]}).compact() == report.compact());
    }
}

TEST_CASE("trace: an exchange shows its links, its messages and its gmem traffic") {
    const TracedRun run("tpuv4", R"(exchange both (rank=4) {
        send peer=1 from=0 to=0x100000 size=65536; send peer=3 from=0 to=0x200000 size=32768
        wait count=2 })");
    const Json report =
        cli_json(run.with({"--set", "chips.count=4", "--set", "chips.topology=ring"}))["simulated"];
    const TraceFile trace(run.trace);
    trace.check_no_overlaps();
    CHECK(bytes_in(trace, "Between chips/chip link x+") == doctest::Approx(65536));
    CHECK(bytes_in(trace, "Between chips/") == doctest::Approx(report["chip_link_bytes"].real()));
    CHECK(bytes_in(trace, "gmem read") == doctest::Approx(report["gmem_read_bytes"].real()));
    CHECK(bytes_in(trace, "gmem write") == doctest::Approx(report["gmem_write_bytes"].real()));
    const auto integrals = vcd_integrals(run.vcd);
    for (const auto& [link, signal] : {std::pair("chip link x+", "links.chip_link_x_plus"),
                                       {"chip link x-", "links.chip_link_x_minus"}}) {
        const auto& messages = trace.tracks.at(fmt::format("Between chips/{} messages", link));
        CHECK(messages.front().text.starts_with("send"));
        CHECK(cycles_in(messages) == integrals.at(signal));
        CHECK(static_cast<double>(cycles_in(messages)) ==
              doctest::Approx(report["stages"].at(0)["busy_cycles"][link].real()).epsilon(0.01));
    }
}

TEST_CASE("trace: linked meshes have their own units and memories, and links between them") {
    const Scratch scratch;
    const std::string path = scratch.path("trace.json");
    const std::string flits = scratch.path("flits.csv");
    Words command = {
        "--config", "kohakutpu-4", "gemm",    "--dim", "m=32,n=32,k=256", "--shard", "k",
        "--advice", "none",        "--trace", path,    "--flit-trace",    flits};
    const Json report = cli_json(command)["simulated"];
    const TraceFile trace(path);
    trace.check_no_overlaps();
    CHECK(bytes_in(trace, "mesh 3 gmem read") ==
          doctest::Approx(report["gmem_read_bytes"].real() / 4));

    const std::string csv = read_file(flits);
    std::pair<Count, Count> latest;
    bool in_order = true;
    Count timed_beats = 0;
    for (const std::string_view row : split(csv, '\n')) {
        const std::vector<std::string_view> cells = split(row, ',');
        if (cells.size() != 12 || cells[0] == "round") continue;
        const std::pair at(parse_integer(cells[0]).value_or(-1),
                           parse_integer(cells[1]).value_or(-1));
        in_order = in_order && std::exchange(latest, at) <= at;
        const bool timed = at.second < report["stages"].at(at.first)["cycles"].integer();
        timed_beats += timed && cells[3].starts_with("link_") ? 1 : 0;
    }
    CHECK(in_order);
    CHECK(timed_beats > 100);
    CHECK(bytes_in(trace, "Between meshes/interlink") ==
          doctest::Approx(32 * static_cast<double>(timed_beats)));

    // The third mesh along the chain is mesh 3, and a mesh has six clusters.
    command.insert(command.end(), {"--trace-units", "c12"});
    cli_json(command);
    CHECK(TraceFile(path).tracks.at("mesh 3 cluster (1,0)/state") ==
          trace.tracks.at("mesh 3 cluster (1,0)/state"));
}

TEST_CASE("trace: the VCD has every state and every flit") {
    const TracedRun run("kohakutpu");
    const std::string flits = run.scratch.path("flits.csv");
    const Json stages = cli_json(run.with({"--flit-trace", flits}))["simulated"]["stages"];
    const auto total = [&](const std::string& part) {
        Count sum = 0;
        for (const auto& [name, value] : vcd_integrals(run.vcd)) {
            if (name.find(part) != std::string::npos) sum += value;
        }
        return sum;
    };
    for (const std::string& cause : stages.at(0)["by_cause"].keys()) {
        CHECK(total("." + cause) == stages.at(0)["by_cause"][cause].integer() +
                                        stages.at(1)["by_cause"][cause].integer());
    }
    const std::string csv = read_file(flits);
    Count timed_flits = 0;
    for (const std::string_view row : split(csv, '\n')) {
        const std::vector<std::string_view> cells = split(row, ',');
        if (cells.size() < 4 || cells[3].empty() || cells[3] == "from") continue;
        const Count length = stages.at(cells[0] == "0" ? 0 : 1)["cycles"].integer();
        timed_flits += parse_integer(cells[1]) < length ? 1 : 0;
    }
    CHECK(timed_flits > 1000);
    CHECK(total("_to_") == timed_flits);
    CHECK(total(".stage") ==
          stages.at(0)["cycles"].integer() + 2 * stages.at(1)["cycles"].integer());
    CHECK(total(".sweep") == cycles_in(TraceFile(run.trace).find("/sweep", "sweep", 0, 1 << 30)));
}

TEST_CASE("trace: what a round does as it settles stays out of the next stage") {
    const TracedRun run("kohakutpu", R"(
        round early { kick (2,1) { fill entries=200 }; kick (1,1) { gemm gm=16 gn=16 nk=8 }
                      await (1,1) 1 }
        round late { kick (1,2) { fill entries=200 }; await (1,2) 1 })");
    const Json report = cli_json(run.command)["simulated"];
    const Count first = report["stages"].at(0)["cycles"].integer();
    const TraceFile trace(run.trace);
    trace.check_no_overlaps();
    CHECK(trace.tracks.at("cluster (1,1)/sweep").back().to == first);
    CHECK(trace.tracks.at("cluster (2,1)/fill").back().to == first);
    CHECK(trace.counters.at("cluster (2,1)/R2.1 to E2.1").back().first <= first);
    CHECK(vcd_integrals(run.vcd).at("cluster_1_1.sweep") < first);
}

TEST_CASE("trace: a window and a set of units") {
    const TracedRun run("kohakutpu");
    cli_json(run.with({"--trace-cycles", "100..300", "--trace-units", "C0..1, 2.0"}));
    const TraceFile trace(run.trace);
    std::set<std::string> units;
    for (const auto& [track, slices] : trace.tracks) {
        CHECK((slices.front().from >= 100 && slices.back().to <= 300));
        if (!track.ends_with("/state")) continue;
        units.insert(track);
        CHECK(cycles_in(slices) == 200);
    }
    CHECK(units == std::set<std::string>{"cluster (1,0)/state", "cluster (1,1)/state",
                                         "vector core (2,0)/state"});
    const auto integrals = vcd_integrals(run.vcd);
    CHECK(integrals.at("vector_core_2_0.idle") == 200);
    CHECK(!integrals.contains("cluster_2_1.idle"));
    CHECK(contains(cli(run.with({"--trace-cycles", "99999999.."})).err, "past the run's end"));
}

TEST_CASE("trace: a fault and a stop still leave the files") {
    const TracedRun stuck("kohakutpu", "grid g { fill entries=4; drain subtiles=4 fused }");
    const std::string flits = stuck.scratch.path("flits.csv");
    cli_error(stuck.with({"--flit-trace", flits}), 3);
    const TraceFile trace(stuck.trace);
    CHECK(contains(trace.marks.at("cut short"), "deadlock at cycle"));
    CHECK(trace.find("/fill", "fill", 0, 1000).size() == 1);
    CHECK(vcd_integrals(stuck.vcd).at("tpusim.stage") > 0);
    CHECK(contains(read_file(flits), "rd_resp"));

    const TracedRun stopped("kohakutpu");
    cli_json(stopped.with({"--max-cycles", "250"}), 1);
    const TraceFile partial(stopped.trace);
    CHECK(contains(partial.marks.at("cut short"), "stopped"));
    CHECK(partial.stages("simulated stages").back().to == 250);
}

TEST_CASE("trace: bad flags are refused, and leave no file") {
    const TracedRun run("h200");
    const auto refusal = [&](const Words& flags) { return cli_error(run.with(flags)); };
    for (const char* window : {"5", "9..9", "9..3", "-1..4", "a..b", ""}) {
        CHECK(contains(refusal({std::string("--trace-cycles=") + window}), "--trace-cycles"));
    }
    CHECK(contains(refusal({"--trace-units", "c132"}), "which are c0..131"));
    CHECK(contains(refusal({"--trace-units", "1.1"}), "names no unit"));
    CHECK(contains(refusal({"--trace-units", "c0,,c1"}), "names no unit"));
    CHECK(contains(refusal({"--html", run.trace}), "where --html writes"));
    CHECK(contains(refusal({"--html", run.command[2]}), "an input"));
    CHECK(contains(refusal({"--flit-trace", run.scratch.path("f")}), "is for the single flits"));
    CHECK(contains(cli_error({"--config", "h200", run.command[2], "--trace-units", "c0"}),
                   "add one of them"));
    CHECK(contains(refusal({"--trace-budget", "100"}), "--trace-budget"));
    CHECK(contains(refusal({"--trace-budget", "1KiB"}), "128 KiB or more"));
    CHECK(contains(refusal({"--trace-format", "xml"}), "--trace-format"));
    CHECK(contains(cli_error({"--config", "h200", run.command[2], "--trace-budget", "1GB"}),
                   "needs --trace"));
    CHECK(!std::filesystem::exists(run.trace));
}

TEST_CASE("trace: the binary format holds what the JSON does") {
    TracedRun run("kohakutpu");
    cli_json(run.command);
    const TraceFile json(run.trace);
    const std::string binary_path = run.command[4] = run.scratch.path("trace.PFTRACE");
    cli_json(run.command);
    const TraceFile binary(binary_path);
    CHECK(2 * read_file(binary_path).size() < read_file(run.trace).size());
    CHECK(binary.tracks == json.tracks);
    CHECK(binary.tracks.at("cluster (1,1)/sweep").at(0).text.starts_with("gemm"));
    REQUIRE(binary.counters.size() == json.counters.size());
    for (const auto& [name, samples] : json.counters) {
        CHECK(std::ranges::equal(samples, binary.counters.at(name), [](auto a, auto b) {
            return a.first == b.first && a.second == doctest::Approx(b.second);
        }));
    }
    run.command[4] = "-";
    CHECK(cli(run.with({"--trace-format", "perfetto"})).out == read_file(binary_path));
}

TEST_CASE("trace: a budget leaves out whole units, and says which") {
    for (const char* format : {"json", "perfetto"}) {
        const TracedRun run("h200", R"(grid g (i=24) { for k < 40 {
            fill from=(i*40 + k)*0x1000 entries=8 FORMAT; gemm gm=4 gn=4 nk=2 FORMAT } })");
        const auto traced = [&](const Words& flags) {
            Words words = run.with(flags);
            words.insert(words.end(), {"--trace-format", format});
            return cli(words).err;
        };
        CHECK(traced({}).empty());
        const TraceFile whole(run.trace);
        REQUIRE(read_file(run.trace).size() > 256 << 10);

        const std::string said = traced({"--trace-budget", "256KiB"});
        CHECK(read_file(run.trace).size() <= 256 << 10);
        CHECK(read_file(run.trace).size() > 128 << 10);
        const TraceFile cut(run.trace);
        CHECK(said == "tpusim: " + cut.marks.at("left out") + "\n");
        const std::size_t from = said.find("it keeps ") + 9;
        traced({"--trace-units", said.substr(from, said.find(')', from) - from)});
        CHECK(cut.tracks == TraceFile(run.trace).tracks);
        CHECK(cut.tracks.at("cluster 0/state") == whole.tracks.at("cluster 0/state"));
        CHECK(!cut.tracks.contains("cluster 23/state"));
    }
}

TEST_CASE("trace: one unit that passes the budget ends early") {
    const TracedRun run("h200", R"(grid g { for k < 2000 {
        fill from=k*0x1000 entries=1 FORMAT; gemm gm=1 gn=1 nk=1 FORMAT } })");
    const Outcome outcome = cli(run.with({"--trace-budget", "256KiB"}));
    CHECK(outcome.status == 0);
    CHECK(read_file(run.trace).size() <= 256 << 10);
    const TraceFile trace(run.trace);
    const Count last = trace.tracks.at("cluster 0/state").back().to;
    const std::vector<std::string_view> said = words(outcome.err);
    const auto cycle = std::ranges::find(said, "cycle");
    REQUIRE(cycle != said.end());
    CHECK(parse_integer(cycle[1]).value_or(-1) <= last);
    CHECK(last < trace.stages("simulated stages").back().to);
}

TEST_CASE("trace: flits reach their file before their stage ends, in order of time") {
    const Scratch scratch;
    const std::string path = scratch.path("flits.csv");
    FlitTrace flits(path, Machine{});
    constexpr Count kRows = 140'000;
    for (Count i = 0; i < kRows; ++i) flits.host({.at = Cycles(i ^ 255), .kind = "kick"});
    flits.commit();
    const std::string csv = read_file(path);
    const std::vector<std::string_view> rows = split(csv, '\n');
    REQUIRE(rows.size() > 5000);
    CHECK(rows[1].starts_with("0,0,kick"));
    CHECK(rows[5000].starts_with("0,4999,kick"));
}

TEST_CASE("trace: a spool gives back, in order, more than it keeps in memory") {
    trace::Spool spool;
    for (int stage = 0; stage < 2; ++stage) {
        for (int i = 0; i < 3000; ++i) spool.add(i % 3, {Cycles(i), Cycles(i + 3), i + stage});
        int seen = 0;
        bool as_added = true;
        spool.drain(2900_cy, [&](int track, const trace::Span& span) {
            as_added = as_added && track == seen % 3 && span.instruction == seen + stage &&
                       span.to == Cycles(std::min(seen + 3, 2900));
            ++seen;
        });
        CHECK(as_added);
        CHECK(seen == 2900);
    }
}

TEST_CASE("trace: bins keep their sums as they widen") {
    trace::Bins bins(4);
    bins.add(0_cy, 3_cy, 6);
    CHECK(bins.between(1, 2) == 2);
    bins.add(12_cy, 16_cy, 8);
    CHECK(bins.width() == 4_cy);
    CHECK(bins.between(0, 4) == 6);
    CHECK(bins.between(4, 14) == 4);
    CHECK(bins.between(16, 99) == 0);
    bins.add(16_cy, 17_cy, 5);
    CHECK(bins.between(16, 17) == 5);
}

}  // namespace tpusim::test
