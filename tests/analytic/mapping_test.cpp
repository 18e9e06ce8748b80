#include <map>

#include "analytic/mapping/evaluate.hpp"
#include "isa/base/text.hpp"
#include "tests/analytic/mapping_support.hpp"

namespace tpusim::test {
namespace {

Json timeloop_case(const std::string& name) {
    return cli_json({"map", mapping_file("timeloop/" + name)});
}

Count count_in(const std::string& name, const std::string& level, const std::string& tensor,
               const std::string& figure) {
    return access_in(timeloop_case(name), level, tensor)[figure].integer();
}

/// Compares the rows of Timeloop's table in `folder`, except for the cases that `skipped` names.
std::size_t check_timeloop_table(const std::string& table, const std::string& folder,
                                 const std::string& skipped) {
    const std::string text = read_text(table);
    const std::vector<std::string_view> lines = split(trim(text), '\n');
    const std::vector<std::string_view> columns = split(lines[0], ',');
    std::map<std::string, Json> reports;
    for (std::size_t line = 1; line < lines.size(); ++line) {
        std::map<std::string_view, std::string> row;
        const std::vector<std::string_view> cells = split(lines[line], ',');
        for (std::size_t i = 0; i < columns.size(); ++i) row[columns[i]] = cells[i];
        const std::string& name = row["case"];
        if (skipped.find(fmt::format("\n{},", name)) != std::string::npos) continue;
        INFO(lines[line]);
        if (!reports.contains(name)) {
            reports[name] = cli_json({"map", fmt::format("{}/{}.yaml", folder, name)});
        }
        const bool is_total = row["level"] == "TOTAL";
        const Json got =
            is_total ? reports[name] : access_in(reports[name], row["level"], row["tensor"]);
        for (const std::string_view key :
             words(is_total ? "computes cycles energy_pj utilization"
                            : "instances tile_size partition_size reads fills updates multicast "
                              "energy_pj")) {
            CHECK_MESSAGE(std::abs(got[key].real() - parse_real(row[key]).value_or(-1)) < 1e-5,
                          key);
        }
    }
    return reports.size();
}

/// C[m] += A[m,k] * B[k] with k = 8, and `nodes` between main memory and the loop over k.
std::string gemv_text(Count m, Count fanout, const std::vector<std::string>& nodes) {
    std::string text = read_text(mapping_file("gemv_accelforge"));
    text = with_change(text, "m < 512", fmt::format("m < {}", m));
    text = with_change(text, "fanout: 240", fmt::format("fanout: {}", fanout));
    const std::size_t first = text.find("  - !Temporal");
    return text.replace(first, text.rfind("  - !Temporal") - first, join(nodes, ""));
}

std::string temporal_m(Count tile) {
    return fmt::format("  - !Temporal {{rank_variable: m, tile_shape: {}}}\n", tile);
}

std::string spatial_m(Count tile) {
    return fmt::format(
        "  - !Spatial {{rank_variable: m, tile_shape: {}, name: pe, component: RegFile}}\n", tile);
}

constexpr const char* kRegFile = "  - !Storage {tensors: [A, B, C], component: RegFile}\n";

}  // namespace

TEST_CASE("map: counts equal Timeloop's") {
    const std::string folder = source_path("tests/data/mapping/timeloop");
    CHECK(check_timeloop_table(folder + "/expected.csv", folder, "") == 7);
}

TEST_CASE("map: counts equal Timeloop's on all the reference cases where it is right" *
          needs_shared()) {
    CHECK(check_timeloop_table(shared_path("mapping/expected.csv"), shared_path("mapping/cases"),
                               read_text(shared_path("mapping/flags.csv"))) >= 66);
}

TEST_CASE("map: windows are counted exactly where Timeloop samples or boxes them") {
    CHECK(count_in("corner_false_reuse", "RF", "Inputs", "fills") == 24);
    CHECK(count_in("corner_slide_two_levels", "RF", "Inputs", "fills") == 26);
    CHECK(count_in("corner_stride_gaps", "RF", "Inputs", "tile_size") == 8);
    CHECK(count_in("corner_stride_gaps", "RF", "Inputs", "fills") == 32);
    CHECK(count_in("corner_stride_gaps", "DRAM", "Inputs", "partition_size") == 16);
    CHECK(count_in("corner_dilation_gaps", "RF", "Inputs", "tile_size") == 3);
    CHECK(count_in("corner_dilation_gaps", "RF", "Inputs", "fills") == 18);
    CHECK(count_in("pe256_conv2d_large", "RF", "Inputs", "partition_size") == 28476);
    CHECK(count_in("pe256_conv2d_large", "RF", "Inputs", "fills") == 421596);
}

TEST_CASE("map: counts are conserved where Timeloop's are not") {
    CHECK(count_in("corner_mac_links", "RF", "Outputs", "updates") == 4);
    CHECK(count_in("corner_mac_links", "RF", "Outputs", "reads") == 2);
    CHECK(count_in("corner_neighbour_links", "GLB", "Inputs", "reads") == 12);
    CHECK(count_in("corner_neighbour_links", "RF", "Inputs", "partition_size") == 3);
    const Json report = timeloop_case("corner_diagonal_multicast");
    const Json parent = access_in(report, "GLB", "Inputs");
    CHECK(parent["multicast"].integer() == 3);
    CHECK(parent["mean_multicast"].real() == 2);
    CHECK(parent["reads"].integer() == 24);
    CHECK(access_in(report, "RF", "Inputs")["total"]["fills"].integer() == 48);
}

TEST_CASE("map: a bandwidth that divides the traffic costs no extra cycle") {
    CHECK(timeloop_case("corner_bw_rounding")["cycles"].integer() == 166);
    // In floating point, 21 / 0.35 is above 60.
    std::string text = read_text(mapping_file("conv1d"));
    text = with_change(with_change(text, "P: 16", "P: 7"), "P=16", "P=7");
    const auto result = mapping::evaluate(study_in(with_change(text, "width: 0.5", "width: 0.35")));
    CHECK(result.limit.amount == 21);
    CHECK(result.cycles().count() == 60);
}

TEST_CASE("map: a window keeps its overlap under a loop that does not move it") {
    CHECK(count_in("corner_slide_lost", "DRAM", "Inputs", "reads") == 18);
}

TEST_CASE("map: a partial sum that spills is added once") {
    const Json report = timeloop_case("gemm_2l_spill_minimal");
    CHECK(report["additions"].integer() == 6);
    CHECK(access_in(report, "RF", "Outputs")["total"]["temporal_reductions"].integer() == 6);
    CHECK(access_in(report, "DRAM", "Outputs")["total"]["temporal_reductions"].integer() == 0);
    CHECK(access_in(timeloop_case("gemm_fan_k_reduce_spill"), "GLB",
                    "Outputs")["total"]["spatial_reductions"]
              .integer() == 864);
}

TEST_CASE("map: a tensor that bypasses DRAM has no fills below it") {
    CHECK(count_in("gemm_bypass_dram", "GLB", "Inputs", "fills") == 0);
    CHECK(count_in("gemm_bypass_dram", "GLB", "Outputs", "fills") == 0);
}

TEST_CASE("map: the longest demand sets the cycles, and is named") {
    const Json report = timeloop_case("gemm_bw_two_limits");
    std::vector<Count> cycles;
    for (const Json& demand : report["demands"].items())
        cycles.push_back(demand["cycles"].integer());
    CHECK(cycles == std::vector<Count>{60, 99, 192, 116, 70});
    CHECK(report["limit"]["level"].text() == "DRAM");
    CHECK(report["limit"]["resource"].text() == "writes");
    CHECK(contains(cli({"map", mapping_file("timeloop/gemm_bw_two_limits")}).out,
                   "192, limited by DRAM writes"));
}

TEST_CASE("map: throughput never passes the number of multipliers") {
    const Json report = timeloop_case("pe256_gemm");
    CHECK(report["computes"].integer() == 262144);
    CHECK(report["cycles"].integer() == 1024);
    CHECK(report["utilization"].real() == 1);
}

TEST_CASE("map: factors may overshoot the bound once a shorter last tile is declared") {
    const std::string text = read_text(mapping_file("timeloop/invalid_factors_over"));
    const auto result =
        mapping::evaluate(study_in(with_change(text, "M=1 N=2 K=4", "[M=1, N=2,1, K=4]")));
    CHECK(result.computes == 2 * 7 * 4);
    CHECK(result.cycles().count() == 2 * 2 * 4);
}

TEST_CASE("map: without elision an output's zeros are read and filled") {
    const Json report = cli_json({"map", mapping_file("conv1d"), "--no-first-read-elision"});
    CHECK(access_in(report, "DRAM", "Outputs")["reads"].integer() == 64);
    CHECK(access_in(report, "DRAM", "Outputs")["fills"].integer() == 0);
    CHECK(access_in(report, "RF", "Outputs")["fills"].integer() == 16);
    CHECK(access_in(report, "RF", "Outputs")["reads"].integer() == 48);
}

TEST_CASE("map: 8 rows on 4 units, in AccelForge's form") {
    const Scratch scratch;
    const auto file = [&](Count fanout, const std::vector<std::string>& nodes) {
        return scratch.write("m.yaml", gemv_text(8, fanout, nodes));
    };
    const auto check_runs = [&](Count units, const std::vector<std::string>& nodes, Count cycles) {
        const Json report = cli_json({"map", file(units, nodes)});
        CHECK(report["computes"].integer() == 64);
        CHECK(report["multipliers_used"].integer() == units);
        CHECK(report["cycles"].integer() == cycles);
    };
    for (const std::vector<std::string>& wide : {std::vector<std::string>{spatial_m(1), kRegFile},
                                                 {spatial_m(1), temporal_m(1), kRegFile}}) {
        CHECK(contains(cli_error({"map", file(4, wide)}),
                       "needs 8 units, but axis RegFile.pe below MainMemory has 4"));
        check_runs(8, wide, 8);
    }
    check_runs(4, {temporal_m(4), spatial_m(1), kRegFile}, 16);
    check_runs(4, {spatial_m(2), temporal_m(1), kRegFile}, 16);
    check_runs(4, {spatial_m(2), kRegFile, temporal_m(1)}, 16);
    check_runs(3, {spatial_m(3), temporal_m(1), kRegFile}, 24);
    CHECK(contains(cli_error({"map", file(4, {spatial_m(2), kRegFile})}),
                   "m never reaches a tile shape of 1"));
    CHECK(contains(cli_error({"map", file(4, {kRegFile, spatial_m(2), temporal_m(1)})}),
                   "move it above where RegFile keeps A"));

    const Json report = cli_json({"map", file(4, {temporal_m(4), spatial_m(1), kRegFile})});
    CHECK(access_in(report, "MainMemory", "B")["reads"].integer() == 8);
    CHECK(access_in(report, "RegFile", "C")["total"]["reads"].integer() == 56);
}

TEST_CASE("map: 512 rows on 240 units take three rounds") {
    const Json report = cli_json({"map", mapping_file("gemv_accelforge")});
    CHECK(report["cycles"].integer() == 24);
    CHECK(report["computes"].integer() == 4096);
    CHECK(access_in(report, "RegFile", "A")["fills"].integer() == 24);
    CHECK(access_in(report, "RegFile", "A")["total"]["fills"].integer() == 4096);
    // 4,104 bytes read and 512 written in main memory, 21,888 bytes at 1 pJ, 4,096 computes.
    CHECK(report["energy_pj"].real() == 4104 * 4 + 512 * 5 + 21888 + 4096);
}

TEST_CASE("map: trip counts of any size are summed, and never wrap") {
    const std::string text = read_text(mapping_file("conv1d"));
    const auto with_outputs = [&](const std::string& count) {
        return study_in(
            with_change(with_change(text, "P: 16", "P: " + count), "P=16", "P=" + count));
    };
    const auto result = mapping::evaluate(with_outputs("1000000000000000"));
    CHECK(result.find(1, 1)->each.fills == 1'000'000'000'000'002);
    CHECK_THROWS_AS(mapping::evaluate(with_outputs("1000000000000000000")), InputError);
}

TEST_CASE("map: --explain derives each count") {
    const std::string text = cli({"map", mapping_file("conv1d"), "--explain"}).out;
    CHECK(contains(text, "spread K: 4 units on axis X"));
    CHECK(contains(text, "+ 15 from the loop over P: 15 advances x 1 new (the window slides)"));
    CHECK(contains(text, "12  = 3 arrivals at RF x 4 groups"));
    CHECK(contains(text, "32  = 48 updates - 16 first touches"));
    CHECK(cli({"map", mapping_file("conv1d")}).out.find("advances") == std::string::npos);
    const Json report = cli_json({"map", mapping_file("conv1d"), "--explain"});
    CHECK(report["schema"].integer() == 1);
    CHECK(access_in(report, "RF", "Weights")["explain"]["tile"].text() == "1 [K] x 3 [R]");
}

}  // namespace tpusim::test
