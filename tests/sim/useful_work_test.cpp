#include "isa/io/file.hpp"
#include "sim/report/notes.hpp"
#include "sim/report/table.hpp"
#include "tests/workloads/model_configs.hpp"

namespace tpusim::test {
namespace {

/// One 128x128 array, with memory that is never the limit.
constexpr const char* kLoneArray = R"(
extends: h200
crossbar: {clusters: 1, groups: 1, cluster_bandwidth: 1000000 B/cycle, group_bandwidth: 1000000 B/cycle}
noc: {hop_cycles: 2 cycles}
dispatch: {launch: 0, startup_reads: 0}
cluster: {macs_per_cycle: 16384, sustained_share: 1, subtile: 128, entry_depth: 128, l1_size: 16 MiB,
          array_latency: 1 cycles, reuse_cycles: 1 cycles, bytes_in_flight: 16 MiB,
          drain_bandwidth: 1000000 B/cycle, store_bandwidth: 1000000 B/cycle}
l2: {latency: 1 cycles, bandwidth: 1000000 B/cycle}
gmem: {latency: 1 cycles, bandwidth: 1000000 B/cycle, efficiency: 1}
)";

struct BothForms {
    std::string text;
    Json json;
};

BothForms both_forms(const std::string& command, const std::string& machine,
                     const std::string& what, const std::string& flags) {
    const Scratch scratch;
    std::vector<std::string> line =
        compile_words(machine, what, flags + " --json " + scratch.path("r.json"));
    line.front() = command;
    const Outcome outcome = cli(line);
    REQUIRE(outcome.status == 0);
    return {outcome.out, Json::parse(read_file(scratch.path("r.json")), "r.json")};
}

double working_share(const Json& causes) {
    double active = -causes["idle"].real();
    for (const Json& cycles : causes.items()) active += cycles.real();
    return causes["working"].real() / active;
}

}  // namespace

