#include <fmt/format.h>

#include <cmath>

#include "tests/support/simulated.hpp"
#include "tests/workloads/compiled.hpp"

namespace tpusim::test {
namespace {

Json on_banks(const std::string& machine, const std::string& kernel, const std::string& flags,
              const std::string& overrides = "") {
    return compile_and_run(machine, kernel, flags, "--set gmem.model=banked " + overrides);
}

double simulated_ns(const Json& report) { return report["simulated"]["time_ns"].real(); }

double prediction_error(const Json& report) {
    return std::abs(report["analytic"]["time_ns"].real() / simulated_ns(report) - 1);
}

}  // namespace

TEST_CASE("banked: an H200 streams weights within 20% of the time on ideal memory") {
    const std::string shape = "--dim m=1,n=8192,k=8192";
    CHECK(std::abs(simulated_ns(on_banks("h200", "gemm", shape)) /
                       simulated_ns(compile_and_run("h200", "gemm", shape)) -
                   1) < 0.2);
}

TEST_CASE("banked: a row length that is a power of two costs no more than its neighbour") {
    const double round = simulated_ns(on_banks("h200", "gemm", "--dim m=16,n=4096,k=4096"));
    const double ragged = simulated_ns(on_banks("h200", "gemm", "--dim m=16,n=4096,k=4160"));
    CHECK(std::abs(round / ragged - 1) < 0.05);
}

TEST_CASE("banked: a copy is predicted within 5%") {
    CHECK(prediction_error(on_banks("h200", "copy", "--dim m=4096,n=4096")) < 0.05);
}

TEST_CASE("banked: kernels are predicted closely from an eighth of the bandwidth to twice it") {
    using Kernels = std::vector<std::pair<const char*, const char*>>;
    const Kernels large = {{"gemm", "m=16,n=4096,k=2048"},
                           {"gemm", "m=512,n=2048,k=1024"},
                           {"softmax", "m=2048,n=2048"},
                           {"copy", "m=4096,n=4096"}};
    const Kernels small = {
        {"gemm", "m=4,n=512,k=512"}, {"gemm", "m=128,n=128,k=256"}, {"copy", "m=64,n=256"}};
    for (const auto& [machine, gb_s, kernels] :
         {std::tuple{"h200", 4800.0, large}, {"a100", 2039.0, large}, {"kohakutpu", 19.2, small}}) {
        double sum = 0;
        double runs = 0;
        for (const auto& [kernel, shape] : kernels) {
            for (const double times : {0.125, 0.5, 2.0}) {
                const std::string rate = fmt::format("--set gmem.bandwidth={}GB/s", gb_s * times);
                const std::string what = fmt::format("{} {} {} {}", machine, kernel, shape, rate);
                INFO(what);
                const Json report = on_banks(machine, kernel, std::string("--dim ") + shape, rate);
                CHECK(prediction_error(report) < 0.12);
                CHECK(report["analytic"]["ideal_ns"].real() <= simulated_ns(report));
                sum += prediction_error(report);
                ++runs;
            }
        }
        CHECK(sum / runs < 0.05);
    }
}

TEST_CASE("banked: the floor allows for the writes that are still queued when a stage ends") {
    const Bench slow = one_cluster().with("gmem.model=banked").with("gmem.bandwidth=0.25B/cycle");
    const auto drains = [&](Count subtiles) {
        return slow.report(
            fmt::format("grid g {{ fill from=0; fill side=b from=0; gemm; for i < {} {{ drain "
                        "to=4096+32*i }} }}",
                        subtiles));
    };
    for (const Count subtiles : {16, 1000}) {
        const Json report = drains(subtiles);
        CHECK(report["analytic"]["ideal_ns"].real() <= simulated_ns(report));
    }
    const double bus_cycles = 1000 * 32 / 0.25;
    CHECK(drains(1000)["analytic"]["ideal_ns"].real() > 0.8 * bus_cycles / 0.3);
}

}  // namespace tpusim::test
