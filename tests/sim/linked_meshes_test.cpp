#include <algorithm>

#include "isa/io/file.hpp"
#include "tests/support/trace_file.hpp"
#include "tests/workloads/model_configs.hpp"

namespace tpusim::test {
namespace {

constexpr const char* kSummedLinear = "--dim m=16,n=32,k=512 --option bias=yes --shard k ";

Json run_on_four_meshes(const std::string& kernel, const std::string& flags) {
    return cli_json(command_words("run", "kohakutpu-4", kernel, flags));
}

Count cycles_of_all_causes(const Json& by_cause) {
    Count total = 0;
    for (const Json& cycles : by_cause.items()) total += cycles.integer();
    return total;
}

}  // namespace

TEST_CASE("linked meshes: units, causes, area and leakage cover all the meshes") {
    const Json report = run_on_four_meshes("linear", kSummedLinear);
    for (const char* model : {"simulated", "analytic"}) {
        const Json& figures = report[model];
        CHECK(figures["clusters"]["physical"].integer() == 24);
        CHECK(figures["vector_cores"]["physical"].integer() == 8);
        CHECK(cycles_of_all_causes(figures["by_kind"]["vector_cores"]) ==
              8 * figures["cycles"].integer());
        CHECK(figures["by_kind"]["vector_cores"]["working"].real() ==
              doctest::Approx(report["simulated"]["by_kind"]["vector_cores"]["working"].real())
                  .epsilon(0.05));
    }
    const Json one = cli_json({"config", "--config", "kohakutpu"})["derived"];
    const Json four = cli_json({"config", "--config", "kohakutpu-4"})["derived"];
    for (const char* figure : {"clusters", "area_mm2", "gmem_bytes_per_s"})
        CHECK(four[figure].real() == doctest::Approx(4 * one[figure].real()));
}

TEST_CASE("linked meshes: the advice names a slow link, and the simulator agrees") {
    const std::string slow = std::string(kSummedLinear) + "--tile 16x16 --set interlink.delay=";
    const Json report = run_on_four_meshes("linear", slow + "2000cycles");
    const Json& best = report["advice"].at(0);
    CHECK(report["analytic"]["bottleneck"].text() == "interlink delay");
    CHECK(best["set"].at(0).text() == "interlink.delay=1000cycles");
    CHECK(run_on_four_meshes("linear", slow + "1000cycles")["simulated"]["cycles"].real() ==
          doctest::Approx(best["cycles"].real()).epsilon(0.02));
}

TEST_CASE("linked meshes: a move keeps its tensor's name, and its links' time and energy count") {
    const Json report =
        run_on_four_meshes("relayout", "--dim a=8,b=8,meshes=4 --set energy.flit_hop=40pJ");
    const Json& simulated = report["simulated"]["stages"].at(0);
    CHECK(simulated["accesses"].compact().find("(result)") == std::string::npos);
    CHECK(contains(simulated["accesses"].compact(), "\"y\""));
    // Meshes 0 and 1 send 4 words and a ring to each of meshes 3 and 2, in 3 cycles each.
    CHECK(simulated["busy_cycles"]["interlink 1>3"].integer() == 4 * 5 * 3);
    CHECK(report["analytic"]["stages"].at(0)["busy_cycles"]["interlink 1>3"].integer() ==
          4 * 5 * 3);
    CHECK(simulated["energy_by_part_pj"]["network"].real() ==
          doctest::Approx(40 * simulated["interlink_beats"].real()));
}

TEST_CASE("linked meshes: traces and the page tell the meshes apart") {
    const Scratch scratch;
    run_on_four_meshes("linear", fmt::format("{}--trace-units m3,v0 --trace {} --vcd {} --html {}",
                                             kSummedLinear, scratch.path("t.json"),
                                             scratch.path("w.vcd"), scratch.path("p.html")));
    const TraceFile trace(scratch.path("t.json"));
    const auto has_work = [&](const char* unit) {
        return !trace.find(unit, "working", 0, 1'000'000).empty();
    };
    CHECK(has_work("mesh 3 cluster"));
    CHECK(has_work("mesh 0 vector core"));
    CHECK_FALSE(has_work("mesh 1 cluster"));
    CHECK(trace.counters.contains("Between meshes/interlink 2>3"));
    CHECK(contains(read_file(scratch.path("w.vcd")), "mesh_3_cluster_1_0"));
    const std::string page = read_file(scratch.path("p.html"));
    CHECK(contains(page, R"j("name":"mesh 2 vector core (2,3)")j"));
    CHECK(contains(page, R"("handle":"v7")"));
}

}  // namespace tpusim::test
