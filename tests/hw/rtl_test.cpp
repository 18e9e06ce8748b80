#include <algorithm>
#include <filesystem>

#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "tests/support/simulated.hpp"

namespace tpusim::test {
namespace {

std::vector<std::string> rtl_words(const std::string& data, const std::string& machine,
                                   const std::string& program, const std::string& latency) {
    const Bench bench{data + "/machines/" + machine + ".yaml",
                      {"gmem.latency=" + latency + "cycles"}};
    return bench.words(data + "/programs/" + machine + "/" + program + ".json");
}

/// Every unit's classes, and every stage's, sum to its cycles.
void check_classes_sum(const Json& simulated) {
    const auto sum = [](const Json& classes) {
        Count total = 0;
        for (const Json& cycles : classes.items()) total += cycles.integer();
        return total;
    };
    for (const Json& unit : simulated["units"].items())
        CHECK(sum(unit["by_cause"]) == simulated["cycles"].integer());
    for (const Json& stage : simulated["stages"].items()) {
        CHECK(sum(stage["by_cause"]) ==
              stage["cycles"].integer() * std::ssize(simulated["units"].items()));
    }
}

/// The model must be within `percent` of each run.
void check_rtl_runs(const std::string& data, const std::string& runs = "runs.csv",
                    double percent = 0.5) {
    const std::string table = read_text(data + "/" + runs);
    const std::vector<std::string_view> lines = split(trim(table), '\n');
    const std::vector<std::string_view> header = split(lines[0], ',');
    REQUIRE(lines.size() > 10);
    for (std::size_t i = 1; i < lines.size(); ++i) {
        const std::vector<std::string_view> cells = split(lines[i], ',');
        const auto cell = [&](std::string_view column) {
            return std::string(
                cells[std::find(header.begin(), header.end(), column) - header.begin()]);
        };
        INFO(std::string(lines[i]));
        const Json report =
            cli_json(rtl_words(data, cell("machine"), cell("program"), cell("latency")));
        for (const char* figure :
             {"cycles", "link_transfers", "gmem_read_bytes", "gmem_write_bytes"}) {
            CHECK(report["simulated"][figure].text() == cell(figure));
        }
        for (const std::string_view column : header) {
            if (column != "quiet_cycles" && !column.starts_with("interlink_")) continue;
            INFO(std::string(column));
            CHECK(report["simulated"][column].text() == cell(column));
        }
        if (const Json* check = report.find("check")) CHECK((*check)["max_ulp"].integer() == 0);
        CHECK(report["divergence"]["counts_agree"].text() == "true");
        CHECK(std::abs(report["divergence"]["percent"].real()) < percent);
        CHECK(report["analytic"]["by_cause"]["working"].real() ==
              doctest::Approx(report["simulated"]["by_cause"]["working"].real())
                  .epsilon(0.05)
                  .scale(2000));
        check_classes_sum(report["simulated"]);
    }
}

std::vector<std::string> sorted_lines(const std::string& path) {
    const std::string text = read_text(path);
    const std::vector<std::string_view> views = split(trim(text), '\n');
    std::vector<std::string> lines(views.begin(), views.end());
    std::sort(lines.begin(), lines.end());
    return lines;
}

/// Returns how many traces there were.
int check_rtl_traces(const std::string& data) {
    const Scratch scratch;
    int traces = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(data + "/traces")) {
        if (!file.is_regular_file()) continue;
        const std::string stem = file.path().stem();
        INFO(stem);
        std::vector<std::string> words =
            rtl_words(data, file.path().parent_path().filename(), stem.substr(0, stem.find('@')),
                      stem.substr(stem.find('@') + 1));
        words.insert(words.end(), {"--flit-trace", scratch.path("trace.csv")});
        REQUIRE(cli(words).status == 0);
        CHECK(sorted_lines(scratch.path("trace.csv")) == sorted_lines(file.path()));
        ++traces;
    }
    return traces;
}

}  // namespace

TEST_CASE("rtl: the kept runs have the RTL's cycles, counts and values") {
    check_rtl_runs(source_path("tests/data/rtl"));
}

TEST_CASE("rtl: transfers, late kicks and credits that run out take the RTL's cycles") {
    check_rtl_runs(source_path("tests/data/rtl"), "handshakes.csv", 4);
}

TEST_CASE("rtl: a kick that starts with no credit takes a cycle more, in both models") {
    const Json report = cli_json(
        rtl_words(source_path("tests/data/rtl"), "1c1v", "credits-2-kick-at-zero-vec", "8"));
    CHECK(report["simulated"]["cycles"].integer() == 801);
    CHECK(report["analytic"]["cycles"].integer() == 801);
}

TEST_CASE("rtl: all reference runs have the RTL's cycles, counts and values" * needs_shared()) {
    check_rtl_runs(shared_path("rtl"));
}

TEST_CASE("rtl: every flit crosses every link in the RTL's cycle") {
    CHECK(check_rtl_traces(source_path("tests/data/rtl")) == 4);
}

TEST_CASE("rtl: linked meshes have the RTL's cycles, landing times, packets and values") {
    check_rtl_runs(source_path("tests/data/links"), "runs.csv", 5);
}

TEST_CASE("rtl: so have all reference runs of linked meshes" * needs_shared()) {
    check_rtl_runs(shared_path("links"), "runs.csv", 5);
}

TEST_CASE("rtl: every beat and credit crosses the interlink in the RTL's cycle") {
    CHECK(check_rtl_traces(source_path("tests/data/links")) == 9);
}

}  // namespace tpusim::test
