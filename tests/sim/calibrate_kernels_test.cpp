#include <fmt/format.h>

#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/cli.hpp"
#include "workloads/probes/kernels.hpp"

using namespace tpusim;
using namespace tpusim::test;

TEST_CASE("kernel probes are layers of real models, as large as can be simulated quickly") {
    const auto largest = [](const char* config) {
        const Machine machine = load_machine(config);
        Count macs = 0;
        for (const Count index : {0, 2, 5}) {
            const std::optional<KernelProbe> probe = kernel_probe(machine, 1, index);
            macs = std::max(macs, probe ? probe->workload.macs() : 0);
        }
        return macs;
    };
    CHECK(largest("tpuv4") > 1e10);
    const Count on_fpga = largest("kohakutpu");
    CHECK(on_fpga > 1e7);
    CHECK(on_fpga < 1e11);
}

TEST_CASE("calibrate reports the error that a user of its output gets on kernels") {
    const Scratch scratch;
    const std::string fitted = scratch.path("fitted.yaml");
    const Json report =
        cli_json({"calibrate", "-c", "tpuv4", "--set=cost.gmem_bandwidth=100B/cycle",
                  "--fit=cost.gmem_bandwidth", "--probes=2", "--kernels=4", "-o", fitted});
    CHECK(report["held_out"]["rows"].integer() == 2);
    CHECK(report["held_out"]["before"]["mean_pct"].real() > 20);
    CHECK(report["rejected_fit_pct"].is_null());
    const Machine machine = load_machine("tpuv4", {"cost.gmem_bandwidth=100B/cycle"});
    Count compared = 0;
    for (Count index = 0; index < 4; ++index) {
        const Workload workload = kernel_probe(machine, 1, index).value_or(KernelProbe{}).workload;
        for (const Json& row : report["rows"].items()) {
            if (row["name"].text() != workload.name || row["held_out"].text() != "true") continue;
            const Call& call = workload.calls.front();
            std::vector<std::string> words = {"compile", "-c",
                                              fitted,    std::string(call.kernel->name),
                                              "-o",      scratch.path("p.bin")};
            for (const auto& [dim, size] : call.dims)
                words.push_back(fmt::format("--dim={}={}", dim, size));
            for (const auto& [option, word] : call.settings)
                words.push_back(fmt::format("--option={}={}", option, word));
            cli_json(words);
            const Json run = cli_json({"run", "-c", fitted, scratch.path("p.bin")});
            CHECK(run["simulated"]["cycles"].real() == row["measured_cycles"].real());
            CHECK(run["analytic"]["cycles"].real() == row["after_cycles"].real());
            ++compared;
        }
    }
    CHECK(compared == 2);
}

TEST_CASE("calibrate keeps the old constants where the fit is worse on the held-out rows") {
    const Scratch scratch;
    const auto fit = [&](const std::vector<double>& cycles, const std::vector<std::string>& more) {
        std::string table = "op,m,n,cycles\n";
        for (std::size_t i = 0; i < cycles.size(); ++i)
            table += fmt::format("add,{},64,{}\n", 8 * (i + 1), cycles[i]);
        std::vector<std::string> words = {"calibrate", "--config=h200", "--fit=dispatch.launch",
                                          "--simulate-cycles=0",
                                          "--measurements=" + scratch.write("t.csv", table)};
        words.insert(words.end(), more.begin(), more.end());
        return cli_json(words);
    };
    // Only the rows that are fitted take longer than the machine as it is.
    std::vector<double> cycles;
    const Json first = fit(std::vector<double>(10, 5000), {});
    for (const Json& row : first["rows"].items()) {
        cycles.push_back(row["before_cycles"].real() +
                         (row["held_out"].text() == "true" ? 0 : 2000));
    }
    const Json kept = fit(cycles, {"-o", scratch.path("out.yaml")});
    CHECK(kept["rejected_fit_pct"].real() > 20);
    CHECK(kept["constants"].at(0)["finding"].text() == "worse_held_out");
    CHECK(kept["held_out"]["after"]["mean_pct"].real() == 0);
    CHECK(load_machine(scratch.path("out.yaml")).dispatch.launch ==
          load_machine("h200").dispatch.launch);
    CHECK(contains(read_file(scratch.path("out.yaml")), "The old constants are kept"));
    CHECK(fit(cycles, {"--hold-out=0"})["constants"].at(0)["finding"].text() == "fitted");
}

TEST_CASE("calibrate names a gap that the fitted constants cannot close") {
    const Scratch scratch;
    std::vector<std::string> words = {"calibrate", "--config=kohakutpu",
                                      "--set=cost.read_latency=10cycles",
                                      "--fit=cost.staging_word"};
    for (const Count k : {256, 512}) {
        words.push_back(scratch.path(fmt::format("{}.bin", k)));
        cli_json({"compile", "--config=kohakutpu", "gemm", "--dim=m=8,n=8", "--split-k=1",
                  fmt::format("--dim=k={}", k), "-o", words.back()});
    }
    const Json gap = cli_json(words)["gaps"].at(0);
    CHECK(gap["rows"].integer() == 2);
    CHECK(gap["worst_pct"].real() < -10);
    CHECK(contains(gap["reason"].text(), "fills waited"));
    CHECK(contains(cli(words).out, "gaps that the constants do not close"));
}
