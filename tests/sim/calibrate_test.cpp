#include <fmt/format.h>

#include <algorithm>

#include "hw/standalone/simulate.hpp"
#include "isa/base/random.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/cli.hpp"
#include "workloads/probes/probes.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

/// Programs timed on a machine, with 2% of noise and every twelfth time far out.
std::string planted_table(const Scratch& scratch, const Machine& machine) {
    Random noise(5);
    std::string table = "program,time_ns\n";
    for (int row = 0; row < 48; ++row) {
        const Probe probe = random_probe(machine, row);
        const std::string file = fmt::format("{}.s", row);
        scratch.write(file, probe.text);
        // The sum of three uniform numbers has a deviation of a half.
        double factor = 1 + 0.04 * (noise.real() + noise.real() + noise.real() - 1.5);
        if (row % 12 == 5) factor *= row % 24 == 5 ? 3 : 0.5;
        const double cycles = simulate(probe.program, machine).figures.cycles.real();
        table += fmt::format("{},{}\n", file, machine.nanoseconds(cycles) * factor);
    }
    return scratch.write("times.csv", table);
}

const Json& constant_of(const Json& report, std::string_view key) {
    const std::vector<Json>& constants = report["constants"].items();
    const auto found = std::find_if(constants.begin(), constants.end(),
                                    [&](const Json& each) { return each["key"].text() == key; });
    REQUIRE(found != constants.end());
    return *found;
}

doctest::Approx within(double share, double value) {
    return doctest::Approx(value).epsilon(share).scale(0);
}

constexpr std::string_view kSmallGemms =
    "device,op,dtype,m,n,k,time_us\n"
    "h200,gemm,bf16,32,32,32,5.5\nh200,gemm,bf16,64,32,32,5.6\nh200,gemm,bf16,32,64,64,5.6\n"
    "h200,gemm,bf16,64,64,64,5.7\na100,gemm,bf16,32,32,32,50\n";

}  // namespace

TEST_CASE("calibrate recovers a planted latency and bandwidth through noise and outliers") {
    const Scratch scratch;
    const std::string base =
        scratch.write("base.yaml",
                      "extends: h200\ncrossbar.clusters: 16\ngmem.channels: 8\n"
                      "gmem.latency: 200 ns\ngmem.bandwidth: 800 GB/s\n");
    const Machine planted = load_machine(base, {"gmem.latency=420ns", "gmem.bandwidth=500GB/s"});
    const std::string output = scratch.path("fitted.yaml");
    const Json report =
        cli_json({"calibrate", "-c", base, "--measurements", planted_table(scratch, planted),
                  "--fit", "gmem.latency,gmem.bandwidth", "-o", output});
    const Machine fitted = load_machine(output);
    CHECK(fitted.gmem.latency.real() == within(0.05, planted.gmem.latency.real()));
    // Few of the probes are bound by bandwidth, so their noise counts several times over.
    CHECK(fitted.gmem.bandwidth == within(0.08, planted.gmem.bandwidth));
    CHECK(fitted.crossbar.clusters == 16);

    const Json& latency = constant_of(report, "gmem.latency");
    CHECK(latency["unit"].text() == "ns");
    CHECK(latency["uncertainty"].real() > 0);
    CHECK(latency["uncertainty"].real() < 42);
    CHECK(report["held_out"]["rows"].integer() == 14);
    CHECK(report["held_out"]["before"]["median_pct"].real() > 10);
    CHECK(report["held_out"]["after"]["median_pct"].real() < 3);
}

TEST_CASE("calibrate recovers a mesh's planted latency and staging rate") {
    const Scratch scratch;
    const Machine planted =
        load_machine("kohakutpu", {"gmem.latency=80cycles", "staging.word_cycles=10cycles"});
    const Json report =
        cli_json({"calibrate", "-c", "kohakutpu", "--measurements", planted_table(scratch, planted),
                  "--fit", "gmem.latency,staging.word_cycles", "--hold-out", "0"});
    CHECK(constant_of(report, "gmem.latency")["after"].real() == within(0.05, 80));
    CHECK(constant_of(report, "staging.word_cycles")["after"].real() == within(0.05, 10));
    CHECK(report["held_out"].is_null());
}

