#include "isa/io/file.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {

TEST_CASE("docs: the reference pages are current; scripts/update-docs rewrites them") {
    CHECK((cli({"config", "--keys"}).out == read_text(source_path("docs/config-keys.md"))));
    CHECK((cli({"figures"}).out == read_text(source_path("docs/figures.md"))));
}

TEST_CASE("docs: the first sample of assembly text runs, and gives what it expects") {
    const std::string page = read_text(source_path("docs/programs.md"));
    const std::size_t start = page.find("```\n") + 4;
    const Scratch scratch;
    const Json report =
        cli_json({"--config", "kohakutpu",
                  scratch.write("p.s", page.substr(start, page.find("```", start) - start))});
    CHECK(report["check"]["values"].integer() == 1024);
}

TEST_CASE("docs: every field of a run's report is defined") {
    const Scratch scratch;
    const std::string page = cli({"figures"}).out;
    const Json report =
        cli_json({"--config", "kohakutpu", scratch.write("p.s", "grid g { fill; gemm; drain }")});
    for (const char* model : {"simulated", "analytic"}) {
        for (const Json* part : {&report[model], &report[model]["stages"].at(0)}) {
            for (const std::string& field : part->keys())
                CHECK_MESSAGE(page.find(field + "`") != std::string::npos, field);
        }
    }
}

}  // namespace tpusim::test
