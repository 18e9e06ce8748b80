#include "isa/io/file.hpp"
#include "tests/support/trace_file.hpp"
#include "tests/workloads/compiled.hpp"

namespace tpusim::test {
namespace {

std::vector<std::string> run_on_chips(const std::string& machine, const std::string& what,
                                      const std::string& flags) {
    std::vector<std::string> command = compile_words(machine, what, flags);
    command.front() = "run";
    return command;
}

constexpr std::string_view kTinyLlama =
    R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 128, "vocab_size": 64,
        "intermediate_size": 128, "num_attention_heads": 2})";

TEST_CASE("chips: a trace's links carry the bytes that the report counts") {
    const Scratch scratch;
    const std::string path = scratch.path("trace.json");
    const std::string vcd = scratch.path("trace.vcd");
    std::vector<std::string> command =
        run_on_chips("h200", "all_reduce",
                     "--dim bytes=4194304 --set chips.count=8 --set chips.per_node=4 "
                     "--set crossbar.clusters=8");
    command.insert(command.end(), {"--trace", path, "--vcd", vcd});
    const Json figures = cli_json(command)["simulated"];
    const TraceFile trace(path);
    const auto carried = [&](const std::string& link) {
        const auto& samples = trace.counters.at("Between chips/" + link);
        double bytes = 0;
        for (std::size_t i = 1; i < samples.size(); ++i) {
            bytes += samples[i - 1].second *
                     static_cast<double>(samples[i].first - samples[i - 1].first);
        }
        return doctest::Approx(bytes).epsilon(1e-3);
    };
    CHECK(figures["chip_link_bytes"].real() == carried("chip link out"));
    CHECK(figures["node_link_bytes"].real() == carried("node link out"));
    CHECK(figures["node_link_bytes"].real() == carried("node link in"));
    CHECK(trace.find("/state", "communication", 0, figures["cycles"].integer()).size() == 16);
    CHECK(contains(read_file(vcd), "node_link_out"));
}

TEST_CASE("chips: a model's figures are the same with one chip for all, and the report says so") {
    const Scratch scratch;
    const std::string model = scratch.write("config.json", kTinyLlama);
    const std::vector<std::array<const char*, 3>> cases = {
        {"h200", "--set crossbar.clusters=8 --set gmem.model=banked --dim tp=2,dp=2",
         "4 chips on a switch; 1 simulated"},
        {"tpuv4", "--dim tp=2,pp=2", "4 chips in a 2x2x1 mesh; 2 simulated"}};
    for (const std::array<const char*, 3>& each : cases) {
        std::vector<std::string> command = run_on_chips(
            each[0], model, std::string("--set chips.count=4 --dim batch=2,length=16 ") + each[1]);
        CHECK(contains(cli(command).out, each[2]));
        const Json few = cli_json(command);
        command.emplace_back("--all-chips");
        const Json all = cli_json(command);
        CHECK(few["chips"]["simulated"].integer() < 4);
        CHECK(all["chips"]["simulated"].integer() == 4);
        CHECK(few["simulated"].compact() == all["simulated"].compact());
    }
}

TEST_CASE("chips: options pin a model's all-reduces") {
    const Scratch scratch;
    const std::string model = scratch.write("config.json", kTinyLlama);
    const auto notes = [&](const std::string& flags) {
        return notes_of(
            compile_summary("h200", model, "--set chips.count=2 --dim length=16 " + flags));
    };
    CHECK(contains(notes(""), "all_reduce of 4 KiB on 2 chips: direct, direct protocol"));
    CHECK(contains(notes("--option library=nccl"), "2 chips: ring, flagged protocol"));
    CHECK(contains(notes("--option algorithm=switch"), "2 chips: switch, fenced protocol"));
}

}  // namespace
}  // namespace tpusim::test