TEST_CASE("calibrate against the simulator mends wrong cost constants, the same way each time") {
    const Scratch scratch;
    const auto fit = [&](const std::string& file, const std::string& jobs) {
        return cli_json({"calibrate", "-c", "kohakutpu", "--set", "cost.read_latency=20cycles",
                         "--set", "cost.sweep_gap=60cycles", "--set", "gmem.latency=64cycles",
                         "--probes", "12", "--kernels", "0", "-j", jobs, "-o", scratch.path(file),
                         "--table", scratch.path("flat.csv")});
    };
    const Json report = fit("one.yaml", "1");
    fit("two.yaml", "2");
    CHECK(read_file(scratch.path("one.yaml")) == read_file(scratch.path("two.yaml")));
    const Machine fitted = load_machine(scratch.path("one.yaml"));
    CHECK(fitted.gmem.latency == 64_cy);
    CHECK(fitted.cost.read_latency.value_or(0) == within(0.03, 83));
    CHECK(fitted.cost.sweep_gap.value_or(0) == within(0.1, 22));
    const Json& errors = report["fitted_on"];
    CHECK(errors["before"]["mean_pct"].real() > 10);
    CHECK(errors["after"]["mean_pct"].real() < 3);
    CHECK(errors["flat_table"]["mean_pct"].real() > errors["after"]["mean_pct"].real());
    CHECK(contains(read_file(scratch.path("flat.csv")), "kind,fixed_cycles,cycles_per_element"));
}

TEST_CASE("the flat table recovers times that are flat") {
    const Scratch scratch;
    std::string table = "program,cycles\n";
    for (const int trips : {1, 3, 9}) {
        for (const int entries : {1, 10, 100}) {
            const std::string file = fmt::format("{}x{}.s", trips, entries);
            scratch.write(file, fmt::format("grid g {{ for t < {} {{ fill entries={} }} }}\n",
                                            trips, entries));
            table += fmt::format("{},{}\n", file, 100 + trips * (40 + 7 * entries));
        }
    }
    const Json flat = cli_json({"calibrate", "-c", "kohakutpu", "--measurements",
                                scratch.write("flat.csv", table)})["flat_table"];
    CHECK(flat.at(1)["kind"].text() == "fill");
    CHECK(flat.at(1)["fixed_cycles"].real() == within(0.01, 40));
    CHECK(flat.at(1)["cycles_per_element"].real() == within(0.01, 7));
    CHECK(flat.at(2)["fixed_cycles"].is_null());
}

TEST_CASE("calibrate leaves alone what the rows cannot determine, and keeps to bounds") {
    const Scratch scratch;
    const std::string table = scratch.write("small.csv", kSmallGemms);
    const auto fit = [&](const std::string& first, const std::string& second) {
        return cli_json({"calibrate", "-c", "h200", "--measurements", table, "--where",
                         "device!=A100", "--hold-out", "0", "--fit", first, "--fit", second, "-o",
                         scratch.path("out.yaml")});
    };
    const Machine stock = load_machine("h200");
    const Json unused = fit("dispatch.launch", "vector.latency");
    CHECK(unused["rows"].items().size() == 4);
    CHECK(constant_of(unused, "dispatch.launch")["after"].real() > 4);
    CHECK(constant_of(unused, "vector.latency")["finding"].text() == "no_effect");
    CHECK(load_machine(scratch.path("out.yaml")).vector.latency == stock.vector.latency);

    const Json alike = fit("dispatch.launch", "gmem.latency");
    CHECK(constant_of(alike, "gmem.latency")["confounded_with"].text() == "dispatch.launch");
    CHECK(load_machine(scratch.path("out.yaml")).gmem.latency == stock.gmem.latency);

    const Json bounded = fit("dispatch.launch=1us..3us", "vector.latency");
    CHECK(constant_of(bounded, "dispatch.launch")["after"].real() == within(0.001, 3));
    CHECK(constant_of(bounded, "dispatch.launch")["finding"].text() == "at_bound");
}

