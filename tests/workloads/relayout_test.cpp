#include <fmt/format.h>

#include "tests/workloads/compiled.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

/// The credits a byte of each route that the first relayout could take, and the one taken.
std::string routes_of(const std::string& machine, const std::string& flags) {
    const Json routes = compile_summary(machine, "relayout", flags)["relayouts"].at(0)["routes"];
    std::vector<std::string> prices;
    for (std::size_t i = 0; i < routes.items().size(); ++i) {
        const Json& route = routes.at(i);
        prices.push_back(fmt::format("{}={:g}{}", route["route"].text(),
                                     route["credits_per_byte"].real(),
                                     route["taken"].text() == "true" ? "*" : ""));
    }
    return join(prices, " ");
}

}  // namespace

TEST_CASE("relayout: the cheapest route that is open is taken") {
    CHECK(routes_of("kohakutpu", "--dim a=8,b=8") ==
          "in-place:scatter=32 in-place:gather=32 staging:scatter=6* staging:gather=34 "
          "gmem:scatter=36 gmem:gather=36");
    CHECK(routes_of("kohakutpu", "--dim a=8,b=8 --set staging.size=2016B") ==
          "in-place:scatter=32* in-place:gather=32 gmem:scatter=36 gmem:gather=36");
    CHECK(routes_of("h200", "--dim a=512,b=512") == "gmem:scatter=36* gmem:gather=36");
}

TEST_CASE("relayout: the config's keys set the prices") {
    CHECK(routes_of("kohakutpu",
                    "--dim a=64,b=8 --set credits.locality_penalty=2 --set credits.gmem_width=1") ==
          "staging:scatter=10* staging:gather=14 gmem:scatter=20 gmem:gather=20");
}

TEST_CASE("relayout: every route and order really moves the values") {
    for (const std::string route : {"in-place", "staging", "gmem"}) {
        for (const char* side : {"scatter", "gather"}) {
            const std::string flags =
                fmt::format("--dim a=9,b=7,c=5,n=32 --option order=acb --route {}:{}", route, side);
            INFO(flags);
            const Json report = compile_and_run("kohakutpu", "relayout", flags + " --data");
            const Count bytes = Count{9} * 7 * 5 * 32 * 2;
            CHECK(report["check"]["values"].integer() == bytes / 2);
            CHECK(report["simulated"]["stages"].items().size() == (route == "in-place" ? 1 : 2));
            CHECK(report["simulated"]["staging_write_bytes"].integer() ==
                  (route == "staging" ? bytes : 0));
        }
    }
    for (const std::string order : {"bac", "acb", "bca", "cab", "cba"}) {
        CHECK(values_checked("h200", "relayout", "--dim a=6,b=35,c=11 --option order=" + order) ==
              6 * 35 * 11 * 16);
    }
}

TEST_CASE("relayout: a route that cannot be taken is refused with the reason") {
    CHECK(contains(compile_error("h200", "relayout", "--dim a=8,b=8 --route staging"),
                   "0 B are free"));
    CHECK(contains(compile_error("kohakutpu", "relayout", "--dim a=64,b=64 --route in-place"),
                   "a unit holds 8 KiB"));
    CHECK(contains(compile_error("kohakutpu", "relayout", "--dim a=8,b=8 --route stageing"),
                   "staging"));
}

TEST_CASE("relayout: one that the machine cannot walk is a host round trip, with no stage") {
    CHECK(values_checked("kohakutpu", "relayout", "--dim a=8,b=5,n=3") == 120);
    const Scratch scratch;
    const std::string net =
        scratch.write("net.yaml",
                      "stages:\n"
                      "- {name: turned, kernel: relayout, dims: {a: 8, b: 5, n: 3}}\n"
                      "- {kernel: relu, inputs: {x: turned}}\n");
    const Json summary = compile_summary("kohakutpu", net);
    CHECK(
        contains(notes_of(summary), "host round trip, which is not priced: it moves runs of 6 B"));
    CHECK(summary["stages"].integer() == 1);
    CHECK(summary["unpriced_bytes"].integer() == 240);
    CHECK(values_checked("kohakutpu", net, "") == 2 * 120);
}

TEST_CASE("relayout: one whose result nothing reads is dropped") {
    const Scratch scratch;
    const auto chain = [&](const std::string& read) {
        return scratch.write(
            "net.yaml",
            "tensors: {x: [24, 16]}\nstages:\n"
            "- {name: turned, kernel: relayout, inputs: {x: x}, dims: {a: 4, b: 6}}\n"
            "- {kernel: relu, inputs: {x: " +
                read + "}}\n");
    };
    const Json dead = compile_summary("kohakutpu", chain("x"));
    CHECK(contains(notes_of(dead), "turned is dropped: nothing reads the result"));
    CHECK(dead["stages"].integer() == 1);
    CHECK(compile_summary("kohakutpu", chain("turned"))["stages"].integer() == 3);
    CHECK(values_checked("kohakutpu", chain("turned"), "") == 2 * 24 * 16);
}

TEST_CASE("relayout: link credits follow the shard axis") {
    const std::string flags = "--dim a=320,b=64,c=64,n=1,meshes=4 --option order=bca,shard=";
    CHECK(contains(notes_of(compile_summary("kohakutpu", "relayout", flags + "b")),
                   "the shard axis survives"));
    // Three quarters of 2.5 MiB change mesh, and the mean byte makes 1.25 hops of 4 credits.
    CHECK(contains(notes_of(compile_summary("kohakutpu", "relayout", flags + "a")),
                   "for 13,107,200 link credits"));
}

TEST_CASE("relayout: the compiler inserts one between kernels, as a stage that runs") {
    const Scratch scratch;
    const std::string net =
        scratch.write("net.yaml",
                      "tensors: {x: [m, k]}\nstages:\n"
                      "- {name: normed, kernel: rmsnorm, inputs: {x: x}}\n"
                      "- {name: gemm, kernel: gemm, inputs: {a: normed}, dims: {n: 24}}\n");
    for (const auto& [m, k] : {std::pair(32, 128), std::pair(37, 200)}) {
        const std::string flags = fmt::format("--dim m={},k={} --tile 16x24x64", m, k);
        const std::string notes = notes_of(compile_summary("kohakutpu", net, flags));
        CHECK(contains(notes, "changes its layout by staging:scatter"));
        CHECK(notes.find("host round trip") == std::string::npos);
        const Json report = compile_and_run("kohakutpu", net, flags + " --data");
        CHECK(report["check"]["values"].integer() == m * (k + 24));
        CHECK(report["simulated"]["stages"].at(1)["name"].text() == "gemm.move.normed.1");
    }
}

TEST_CASE("relayout: the report says whether the simulator agrees about the cheaper route") {
    const std::string flags = "--dim a=64,b=64 --simulate --set gmem.model=banked";
    const auto agrees = [&](const std::string& more) {
        return compile_summary("kohakutpu", "relayout", flags + more)["relayouts"]
                   .at(0)["simulator_agrees"]
                   .text() == "true";
    };
    CHECK(agrees(""));
    CHECK_FALSE(agrees(" --set staging.word_cycles=500cycles"));
    CHECK(contains(cli(compile_words("kohakutpu", "relayout", flags)).out,
                   "The simulator agrees with the credits: staging:scatter is the fastest."));
}
