#include "isa/io/csv.hpp"
#include "tests/sim/sweep_support.hpp"

namespace tpusim::test {
namespace {

Words latency_sweep(const Words& more) {
    Words words = {"sweep",          "--config=h200",
                   "gemm",           "--dim=m=64,n=64,k=64",
                   "--compile-once", "--vary=gmem.latency=100,5000cycles"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

Count simulated_points(const Json& table) {
    return std::ranges::count_if(table["points"].items(), [](const Json& point) {
        return point["status"].text() == "simulated";
    });
}

}  // namespace

TEST_CASE("sweep: the best three are simulated unasked, and a ranking that holds is said to") {
    const Words words = latency_sweep({"--vary=l2.latency=100,900cycles"});
    const Json table = cli_json(words);
    CHECK(simulated_points(table) == 3);
    CHECK(table["ranking"]["simulated_order"].compact() == "[0,1,2]");
    CHECK(table["ranking"]["changed"].text() == "false");
    CHECK(table["ranking"]["rivals"].integer() == 0);
    CHECK(contains(cli(words).out, "The simulator keeps the order of the 3 points"));

    const Json unchecked = cli_json(latency_sweep({"--simulate=0"}));
    CHECK(simulated_points(unchecked) == 0);
    CHECK(unchecked["ranking"]["findings"].items().empty());
}

TEST_CASE("sweep: it names two points of which the one with more of a resource is slower") {
    const auto ranking = [](const std::string& axis) {
        return cli_json({"sweep", "--config=kohakutpu", "--set=gmem.model=banked", "gemm",
                         "--dim=m=64,n=64,k=128", "--compile-once", "--simulate=0",
                         "--vary=noc.hop_cycles=5,6cycles", "--vary=" + axis})["ranking"];
    };
    CHECK(ranking("gmem.latency=8,128cycles")["reversals"].items().empty());
    CHECK(ranking("gmem.reads_in_flight=2,1")["reversals"].items().empty());

    // The DRAM answers in order, so one port's many reads hold up the other's.
    const Json found = ranking("gmem.reads_in_flight=64,1,2");
    REQUIRE(found["reversals"].items().size() == 1);
    const Json& reversal = found["reversals"].at(0);
    CHECK(reversal["with_more"].integer() % 3 == 0);
    CHECK(reversal["with_less"].integer() == reversal["with_more"].integer() + 2);
    CHECK(reversal["slower_pct"].real() > 5);
    CHECK(contains(found["findings"].at(0).text(), "has more gmem.reads_in_flight than point"));
}

TEST_CASE("sweep: it names a larger mesh that is slower, and no mesh that only differs") {
    const auto ranking = [](const std::string& far_row) {
        const std::string near = "xxx vec xxx / mag mat xxx / xxx xxx xxx";
        const std::string far = "xxx xxx xxx xxx xxx / " + far_row + " / xxx xxx xxx xxx xxx";
        return cli_json({"sweep", "--config=kohakutpu", "--set=noc.hop_cycles=1000cycles", "gemm",
                         "--dim=m=4,n=4,k=32", "--simulate=0",
                         "--vary=mesh.layout=" + far + "," + near})["ranking"];
    };
    const Json found = ranking("mag nul mat mat vec");
    REQUIRE(found["reversals"].items().size() == 1);
    CHECK(found["reversals"].at(0)["with_more"].integer() == 0);
    CHECK(contains(found["findings"].at(0).text(), "has a larger mesh.layout than point 1"));

    CHECK(ranking("mag nul nul mat vec")["reversals"].items().empty());
    // This one has a cluster more, and lacks the vector core.
    CHECK(ranking("mag nul mat mat xxx")["reversals"].items().empty());
}

TEST_CASE("sweep: no limit is not taken for less of a resource") {
    const Json table = cli_json({"sweep", "--config=h200", "copy", "--dim=m=512,n=512",
                                 "--simulate=0", "--vary=l2.misses_in_flight=0,4"});
    CHECK(table["points"].at(1)["analytic"]["cycles"].integer() >
          2 * table["points"].at(0)["analytic"]["cycles"].integer());
    CHECK(table["ranking"]["reversals"].items().empty());
}

TEST_CASE("sweep: it says where the simulator changes the ranking") {
    // Only the prediction reads this key, so it ranks points 2 and 3 too low.
    const Words wrong = {"sweep",
                         "--config=h200",
                         "gemm",
                         "--dim=m=64,n=64,k=64",
                         "--compile-once",
                         "--vary=cost.launch=1,1000000cycles",
                         "--vary=gmem.latency=100,5000cycles"};
    const Json ranking = cli_json(wrong)["ranking"];
    CHECK(ranking["predicted_order"].compact() == "[0,1,2]");
    CHECK(ranking["simulated_order"].compact() == "[0,2,1]");
    CHECK(ranking["changed"].text() == "true");
    CHECK(ranking["worst_error_pct"].real() > 1000);
    CHECK(contains(cli(wrong).out, "The simulator changes the ranking"));

    // The launch is really slow here, so the point that was not simulated could be the best.
    const Words hopeful = latency_sweep(
        {"--set=dispatch.launch=1000000cycles", "--set=cost.launch=1cycles", "--simulate=1"});
    CHECK(cli_json(hopeful)["ranking"]["rivals"].integer() == 1);
}

TEST_CASE("sweep: a simulation that the budget cuts off is no failure, and a resume runs it") {
    const Scratch scratch;
    const std::string folder = scratch.path("out");
    const Json cut = cli_json(latency_sweep({"--simulate-seconds=0", "-o", folder}));
    CHECK(cut["points"].at(0)["status"].text() == "predicted");
    CHECK(cut["ranking"]["dropped"].integer() == 2);
    CHECK(contains(cli({"sweep", "--resume", folder}).out, "not simulated within 0 s"));
    CHECK(simulated_points(cli_json({"sweep", "--resume", folder, "--simulate=2"})) == 2);
    CHECK(contains(cli_error(latency_sweep({"--simulate-seconds=-1"})), "simulate-seconds"));

    // This one would take minutes.
    const Json huge = cli_json({"sweep", "--config=kohakutpu", "gemm", "--dim=m=16384,n=16384",
                                "--vary=dim.k=16384", "--tile=128x128", "--simulate-seconds=0.1"});
    CHECK(huge["ranking"]["dropped"].integer() == 1);
}

TEST_CASE("sweep: a point's warnings reach the table, the CSV, the JSON and the page") {
    const Scratch scratch;
    const std::string folder = scratch.path("out");
    const Json quiet = cli_json(latency_sweep({"--simulate=0", "--jobs=1", "-o", folder}));
    CHECK(quiet["points"].at(0)["analytic"]["warnings"].compact() == "[]");

    const std::string journal = folder + "/journal/local-1.jsonl";
    std::string text = read_file(journal);
    const std::string none = R"("warnings":[])";
    text.replace(
        text.find(none), none.size(),
        R"("warnings":[{"regime":"one","reason":"First."},{"regime":"two","reason":"B"}])");
    write_file(journal, text);
    const Words again = {"sweep", "--resume", folder, "--html", scratch.path("page.html")};
    const std::string summary = cli(again).out;
    CHECK(contains(summary, "one two"));
    CHECK(contains(summary, "1 point is in doubt (one). At point 0: First."));
    CHECK(cli_json(again)["points"].at(0)["analytic"]["warnings"].at(1)["regime"].text() == "two");
    CHECK(contains(read_file(scratch.path("page.html")), R"(["one","two"])"));
    Csv table = Csv::load(folder + "/results.csv");
    const CsvRow header = table.take_header({"analytic.warnings"});
    CHECK(table.rows().at(0).cell(header.find("analytic.warnings").value_or(0)) == "one two");
}

}  // namespace tpusim::test
