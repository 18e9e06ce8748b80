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

double total_of(const Json& series) {
    double total = 0;
    for (const Json& value : series.items()) total += value.real();
    return total;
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
    const double cycles = stages.at(0)["cycles"].real() + stages.at(1)["cycles"].real();
    CHECK(timeline["cycles"].real() == cycles);
    const double working =
        stages.at(0)["by_cause"]["working"].real() + stages.at(1)["by_cause"]["working"].real();
    CHECK(total_of(timeline["by_cause"]["working"]) * cycles / timeline["columns"].real() ==
          doctest::Approx(working).epsilon(0.005));
    CHECK(timeline["units"].items().size() == 4);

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
