#include <cmath>
#include <map>
#include <utility>

#include "isa/base/text.hpp"
#include "isa/figures/figures.hpp"
#include "isa/io/file.hpp"
#include "tests/support/cli.hpp"

// What the pages hold. scripts/test-report draws them in a browser.

namespace tpusim::test {
namespace {

/// The data that a page draws itself from, as a browser would cut it out.
Json page_data(const std::string& page) {
    const std::string opening = "id=\"data\">";
    const std::size_t from = page.find(opening) + opening.size();
    return Json::parse(page.substr(from, page.find("</script", from) - from), "the page");
}

std::vector<double> numbers_in(const Json& text) {
    std::vector<double> numbers;
    for (const std::string_view word : words(text.text()))
        numbers.push_back(parse_real(word).value_or(NAN));
    return numbers;
}

/// Cycles by cause, from records of `size` numbers with a cause and a length at these places.
std::map<int, double> cycles_by_cause(const Json& text, std::size_t size, std::size_t cause,
                                      std::size_t length) {
    const std::vector<double> numbers = numbers_in(text);
    std::map<int, double> cycles;
    for (std::size_t i = 0; i < numbers.size(); i += size)
        cycles[static_cast<int>(numbers[i + cause])] += numbers[i + length];
    return cycles;
}

}  // namespace

TEST_CASE("html: a run's page holds its report, and a timeline and links that agree with it") {
    const Scratch scratch;
    const std::string page = scratch.path("page.html");
    const std::string program = scratch.write("p.s", R"(
        grid load (i=4) repeats=3 { fill from=i*0x10000 entries=64; gemm gm=8 gn=8 nk=2 }
        grid store (i=2) { gemm gm=4 gn=4 nk=1; drain subtiles=16 to=i*0x1000 })");
    const Json report = cli_json({"--config", "kohakutpu", program, "--html", page});
    const Json data = page_data(read_file(page));
    CHECK(data["report"].compact() == report.compact());
    CHECK(!data["definitions"]["causes"].at(0)["meaning"].text().empty());

    const Json& stages = report["simulated"]["stages"];
    const Json& timeline = data["extras"]["timeline"];
    CHECK(timeline["cycles"].integer() == report["simulated"]["cycles"].integer());
    for (std::size_t i = 0; i < 2; ++i) {
        const Json& stage = timeline["stages"].at(i);
        const Json& by_cause = stages.at(i)["by_cause"];
        CHECK(stage["units"].items().size() == (i == 0 ? 4 : 2));
        double working = 0;
        for (const double units : numbers_in(stage["groups"]["cluster"].at(0))) working += units;
        CHECK(working * stage["cycles"].real() / stage["columns"].real() ==
              doctest::Approx(by_cause["working"].real()).epsilon(0.005));
        std::map<std::string, double> summed;
        for (const Json& unit : stage["units"].items()) {
            const std::map<int, double> totals = cycles_by_cause(unit["totals"], 6, 0, 2);
            CHECK(totals == cycles_by_cause(unit["spans"], 3, 1, 0));
            for (const auto& [cause, cycles] : totals) summed[by_cause.keys()[cause]] += cycles;
        }
        for (const std::string& cause : by_cause.keys()) {
            if (cause != "idle") CHECK(summed[cause] == by_cause[cause].real());
        }
    }

    Count bytes = 0;
    for (const Json& link : data["extras"]["links"].items()) {
        if (link["kind"].text() == "mesh") bytes += checked_round(link["bytes"].real());
    }
    CHECK(bytes == 32 * report["simulated"]["link_transfers"].integer());
}

TEST_CASE("html: a long run on 132 clusters makes a small page that needs no other file") {
    const Scratch scratch;
    const std::string program = scratch.write(
        "p.s", "grid g (i=132) { for k < 400 { gemm gm=8 gn=8 nk=16 format=bf16 accumulate=k } }");
    const Outcome outcome = cli({"--config", "h200", program, "--html", "-"});
    REQUIRE(outcome.status == 0);
    CHECK(outcome.out.starts_with("<!doctype html>"));
    CHECK(outcome.out.ends_with("</html>\n"));
    CHECK(outcome.out.size() < 400'000);
    CHECK(page_data(outcome.out)["extras"]["timeline"]["cycles"].integer() > 500'000);
    for (const char* reference : {"src=", "href=", "url(", "@import"}) {
        CHECK(outcome.out.find(reference) == std::string::npos);
    }
}

TEST_CASE("html: thousands of units stay within a stage's room, those that waited most first") {
    const Scratch scratch;
    const std::string text = "grid g (i=4096) { fill from=i*0x1000 entries=1 format=bf16 }\n";
    const Json data = page_data(cli({"--config", "h200", "--set", "crossbar.clusters=4096",
                                     scratch.write("p.s", text), "--html", "-"})
                                    .out);
    const Json& stage = data["extras"]["timeline"]["stages"].at(0);
    CHECK(stage["with_work"].integer() == 4096);
    CHECK(stage.compact().size() < 1'000'000);
    double least = HUGE_VAL;
    bool falls = true;
    for (const Json& unit : stage["units"].items()) {
        std::map<int, double> cycles = cycles_by_cause(unit["totals"], 6, 0, 2);
        const double waited = stage["cycles"].real() - cycles[static_cast<int>(Cause::working)] -
                              cycles[static_cast<int>(Cause::barrier)];
        falls = falls && waited <= std::exchange(least, waited);
    }
    CHECK(falls);
}

TEST_CASE("html: a user's text stays text") {
    const Scratch scratch;
    const std::string name = "</script><!--<b>{x}&amp;";
    const std::string program = scratch.write("p.s", "program \"" + name + "\"\ngrid g { fill }");
    const std::string page = cli({"analyze", "--config", "kohakutpu", program, "--html", "-"}).out;
    CHECK(page_data(page)["report"]["program"].text() == name);
    CHECK(page.find("<b>") == std::string::npos);
    CHECK(page.find("<!--") == std::string::npos);
}

TEST_CASE("html: a fault leaves a page that says so") {
    const Scratch scratch;
    const std::string page = scratch.path("page.html");
    const std::string program = scratch.write("p.s", "grid g { drain subtiles=4 fused }");
    cli_error({"--config", "kohakutpu", program, "--html", page}, 3);
    CHECK(contains(page_data(read_file(page))["extras"]["timeline"]["interruption"].text(),
                   "deadlock"));
}

}  // namespace tpusim::test
