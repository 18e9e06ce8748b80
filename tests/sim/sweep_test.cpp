#include <algorithm>

#include "isa/io/csv.hpp"
#include "sim/sweep/plan/axis.hpp"
#include "tests/sim/sweep_support.hpp"

namespace tpusim::test {
namespace {

Words small_gemm_sweep(const Words& more) {
    Words words = {"sweep", "-c", "kohakutpu", "gemm", "--dim", "m=64,n=64,k=128"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

std::string axis_values(std::string_view key, std::string_view list) {
    return join(sweep::parse_axis(key, list).values, "|");
}

void check_same_figures(const Json& point, const Json& report, const std::string& model) {
    for (const char* figure : {"cycles", "time_ns", "energy_pj", "gmem_read_bytes", "by_cause"}) {
        CHECK(point[model][figure].compact() == report[model][figure].compact());
    }
}

}  // namespace

TEST_CASE("sweep: lists, ranges and units") {
    CHECK(axis_values("dim.m", "1..3,8, 0x10") == "1|2|3|8|16");
    CHECK(axis_values("gmem.latency", "8..25:8cycles") == "8 cycles|16 cycles|24 cycles");
    CHECK(axis_values("GMEM.Latency", "16,32 ns") == "16 ns|32 ns");
    CHECK(axis_values("l2.size", "512KiB..2MiB:x2") == "512 KiB|1024 KiB|2048 KiB");
    CHECK(axis_values("gmem.efficiency", "0.1..0.3:0.1") == "0.1|0.2|0.3");
    CHECK(axis_values("dim.m", "1..1000:x10") == "1|10|100|1000");
    CHECK(axis_values("program", "../a.bin,b..c") == "../a.bin|b..c");
    CHECK(axis_values("compile.tile", "32x32,64x64") == "32x32|64x64");

    const sweep::Axis sizes = sweep::parse_axis("l2.size", "1MiB,512KiB");
    CHECK(sizes.unit == "MiB");
    CHECK(sizes.numbers == std::vector<double>{1, 0.5});
    CHECK(sweep::parse_axis("gmem.latency", "10ns,10cycles").numbers.empty());
    CHECK(sweep::parse_axis("cost.launch", "auto,10cycles").numbers.empty());
}

TEST_CASE("sweep: a mistake is refused before any point runs") {
    const std::vector<std::pair<std::string, std::string>> mistakes = {
        {"gmem.latncy=1cycle", "gmem.latency"},
        {"m=1,2", "dim.m"},
        {"dim.q=1,2", "no point can run"},
        {"l2.ways=1,2", "with an L2 reads this key"},
        {"compile.tyle=8x8", "tile"},
        {"gmem.latency=8,16", "needs one of the units"},
        {"gmem.latency=8ns..16cycles", "use one unit"},
        {"dim.m=8..4", "smaller first"},
        {"dim.m=1..8:0", "over 0"},
        {"dim.m=1..8:x1", "factor over 1"},
        {"dim.m=1...8", "FROM..TO"},
        {"dim.m=1,,2", "missing"},
        {"dim.m=1,024", "1024"},
        {"dim.m=4,1..8", "twice"},
        {"dim.m", "NAME=VALUE"},
        {"dim.m=1..1e18", "1,000,000 values"}};
    const Scratch scratch;
    for (const auto& [axis, advice] : mistakes) {
        CHECK(contains(cli_error(small_gemm_sweep({"--vary", axis, "-o", scratch.path("out")})),
                       advice));
    }
    CHECK(!std::filesystem::exists(scratch.path("out")));
    CHECK(contains(cli_error(small_gemm_sweep({})), "nothing varies"));
    CHECK(contains(cli_error(small_gemm_sweep({"--vary=dim.m=1..1001", "--vary=dim.n=1..1000"})),
                   "1,000,000 points"));
    CHECK(contains(cli_error(sample_sweep({"--slurm"})), "-o FOLDER"));
    CHECK(contains(cli_error({"sweep", scratch.write("s.yaml", "config: h200\nvarry: {}\n")}),
                   "s.yaml:2"));
    CHECK(contains(cli_error({"sweep", scratch.write("s.yaml", "version: 2\nvary: {}\n")}),
                   "version 1"));
}

TEST_CASE("sweep: the best are simulated, failures are recorded, and figures are those of run") {
    const Json table = cli_json(sample_sweep());
    const std::vector<Json>& points = table["points"].items();
    REQUIRE(points.size() == 9);
    CHECK(table["axes"].at(0).compact() ==
          R"({"name":"gmem.latency","unit":"cycles","values":[8,16,32]})");
    std::vector<Count> simulated;
    std::vector<Count> screened;
    for (const Json& point : points) {
        if (point["values"]["gmem.reads_in_flight"].integer() == 0) {
            CHECK(point["status"].text() == "failed");
            CHECK(contains(point["error"].text(), "out of range"));
        } else {
            (point["status"].text() == "simulated" ? simulated : screened)
                .push_back(point["analytic"]["cycles"].integer());
        }
    }
    REQUIRE(simulated.size() == 2);
    CHECK(std::ranges::max(simulated) <= std::ranges::min(screened));

    const Scratch scratch;
    const auto on_machine = [](Words words) {
        words.insert(words.end(), {"-c", "kohakutpu", "--set=noc.hop_cycles=3cycles",
                                   "--set=gmem.latency=16cycles", "--set=gmem.reads_in_flight=4"});
        return cli_json(words);
    };
    on_machine({"compile", "gemm", "--dim", "m=64,n=64,k=128", "-o", scratch.path("p.bin")});
    const Json report = on_machine({"run", scratch.path("p.bin")});
    const Json point = cli_json(sample_sweep({"--simulate=all"}))["points"].at(5);
    check_same_figures(point, report, "analytic");
    check_same_figures(point, report, "simulated");
}

TEST_CASE("sweep: program files of each format") {
    const Scratch scratch;
    const std::string bundle = source_path("tests/data/rtl/programs/1c1v/fill-32.json");
    const std::string machine = source_path("tests/data/rtl/machines/1c1v.yaml");
    REQUIRE(cli({"asm", "-c", machine, bundle, "-o", scratch.path("p.bin")}).status == 0);
    scratch.write("p.s", cli({"disasm", scratch.path("p.bin")}).out);
    const Json report = cli_json({"run", "-c", machine, "--set=gmem.latency=9cycles", bundle});
    for (const std::string& program : {bundle, scratch.path("p.bin"), scratch.path("p.s")}) {
        const Json points = cli_json({"sweep", "-c", machine, program, "--simulate=all", "-j1",
                                      "--vary=gmem.latency=5,9cycles",
                                      "--vary=cluster.l1_bank_entries=256,8"})["points"];
        check_same_figures(points.at(2), report, "simulated");
        CHECK(points.at(3)["status"].text() == "failed");
        CHECK(contains(cli_error({"sweep", "-c", machine, program, "--vary=dim.m=1,2"}),
                       "compiled already"));
    }
}

TEST_CASE("sweep: workload files, machines and linked dims") {
    const Json layers =
        cli_json({"sweep", source_path("tests/data/workloads/three_layers.yaml"), "--dim=classes=8",
                  "--vary=config=kohakutpu,h200", "--vary=dim.tokens=32,512"})["points"];
    CHECK(layers.at(0)["analytic"]["clusters"].integer() == 6);
    CHECK(layers.at(2)["analytic"]["clusters"].integer() == 132);
    CHECK(layers.at(1)["analytic"]["macs"].integer() > layers.at(0)["analytic"]["macs"].integer());

    const Json squares = cli_json(small_gemm_sweep({"--vary=dim.m+dim.n=32,128"}))["points"];
    CHECK(squares.items().size() == 2);
    CHECK(squares.at(1)["analytic"]["macs"].integer() == 128 * 128 * 128);
}

TEST_CASE("sweep: --compile-once keeps the program of the unvaried machine") {
    Words words =
        small_gemm_sweep({"--vary=cluster.accumulator_subtiles=4096,4", "-j1", "--simulate=0"});
    CHECK(cli_json(words)["points"].at(1)["status"].text() == "predicted");
    words.emplace_back("--compile-once");
    const Json points = cli_json(words)["points"];
    CHECK(points.at(0)["status"].text() == "predicted");
    CHECK(points.at(1)["status"].text() == "failed");
}

TEST_CASE("sweep: --rank-by and --max-cycles") {
    const auto simulated_status = [](const std::string& flag) {
        const Json points =
            cli_json(small_gemm_sweep({"--vary=clock=100,900MHz", "--simulate=1", flag}))["points"];
        return points.at(0)["status"].text() + " " + points.at(1)["status"].text();
    };
    CHECK(simulated_status("--rank-by=time_ns") == "predicted simulated");
    CHECK(simulated_status("--rank-by=cycles") == "simulated predicted");
    CHECK(simulated_status("--max-cycles=10") == "predicted failed");
    CHECK(contains(cli_error(small_gemm_sweep({"--vary=compile.tile=4096x4096,8192x8192"})),
                   "every point failed"));
}

TEST_CASE("sweep: a file as people save it, with paths beside it and flags over it") {
    const Scratch scratch;
    scratch.write("slow.yaml", "extends: kohakutpu\nclock: 100 MHz\n");
    const std::string file =
        scratch.write("s.yaml",
                      "\xef\xbb\xbf"
                      "Config: slow.yaml\r\n\r\nprogram: gemm\r\ndims: {m: 32, n: 32, k: 32}\r\n"
                      "vary:\r\n  dim: {k: [32, 64]}\r\n  mesh.layout:\r\n"
                      "    - [xxx vec xxx, mag mat nul, xxx nul xxx]\r\n"
                      "    - [xxx vec xxx, mag mat mat, xxx nul xxx]\r\n");
    CHECK(cli_json({"sweep", file})["points"].items().size() == 4);
    const Json points = cli_json({"sweep", file, "--dim=k=128"})["points"];
    REQUIRE(points.items().size() == 2);
    const Json& figures = points.at(1)["analytic"];
    CHECK(figures["clusters"].integer() == 2);
    CHECK(figures["macs"].integer() == 32 * 32 * 128);
    CHECK(figures["time_ns"].real() == doctest::Approx(figures["cycles"].real() * 10));
}

TEST_CASE("sweep: users' text stays text in the CSV") {
    const Scratch scratch;
    const std::string file =
        scratch.write("s.yaml", R"(vary: {name: ['=1+1', '@a,"b"', '-x', c]})");
    REQUIRE(cli({"sweep", file, "-c", "kohakutpu", "--vary=program=gemm", "--dim=m=8,n=8,k=32",
                 "-o", scratch.path("out")})
                .status == 0);
    Csv table = Csv::load(scratch.path("out/results.csv"));
    const CsvRow header = table.take_header({"name", "analytic.macs"});
    Words names;
    for (const CsvRow& row : table.rows()) {
        names.emplace_back(row.cell(header.find("name").value_or(0)));
        CHECK(row.cell(header.find("analytic.clusters").value_or(0)) == "6");
    }
    CHECK(names == Words{"'=1+1", "'@a,\"b\"", "'-x", "c"});
    CHECK(contains(read_file(scratch.path("out/results.jsonl")), R"("name":"=1+1")"));
}

}  // namespace tpusim::test