TEST_CASE("calibrate reads a table as a spreadsheet saves it") {
    const Scratch scratch;
    const auto rows = [&](std::string_view text) {
        return cli_json(
            {"calibrate", "-c", "h200", "--measurements", scratch.write("t.csv", text)})["rows"];
    };
    const Json saved =
        rows("\xef\xbb\xbfMy GPU\r\n\r\nOp;M;N;K;Time us\r\nGEMM;32;32;32;2,5\r\n;;;;\r\n");
    const Json clean = rows("op,m,n,k,cycles\ngemm,32,32,32,4575\n");
    CHECK(saved.at(0)["measured_cycles"].real() == doctest::Approx(4575));
    CHECK(saved.at(0)["after_cycles"].real() == clean.at(0)["after_cycles"].real());
}

TEST_CASE("calibrate knows the operations of GPU tables") {
    const Scratch scratch;
    const std::string table = scratch.write(
        "ops.csv",
        "op,dtype,m,n,k,time_us,batch,heads,kv_heads\n"
        "gemm,fp8,64,64,64,3\nquant_gemm,fp8e4m3,64,64,64,5\ncast_fp8,bf16,64,64,0,2\n"
        "neg,bf16,4096,4096,0,20\nneg,fp32,4096,4096,0,40\n"
        "attn_decode,bf16,1,4096,128,250,64,32,8\n");
    const Json rows = cli_json(
        {"calibrate", "-c", "h200", "--measurements", table, "--simulate-cycles", "0"})["rows"];
    const auto cycles = [&](std::size_t row) { return rows.at(row)["after_cycles"].real(); };
    CHECK(cycles(1) == within(0.15, cycles(0) + cycles(2)));
    CHECK(cycles(4) > 1.7 * cycles(3));
    CHECK(cycles(5) == within(0.25, rows.at(5)["measured_cycles"].real()));
}

TEST_CASE("calibrate reads a kernel's options from columns") {
    const Scratch scratch;
    const auto command = [&](const std::string& text) {
        return std::vector<std::string>{"calibrate",
                                        "-c",
                                        "h200",
                                        "--simulate-cycles",
                                        "0",
                                        "--measurements",
                                        scratch.write("t.csv", text)};
    };
    const Json rows =
        cli_json(command("op,tokens,heads,kv_heads,head_size,causal,time_us\n"
                         "attention_prefill,4096,32,8,128,TRUE,230\n"
                         "attention_prefill,4096,32,8,128,no,420\n"))["rows"];
    CHECK(rows.at(1)["after_cycles"].real() > 1.7 * rows.at(0)["after_cycles"].real());
    CHECK(contains(cli_error(command("op,m,n,k,time_us\nattn_decode,1,4096,128,14\n")),
                   "in a column named heads"));
}

