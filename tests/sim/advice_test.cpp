#include <algorithm>

#include "isa/machine/config.hpp"
#include "sim/harness/findings.hpp"
#include "tests/support/linked.hpp"
#include "tests/workloads/model_configs.hpp"
#include "workloads/compile.hpp"
#include "workloads/probes/probes.hpp"

namespace tpusim::test {
namespace {

Json advised_report(const std::string& command, const std::string& machine, const std::string& what,
                    const std::string& flags) {
    return cli_json(command_words(command, machine, what, flags));
}

std::string advised_text(const std::string& machine, const std::string& what,
                         const std::string& flags) {
    return cli(command_words("analyze", machine, what, flags)).out;
}

const Json& advice_for(const Json& report, std::string_view resource) {
    const std::vector<Json>& all = report["advice"].items();
    const auto found = std::ranges::find(
        all, resource, [](const Json& each) { return std::string_view(each["resource"].text()); });
    REQUIRE(found != all.end());
    return *found;
}

/// The saving of the first advice in the simulator, and that of the best change there.
std::pair<double, double> simulated_savings(const Program& program, const Machine& machine) {
    Findings findings(program, machine);
    findings.advise();
    const double before = simulate(program, machine, {.values = false}).figures.cycles.real();
    std::vector<double> savings;
    for (const Improvement& each : findings.advice->changes()) {
        if (each.settings.empty()) continue;
        const Machine changed = with_better(*each.resource, machine).value().machine;
        savings.push_back(1 - simulate(program, changed, {.values = false}).figures.cycles.real() /
                                  before);
    }
    return {savings.front(), std::ranges::max(savings)};
}

}  // namespace

TEST_CASE("advice: a batch-1 decode is limited by gmem, and not by the array") {
    const std::string flags = "--dim length=1024 --option phase=decode";
    const Json report = advised_report("analyze", "h200", llama_3_8b(), flags);
    CHECK(report["analytic"]["bottleneck"].text() == "gmem");
    CHECK(report["advice"].at(0)["set"].compact() == R"(["gmem.bandwidth=9600GB/s"])");
    CHECK(advice_for(report, "array")["speedup"].real() < 1.01);
    CHECK(report["analytic"]["operators"].at(0)["bottleneck"].text() == "gmem");
    for (const Json& stage : report["analytic"]["stages"].items()) {
        if (stage["layer"].text().ends_with("mlp"))
            CHECK(stage["layer_bottleneck"].text() == "gmem");
        const Json& savings = stage["savings"];
        const auto most = std::ranges::max_element(savings.items(), {}, &Json::integer);
        CHECK(stage["bottleneck"].text() == savings.keys().at(most - savings.items().begin()));
    }
    const Json unadvised =
        advised_report("analyze", "h200", llama_3_8b(), flags + " --advice none");
    CHECK(unadvised["advice"].is_null());
    CHECK(unadvised["analytic"]["bottleneck"].text() == "gmem");
}

TEST_CASE("advice: a group's bottleneck is weighted by cycles, and is not its longest stage's") {
    const Scratch scratch;
    std::string text = "grid long layer=l { for i < 12 { gemm gm=8 gn=8 nk=8 format=bf16 } }\n";
    for (int i = 0; i < 40; ++i) text += "grid brief layer=l { gemm format=bf16 }\n";
    for (const char* flags : {"", "--advice none"}) {
        const Json analytic =
            advised_report("analyze", "h200", scratch.write("p.s", text), flags)["analytic"];
        CHECK(analytic["stages"].at(0)["bottleneck"].text() == "array");
        CHECK(analytic["stages"].at(0)["layer_bottleneck"].text() == "launch");
        CHECK(analytic["bottleneck"].text() == "launch");
    }
}

TEST_CASE("advice: its settings give its figure, on short and calibrated configs too") {
    const Scratch scratch;
    const std::string calibrated =
        scratch.write("c.yaml", "extends: h200\ncost: {gmem_bandwidth: 100 GB/s}\n");
    const std::string program = scratch.path("p.bin");
    for (const std::string machine : {"edge-npu", "kohakutpu", "wormhole", calibrated.c_str()}) {
        compile_summary(machine, "linear",
                        "--dim m=8,n=256,k=512 --option activation=relu -o " + program);
        const Json report = advised_report("analyze", machine, program, "");
        for (std::size_t i = 0; i < 4; ++i) {
            const Json& change = report["advice"].at(i);
            std::vector<std::string> line = {"analyze", "-c", machine, program, "--advice", "none"};
            for (const char* list : {"set", "hold"}) {
                for (const Json& word : change[list].items())
                    line.insert(line.end(), {"--set", word.text()});
            }
            INFO(machine, ": ", change.compact());
            if (!change["set"].items().empty())
                CHECK(cli_json(line)["analytic"]["cycles"].integer() == change["cycles"].integer());
        }
        if (machine == calibrated) CHECK(report["advice"].at(0)["resource"].text() == "gmem");
    }
}

TEST_CASE("advice: an array at its best is still named, with no key to set") {
    const Scratch scratch;
    const Json report =
        advised_report("analyze", "kohakutpu",
                       scratch.write("p.s", "grid g { for k < 40 { gemm gm=32 gn=32 } }"), "");
    CHECK(report["analytic"]["bottleneck"].text() == "array");
    CHECK(report["advice"].at(0)["set"].items().empty());
    CHECK(report["advice"].at(0)["speedup"].real() > 1.8);
}

TEST_CASE("advice: two limits that hide each other are named together") {
    const Scratch scratch;
    const std::string program = scratch.write(
        "p.s",
        "grid g (i=32) { for k < 400 { fill entries=64 from=32768*k + 13107200*i format=bf16 } }");
    const Json report = advised_report(
        "analyze", "h200", program,
        "--set gmem.bandwidth=200GB/s --set gmem.efficiency=1 --set l2.bandwidth=200GB/s");
    CHECK(report["advice"].at(0)["saving"].real() < 0.1);
    CHECK(contains(report["advice_together"]["resources"].compact(), "\"gmem\""));
    CHECK(contains(report["advice_together"]["resources"].compact(), "\"L2\""));
    CHECK(report["advice_together"]["resources"].items().size() == 2);
    CHECK(report["advice_together"]["set"].items().size() == 2);
    CHECK(report["advice_together"]["saving"].real() > 0.4);
}

TEST_CASE("advice: compiling anew also tries more clusters, and needs a kernel or a model") {
    const std::string flags = "--dim m=1024,n=1024,k=1024 --set crossbar.clusters=";
    const Json report = advised_report("analyze", "h200", "gemm", flags + "4 --advice recompile");
    CHECK(advice_for(report, "clusters")["cycles"].integer() ==
          advised_report("analyze", "h200", "gemm", flags + "8")["analytic"]["cycles"].integer());
    const Scratch scratch;
    CHECK(contains(
        cli_error({"analyze", "-c", "h200", scratch.write("p.s", "grid g { gemm format=bf16 }"),
                   "--advice", "recompile"}),
        "compiled already"));
}

TEST_CASE("advice: the report says where compiling anew changes the first gain") {
    // The tiles of a GEMV are just large enough for the memory that it was compiled for.
    const std::string flags = "--dim m=1,n=28672,k=4096";
    const Json faster =
        advised_report("analyze", "h200", "gemm", flags + " --set gmem.bandwidth=9600GB/s");
    const std::string text = advised_text("h200", "gemm", flags);
    CHECK(contains(text, "Compiled anew, the first gives"));
    CHECK(contains(text, fmt::format("x, {}. --advice recompile",
                                     duration_text(faster["analytic"]["time_ns"].real()))));
    const Scratch scratch;
    compile_summary("h200", "gemm", flags + " -o " + scratch.path("p.bin"));
    CHECK(advised_text("h200", scratch.path("p.bin"), "").find("Compiled anew") ==
          std::string::npos);
}

TEST_CASE("advice: an exchange's is about its links, and the simulator bears it out") {
    struct Collective {
        std::string machine;
        Count bytes = 0;
        std::string_view first;
    };
    const Collective all[] = {
        {"h200 chips.count=8", 1 << 25, "chip link"},
        {"h200 chips.count=16 nodes.bandwidth=5GB/s", 1 << 23, "node link"},
        {"h200 chips.count=16 nodes.latency=50us", 4096, "node latency"},
        {"tpuv4 chips.count=16", 4096, "link latency"},
        {"h200 chips.count=2 switch.reduces=false exchange.direct_bandwidth=10GB/s "
         "exchange.fenced_bandwidth=10GB/s exchange.flagged_bandwidth=10GB/s",
         1 << 21, "sender"},
        {"h200 chips.count=2 exchange.direct_setup=90us "
         "exchange.fenced_setup=90us exchange.flagged_setup=90us",
         4096, "exchange setup"}};
    for (const Collective& each : all) {
        INFO(each.machine);
        const Machine machine = linked_machine(each.machine);
        const Program program =
            compile(lone_kernel("all_reduce", {{"bytes", each.bytes}}), machine).program;
        Findings findings(program, machine);
        findings.advise();
        CHECK(findings.advice->changes().front().resource->name == each.first);
        CHECK(findings.bottleneck().starts_with(each.first));
        const std::pair<double, double> savings = simulated_savings(program, machine);
        CHECK(savings.first == savings.second);
        CHECK(savings.first > 0.15);
    }
}

TEST_CASE("advice: a machine that is not linked, or has no host to wait for, gets none on those") {
    const std::string tried =
        advised_report("analyze", "h200", "gemm", "--dim m=64,n=64,k=64")["advice"].compact();
    for (const char* key : {"links.", "nodes.", "exchange.", "interlink.", "host_turnaround"})
        CHECK(tried.find(key) == std::string::npos);
}

TEST_CASE("advice: a slow host limits a decode step, with advice or without") {
    const ConfigFile model = tiny_model("llama");
    const std::string flags =
        "--dim length=8 --option phase=decode --set dispatch.host_turnaround=2000000cycles";
    const Json report = advised_report("analyze", "h200", model.path(), flags);
    CHECK(report["analytic"]["bottleneck"].text() == "host");
    CHECK(report["advice"].at(0)["set"].compact() ==
          R"(["dispatch.host_turnaround=1000000cycles"])");
    CHECK(report["advice"].at(0)["cycles"].integer() ==
          report["analytic"]["cycles"].integer() - 1'000'000);
    CHECK(advised_report("analyze", "h200", model.path(),
                         flags + " --advice none")["analytic"]["bottleneck"]
              .text() == "host");
}

TEST_CASE(
    "advice: a long interlink wants credits, and a busy mover is named though no key speeds it") {
    const Dims dims = {{"meshes", 4}, {"a", 8}, {"b", 8}, {"n", 256}};
    const Machine machine = linked_machine("kohakutpu-4 interlink.delay=400cycles");
    const Program program = compile(lone_kernel("relayout", dims), machine).program;
    Findings findings(program, machine);
    findings.advise();
    CHECK(findings.bottleneck().starts_with("interlink "));
    for (std::size_t i = 0; i < 2; ++i)
        CHECK(findings.advice->changes().at(i).resource->name.starts_with("interlink "));
    const std::pair<double, double> savings = simulated_savings(program, machine);
    CHECK(savings.first >= 0.95 * savings.second);
    CHECK(savings.first > 0.2);

    // With no delay, words cross in 3 cycles and land in 7, so the movers wait and the links do
    // not.
    const std::string text =
        advised_text("kohakutpu-4", "relayout", "--dim meshes=4,a=16,b=16,n=512");
    CHECK(contains(text, "limited by mesh 1 mover"));
    CHECK(contains(text, "No key sets the rate of mesh 1 mover"));
}

TEST_CASE("advice: diff compiles a kernel once, and so reproduces a change") {
    const std::string flags = "--dim m=8,n=2048,k=2048";
    const Json change = advised_report("analyze", "a100", "gemm", flags)["advice"].at(0);
    const std::string second = flags + " --predict-only --second-set " + change["set"].at(0).text();
    CHECK(advised_report("diff", "a100", "gemm", second)["speedup"].real() ==
          doctest::Approx(change["speedup"].real()));
}

TEST_CASE("advice: on random programs and mixes of parts, the simulator bears out the first") {
    const std::vector<std::pair<Topology, StoreKind>> mixes = {
        {Topology::crossbar, StoreKind::l2},
        {Topology::crossbar, StoreKind::scratchpad},
        {Topology::mesh, StoreKind::none},
        {Topology::torus, StoreKind::l2}};
    Count close = 0;
    constexpr std::uint64_t kSeeds = 20;
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
        const std::size_t mix = seed % (mixes.size() + 1);
        const MachineRecipe recipe =
            mix == mixes.size() ? random_machine(CoreKind::in_order, seed)
                                : random_machine(mixes[mix].first, mixes[mix].second, seed);
        const Machine machine = recipe.load();
        const std::pair<double, double> savings =
            simulated_savings(random_probe(machine, seed, {.data = true}).program, machine);
        INFO("seed ", seed, ": ", recipe.flags());
        CHECK(savings.first >= savings.second - 0.1);
        if (savings.first >= 0.95 * savings.second) ++close;
    }
    CHECK(close >= 18);
}

}  // namespace tpusim::test