TEST_CASE("useful work: a GEMV's share of the peak leaves out its padding") {
    const Scratch scratch;
    const BothForms report =
        both_forms("run", scratch.write("array.yaml", kLoneArray), "gemm", "--dim m=1,n=256,k=768");
    CHECK(contains(report.text,
                   "0.77% of peak, 196,608 useful MACs; with padding 99%, 25,165,824 MACs"));
    for (const char* model : {"simulated", "analytic"}) {
        const Json& figures = report.json[model];
        CHECK(figures["utilisation"]["useful_array"].real() ==
              doctest::Approx(figures["utilisation"]["array"].real() / 128));
        CHECK(figures["stages"].at(0)["useful_macs"].integer() == 196'608);
        CHECK(figures["energy_per_useful_mac_pj"].real() ==
              doctest::Approx(figures["energy_pj"].real() / 196'608));
        CHECK(figures["energy_per_mac_pj"].real() ==
              doctest::Approx(figures["energy_pj"].real() / 25'165'824));
    }
}

TEST_CASE("useful work: what the L2 still holds at the end is no use of the DRAM") {
    const BothForms report = both_forms("run", "h200", "copy", "--dim m=4096,n=4096");
    CHECK(contains(report.text, "from the L2 after the end"));
    for (const char* model : {"simulated", "analytic"}) {
        const Json& figures = report.json[model];
        CHECK(figures["gmem_write_bytes"].integer() == 32 << 20);
        const double moved = (64 << 20) - figures["left_dirty_bytes"].real();
        CHECK(figures["utilisation"]["gmem"].real() ==
              doctest::Approx(moved / figures["time_ns"].real() / 4800));
        // The H200's gmem.efficiency.
        CHECK(figures["utilisation"]["gmem"].real() <= 0.82);
    }
}

TEST_CASE("useful work: an activation on the vector cores leaves the clusters' share as it is") {
    const std::string dims = "--dim m=2048,n=4096,k=4096";
    const BothForms plain = both_forms("run", "h200", "gemm", dims);
    const BothForms fused = both_forms("run", "h200", "linear", dims + " --option activation=relu");
    for (const char* model : {"simulated", "analytic"}) {
        const Json& kinds = fused.json[model]["by_kind"];
        CHECK(
            working_share(kinds["clusters"]) ==
            doctest::Approx(working_share(plain.json[model]["by_kind"]["clusters"])).epsilon(0.01));
        CHECK(working_share(kinds["clusters"]) > 0.9);
        CHECK(working_share(kinds["vector_cores"]) < 0.1);
    }
    CHECK(contains(fused.text, "vector cores, simulated"));
    CHECK(plain.text.find("vector cores, simulated") == std::string::npos);
}

TEST_CASE("useful work: a model's shares stay in range, and its parts add up") {
    const ConfigFile model = tiny_model("llama");
    for (const char* machine : {"h200", "tpuv4", "wormhole", "kohakutpu", "kohakutpu-4"}) {
        const Json report = both_forms("run", machine, model.path(), "--dim length=24").json;
        for (const char* part : {"simulated", "analytic"}) {
            INFO(machine, " ", part);
            const Json& figures = report[part];
            CHECK(figures["utilisation"]["useful_array"].real() <
                  figures["utilisation"]["array"].real());
            for (const Json& share : figures["utilisation"].items()) CHECK(share.real() < 1);
            double useful = 0;
            for (const Json& stage : figures["stages"].items()) {
                useful += stage["useful_macs"].real() * stage["repeats"].real();
                CHECK(stage["useful_macs"].integer() <= stage["macs"].integer());
            }
            CHECK(useful == doctest::Approx(figures["useful_macs"].real()));
            for (const char* kind : {"clusters", "vector_cores"}) {
                double cycles = 0;
                for (const Json& cause : figures["by_kind"][kind].items()) {
                    CHECK(cause.integer() >= 0);
                    cycles += cause.real();
                }
                CHECK(cycles ==
                      doctest::Approx(figures["cycles"].real() * figures[kind]["physical"].real())
                          .epsilon(0.01));
            }
        }
    }
}

TEST_CASE("terminal: the answer comes first, and stages and tensors have their names") {
    const std::string flags = "--dim length=1024 --option phase=decode";
    const BothForms report = both_forms("analyze", "h200", llama_3_8b(), flags);
    const std::vector<std::string_view> lines = split(report.text, '\n');
    CHECK(lines.front().ends_with(duration_text(report.json["analytic"]["time_ns"].real()) +
                                  ", limited by gmem"));
    CHECK(report.text.find("What would help") < report.text.find("operator"));
    CHECK(lines.at(lines.size() - 4) == "2 notes");
    CHECK(contains(report.text, "of tensor layers0-31."));
    for (const char* absent : {"0x", "...", "bracket"})
        CHECK(report.text.find(absent) == std::string::npos);

    const std::string full = both_forms("analyze", "h200", llama_3_8b(), flags + " --full").text;
    const std::string table = full.substr(0, full.find("cycles spent"));
    for (const Json& stage : report.json["analytic"]["stages"].items())
        CHECK(contains(table, "  " + stage["name"].text() + " "));
    CHECK(contains(full, "from=window(layer0.attention.qkv.w"));
    CHECK(contains(full, "from=window(layers1-31.attention.qkv.w"));
}

TEST_CASE("terminal: a split model keeps its whole name") {
    const BothForms report =
        both_forms("analyze", "h200", llama_3_8b(),
                   "--set chips.count=4 --dim length=16,batch=2,output=2,tp=2,pp=2 --advice none");
    CHECK(report.json["program"].text().size() > 60);
    CHECK(report.text.starts_with(report.json["program"].text() + " on h200"));
}

TEST_CASE("terminal: many layers share lines by their names") {
    const ConfigFile model = tiny_model("llama", R"("num_hidden_layers": 12)");
    const std::string text = both_forms("analyze", "h200", model.path(),
                                        "--dim length=8 --option layers=all --advice none")
                                 .text;
    CHECK(contains(text, "layer*.mlp (12)"));
    CHECK(text.find("layer3") == std::string::npos);
}

TEST_CASE(
    "terminal: on many chips, communication has one share, and counts are said to be one chip's") {
    const ConfigFile model = tiny_model("llama");
    const BothForms report =
        both_forms("run", "h200", model.path(), "--dim length=8 --set chips.count=2");
    double exchanging = 0;
    for (const Json& stage : report.json["simulated"]["stages"].items()) {
        if (stage["chip_messages"].integer() > 0)
            exchanging += stage["cycles"].real() * stage["repeats"].real();
    }
    const std::size_t line = report.text.find("  communication ");
    REQUIRE(line != std::string::npos);
    CHECK(contains(
        report.text.substr(line, report.text.find('\n', line) - line),
        share_text(exchanging, report.json["simulated"]["cycles"].real()) + " of the time"));
    CHECK(report.text.find("barrier  communication") == std::string::npos);
    CHECK(contains(report.text, "2 chips on a switch; 1 simulated"));
    CHECK(contains(report.text, "One chip\n  units"));

    const BothForms alone =
        both_forms("run", "h200", "all_reduce", "--dim bytes=33554432 --set chips.count=8");
    const Json& stage = alone.json["simulated"]["stages"].at(0);
    CHECK(contains(alone.text, "the busiest is held for " +
                                   share_text(stage["busy_cycles"]["chip link out"].real(),
                                              stage["cycles"].real())));
    CHECK(alone.text.find("0/132") == std::string::npos);
}

TEST_CASE("terminal: notes are counted, and the commonest are shown") {
    std::vector<std::string> notes = {"a is one",  "b is two", "c is three", "d is four",
                                      "e is five", "f is six", "g is seven"};
    for (int i = 0; i < 24; ++i) notes.push_back(fmt::format("n{} is padded", i));
    const std::string text = notes_text(notes, false);
    CHECK(text.starts_with("31 notes\n  n0 is padded (and 23 more like it)\n"));
    CHECK(text.ends_with("and 3 others (--full)\n"));
    CHECK(split(notes_text(notes, true), '\n').size() == 33);
}

TEST_CASE("terminal: KohakuTPU's bracket is shown only where it speaks of the array") {
    const std::string dims = "--dim m=64,n=64,k=64";
    CHECK(contains(both_forms("analyze", "kohakutpu", "gemm", dims).text, "bracket"));
    CHECK(both_forms("analyze", "kohakutpu", "gemm", dims + " --set cluster.macs_per_cycle=128")
              .text.find("bracket") == std::string::npos);
}

TEST_CASE("programs: one that was compiled for another subtile is refused") {
    const Scratch scratch;
    const std::string program = scratch.path("p.bin");
    const std::vector<std::string> other = {"analyze", "-c",
                                            "h200",    program,
                                            "--set",   "cluster.subtile=32",
                                            "--set",   "cluster.entry_depth=32"};
    compile_summary("h200", "gemm", "--dim m=64,n=64,k=64 -o " + program);
    CHECK(contains(cli_error(other), "compiled for a cluster.subtile of 16"));
    CHECK(contains(cli({"disasm", program}).out, "compiled_for subtile=16"));
    CHECK(contains(cli_error({"analyze", "-c", "tpuv4",
                              source_path("tests/data/formats/compiled_for.v1.bin")}),
                   "cluster.subtile of 32"));
}

}  // namespace tpusim::test