TEST_CASE("calibrate refuses bad input by its place, and writes nothing") {
    const Scratch scratch;
    const std::string output = scratch.write("out.yaml", "earlier");
    const auto refusal = [&](std::string_view text, std::vector<std::string> words) {
        words.insert(words.begin(), {"calibrate", "-c", "h200", "-o", output, "--measurements",
                                     scratch.write("t.csv", text), "--fit", "dispatch.launch"});
        return cli_error(words);
    };
    const std::string good = "op,m,n,k,time_us\ngemm,32,32,32,3\n";
    CHECK(contains(refusal(kSmallGemms, {}), "several devices (a100, h200)"));
    CHECK(contains(refusal(kSmallGemms, {"--where", "device=b200"}), "no row meets --where"));
    CHECK(contains(refusal(good, {"--where", "opp=gemm"}), "did you mean op"));
    CHECK(contains(refusal("op,m,n,k,time\ngemm,1,1,1,3\n", {}), "no column holds the times"));
    CHECK(contains(refusal(good + "gemm,32,32,32,-1\n", {}), "t.csv:3: time_us is -1"));
    CHECK(contains(refusal(good + "gem,32,32,32,3\n", {}), "t.csv:3: op 'gem' is no kernel"));
    CHECK(contains(refusal("program,cycles\nmissing.s,9\n", {}), "t.csv:2"));
    CHECK(contains(refusal(good, {"--fit", "gmem.model"}), "not a number"));
    CHECK(contains(refusal(good, {"--fit", "staging.size"}), "does not read it"));
    CHECK(contains(refusal(good, {"--fit", "dispatch.launch"}), "named twice"));
    CHECK(contains(refusal(good, {"--fit", "gmem.latency=1ns..2ns"}), "must enclose"));
    CHECK(contains(refusal(good, {"--fit", "cost.launch"}), "--simulate-cycles 0"));
    CHECK(contains(refusal(good, {"--json", output}), "where --output writes"));
    CHECK(contains(cli_error({"calibrate", "-c", "h200", "--fit", "gmem.latency"}),
                   "--measurements"));
    CHECK(read_file(output) == "earlier");
}

TEST_CASE("calibrate measures what gmem costs in and out of order") {
    const auto credits = [](const std::string& machine, const std::string& change) {
        return cli_json({"calibrate", "-c", machine, "--set", change, "--credits"});
    };
    const auto after = [](const Json& report, const std::string& key) {
        return constant_of(report, "credits." + key)["after"].real();
    };
    const Json near = credits("kohakutpu", "gmem.latency=32cycles");
    const Json far = credits("kohakutpu", "gmem.latency=200cycles");
    CHECK(after(far, "gmem_width") < after(near, "gmem_width") / 2);
    // A word lands in the next mesh every 7 cycles, and at most 8 in latency + 25.
    CHECK(after(near, "link_width") / after(far, "link_width") == within(0.02, 225.0 / 57));
    CHECK(after(near, "locality_penalty") == within(0.05, 1));
    CHECK(after(credits("kohakutpu", "gmem.model=banked"), "locality_penalty") > 1.02);
    // A word alone wastes half of a beat.
    CHECK(after(credits("h200", "gmem.bandwidth=500GB/s"), "locality_penalty") > 1.9);
}

TEST_CASE("the GPU configs keep their published figures, and a GEMM's time is near silicon's") {
    const Machine h200 = load_machine("h200");
    CHECK(h200.nanoseconds(h200.round_trip().real()) == within(0.002, 353));
    const Scratch scratch;
    const std::string table = scratch.write(
        "rule.csv",
        "op,m,n,k,time_us\ngemm,32,32,32,2.60\ngemm,128,128,128,2.74\ngemm,8192,8192,8192,1500\n");
    for (const char* machine : {"h200", "h100"}) {
        const Json report = cli_json({"calibrate", "-c", machine, "--measurements", table});
        CHECK(report["fitted_on"]["after"]["worst_pct"].real() < 12);
    }
}

TEST_CASE("the B200 predicts measured GEMMs" * needs_shared()) {
    const Json report = cli_json({"calibrate", "-c", "b200", "--simulate-cycles", "0", "--hold-out",
                                  "0.5", "--measurements", shared_path("nodes/gemm_b200.csv")});
    CHECK(report["held_out"]["after"]["mean_pct"].real() < 11);
}

TEST_CASE("the GPU configs predict measured GEMMs" * needs_shared()) {
    for (const std::string device : {"h200", "h100", "a100"}) {
        const Json report =
            cli_json({"calibrate", "-c", device, "--simulate-cycles", "0", "--measurements",
                      shared_path("gpu/gemm_" + device + ".csv")});
        CHECK(report["fitted_on"]["after"]["mean_pct"].real() < (device == "a100" ? 11 : 9));
    }
}
