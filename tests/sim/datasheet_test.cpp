#include "isa/machine/config.hpp"
#include "isa/machine/parameters.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

constexpr const char* kShortChip = R"(
clock: 1.05 GHz
cluster: {macs_per_cycle: 16384, formats: [bf16], l1_size: 8 MiB}
gmem: {size: 32 GiB, bandwidth: 1.2 TB/s, latency: 300 ns}
)";
constexpr const char* kFourOnACrossbar = "noc: {topology: crossbar}\ncrossbar: {clusters: 4}\n";

std::string short_chip(const Scratch& scratch, const std::string& more = kFourOnACrossbar) {
    return scratch.write("chip.yaml", kShortChip + more);
}

/// The report of `command` on a workload that is compiled for the same machine.
Json short_chip_report(const Scratch& scratch, const std::string& command,
                       const std::vector<std::string>& machine,
                       const std::vector<std::string>& workload) {
    std::vector<std::string> words = {"compile", "-o", scratch.path("p.bin")};
    words.insert(words.end(), machine.begin(), machine.end());
    words.insert(words.end(), workload.begin(), workload.end());
    cli_json(words);
    words = {command, scratch.path("p.bin")};
    words.insert(words.end(), machine.begin(), machine.end());
    return cli_json(words);
}

double over_the_roofline(const Json& report) {
    return report["analytic"]["time_ns"].real() / report["analytic"]["peak_ideal_ns"].real();
}

}  // namespace

TEST_CASE("datasheet: a short config comes near its roofline on any network and store") {
    const Scratch scratch;
    for (const char* network : {kFourOnACrossbar, "noc: {topology: torus, size: 2x2}\n"}) {
        for (const char* store : {"", "l2: {size: 32 MiB}\n", "scratchpad: {size: 32 MiB}\n"}) {
            const std::string chip = short_chip(scratch, std::string(network) + store);
            for (const char* dims : {"m=1,n=8192,k=8192", "m=4096,n=4096,k=4096"}) {
                INFO(network, store, dims);
                const Json report =
                    short_chip_report(scratch, "analyze", {"-c", chip}, {"gemm", "--dim", dims});
                CHECK(over_the_roofline(report) < 1.5);
            }
        }
    }
}

TEST_CASE("datasheet: Llama 3 8B runs near its roofline" * needs_shared()) {
    const Scratch scratch;
    const std::string chip = shared_path("cases/datasheet_only.yaml");
    for (const std::vector<std::string>& machine :
         {std::vector<std::string>{"-c", chip},
          {"-c", chip, "--set", "vector.formats=bf16,fp32"}}) {
        for (const char* phase : {"phase=prefill", "phase=decode"}) {
            const Json report =
                short_chip_report(scratch, "analyze", machine,
                                  {source_path("tests/data/workloads/llama-3-8b.json"), "--dim",
                                   "length=1024", "--option", phase});
            CHECK(over_the_roofline(report) < 2);
        }
    }
}

TEST_CASE("datasheet: config says what it assumed, and its output is the same machine") {
    const Scratch scratch;
    const std::string chip = short_chip(scratch);
    const Json report = cli_json({"config", "-c", chip});
    CHECK(report["keys"]["cluster.bytes_in_flight"]["from"].text() == "assumed");
    CHECK(contains(report["assumed"]["cluster.bytes_in_flight"]["basis"].text(), "round trip"));
    CHECK(report["assumed"]["vector.lanes"]["fixed_default"].text() == "16");
    CHECK(report["assumed"].find("gmem.bandwidth") == nullptr);
    CHECK(report["keys"]["store.kind"]["text"].text() == "none");

    const Machine first = load_machine(chip);
    const Machine again = load_machine(scratch.write("all.yaml", cli({"config", "-c", chip}).out));
    CHECK(again.assumed_keys.empty());
    CHECK(again.vector.formats == first.vector.formats);
    for (const Parameter& declared : parameters()) {
        if (!declared.measure || !declared.applies_to(first)) continue;
        INFO(declared.key);
        CHECK(declared.number(again) == declared.number(first));
    }
}

TEST_CASE("datasheet: the window follows the bandwidth and the latency") {
    const Scratch scratch;
    const std::string chip = short_chip(scratch);
    const auto window = [&](const std::vector<std::string>& settings) {
        return load_machine(chip, settings).cluster.bytes_in_flight.real();
    };
    CHECK(window({"gmem.latency=1200ns"}) > 3 * window({}));
    CHECK(window({"gmem.bandwidth=4.8TB/s"}) > 3 * window({}));
    CHECK(window({"cluster.bytes_in_flight=4KiB"}) == 4096);
}

TEST_CASE("datasheet: only a short config of its own derives its defaults") {
    const Scratch scratch;
    const std::string chip = short_chip(
        scratch, std::string(kFourOnACrossbar) + "cluster.subtile: 16\ncluster.entry_depth: 16\n");
    CHECK(load_machine(chip).derives_defaults);
    CHECK(load_machine(scratch.write("top.yaml", "extends: chip.yaml\n")).derives_defaults);

    const Machine pinned = load_machine(chip, {"defaults=fixed"});
    CHECK(pinned.vector.lanes == 16);
    CHECK(pinned.has_cache());
    CHECK(pinned.energy.mac == 2);
    const std::string fitted = scratch.write("fit.yaml", "extends: chip.yaml\ncost.herding: 1\n");
    CHECK(load_machine(fitted).vector.lanes == 16);
    CHECK(!load_machine(source_path("configs/h200.yaml")).derives_defaults);
    CHECK(load_machine("kohakutpu", {"cluster.l1_banks=4"}).assumed_keys.empty());
    CHECK(load_machine("h200", {"store.kind=scratchpad"}).scratchpad.banks == 16);
    CHECK(load_machine(scratch.write("fpga.yaml", "clock: 1 GHz\n")).assumed_keys.empty());
    CHECK(contains(cli_error({"config", "-c", chip, "--set", "defaults=derivd"}), "derived"));
}

TEST_CASE("datasheet: a program for the fixed defaults is told how to get them") {
    const Scratch scratch;
    const std::string chip =
        short_chip(scratch, std::string(kFourOnACrossbar) +
                                "cluster.subtile: 128\ncluster.entry_depth: 128\n");
    short_chip_report(scratch, "analyze", {"-c", chip, "--set", "defaults=fixed"},
                      {"gemm", "--dim", "m=4096,n=4096,k=4096"});
    CHECK(contains(cli_error({"analyze", "-c", chip, scratch.path("p.bin")}), "defaults=fixed"));
}

TEST_CASE("datasheet: a calibration keeps the defaults that it was fitted with") {
    const Scratch scratch;
    cli_json({"calibrate", "-c", short_chip(scratch), "--fit", "cost.launch", "--probes", "2", "-o",
              scratch.path("fit.yaml")});
    CHECK(load_machine(scratch.path("fit.yaml"), {}).derives_defaults);
    CHECK(Config::load(scratch.path("fit.yaml")).setting(parameter("defaults")).text == "derived");
}

TEST_CASE("datasheet: the parts follow from the keys") {
    const Scratch scratch;
    const Machine machine = load_machine(
        short_chip(scratch, "crossbar.clusters: 2\narray.rows: 64\nscratchpad.size: 1 MiB\n"));
    CHECK(machine.cluster_count() == 2);
    CHECK(machine.has_systolic_arrays());
    CHECK(machine.addressed_store_size() == Bytes(1 << 20));
    CHECK(load_machine(short_chip(scratch, "noc.size: 3x2\n")).cluster_count() == 6);
}

TEST_CASE("datasheet: reports name an assumed value that limits, and no other") {
    const Scratch scratch;
    const std::string chip = short_chip(scratch);
    const std::vector<std::string> product = {"gemm", "--dim", "m=1,n=8192,k=8192"};
    CHECK(short_chip_report(scratch, "analyze", {"-c", chip}, product)["assumed_limits"]
              .items()
              .empty());

    const std::vector<std::string> starved = {"-c",    chip,
                                              "--set", "defaults=fixed",
                                              "--set", "cluster.subtile=16",
                                              "--set", "cluster.entry_depth=16",
                                              "--set", "cluster.bytes_in_flight=1MiB"};
    const Json limit =
        short_chip_report(scratch, "analyze", starved, product)["assumed_limits"].at(0);
    CHECK(limit["keys"].compact() == R"(["crossbar.cluster_bandwidth"])");
    CHECK(limit["saving"].real() == doctest::Approx(0.5).epsilon(0.1));
    std::vector<std::string> words = {"analyze", scratch.path("p.bin")};
    words.insert(words.end(), starved.begin(), starved.end());
    CHECK(contains(cli(words).out, "value of crossbar.cluster_bandwidth would save"));
    words.erase(words.begin());
    words.front() = "config";
    CHECK(contains(cli(words).out, "# Limit: on a matrix-vector product"));
}

}  // namespace tpusim::test
