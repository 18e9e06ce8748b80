#include <fmt/format.h>

#include <cmath>

#include "analytic/predict.hpp"
#include "hw/standalone/simulate.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/formats/binary.hpp"
#include "isa/io/csv.hpp"
#include "tests/support/linked.hpp"
#include "tests/workloads/compiled.hpp"
#include "workloads/collectives/collective.hpp"
#include "workloads/compile.hpp"

namespace tpusim::test {
namespace {

Program collective_program(const Machine& machine, std::string_view kernel, const Dims& dims,
                           const Settings& settings = {}, bool data = false) {
    CompileOptions options;
    if (data) options.data_seed = 7;
    return compile(lone_kernel(std::string(kernel), dims, settings), machine, options).program;
}

/// Its values are right on every chip, which takes the time that one chip alone gives, and the
/// prediction is near that.
void check_collective(const Program& program, const Machine& machine, Count values) {
    const Simulation all = simulate(program, machine);
    const ValueCheck check = all.check.value_or(ValueCheck{});
    CHECK(check.values == values * machine.chips.count);
    CHECK(check.mismatches == 0);
    const Figures one = simulate(program, machine, {.values = false}).figures;
    CHECK(one.cycles == all.figures.cycles);
    const Prediction prediction = predict(program, machine);
    CHECK(prediction.figures.cycles.real() == doctest::Approx(one.cycles.real()).epsilon(0.15));
    CHECK(prediction.peak_ideal_ns <= prediction.ideal_ns * (1 + 1e-9));
    CHECK(prediction.ideal_ns <= machine.nanoseconds(one.cycles.real()));
    for (const CounterDeclaration& counter : counter_declarations()) {
        CHECK(one.counters.*counter.field == all.figures.counters.*counter.field);
        CHECK(one.counters.*counter.field == prediction.figures.counters.*counter.field);
    }
    Program bare = program;
    bare.host.clear();
    CHECK(assemble(disassemble(bare), "again.s") == bare);
    CHECK(decode_program(encode_program(bare), "again.bin") == bare);
}

TEST_CASE("collectives: every algorithm gives the right values on every kind of links") {
    struct Case {
        const char* machine;
        Count group;
        Count stride;
        std::vector<const char*> algorithms;
    };
    const std::vector<Case> cases = {
        {"h200 chips.count=4", 4, 1, {"direct", "two_shot", "ring", "switch"}},
        {"h200 chips.count=6 chips.per_node=3", 6, 1, {"direct", "ring", "hierarchical"}},
        {"h200 chips.count=8 chips.per_node=4", 4, 2, {"two_shot", "hierarchical"}},
        {"h200 chips.count=6 chips.per_node=3", 2, 1, {"auto"}},
        {"h200 chips.count=5 chips.topology=full", 5, 1, {"direct", "ring"}},
        {"tpuv4 chips.count=12 chips.shape=4x3 chips.wrap_from=3", 12, 1, {"direct", "by_axis"}},
        {"tpuv4 chips.count=16 chips.per_node=8 chips.shape=4x2", 16, 1, {"hierarchical"}},
        {"tpuv6e chips.count=8", 4, 2, {"two_shot", "ring", "by_axis"}},
        {"tpuv6e chips.count=15", 15, 1, {"direct", "by_axis"}},
        {"tpuv4 chips.count=7", 7, 1, {"direct", "ring"}},
        {"wormhole chips.count=6 chips.topology=ring", 3, 1, {"auto", "ring"}},
    };
    constexpr Count kPiece = 101;
    for (const Case& each : cases) {
        const std::string small = each.machine[0] == 'h' ? " crossbar.clusters=8" : "";
        const Machine machine = linked_machine(each.machine + small + " exchange.chunk=256B");
        const Dims dims = {
            {"bytes", 2 * kPiece * each.group}, {"group", each.group}, {"stride", each.stride}};
        for (const std::string_view kernel : kCollectiveNames) {
            const bool one_step = kernel == "all_to_all" || kernel == "send";
            for (const std::string algorithm : one_step ? std::vector{"auto"} : each.algorithms) {
                if (algorithm == "two_shot" && kernel != "all_reduce") continue;
                INFO(std::string(each.machine), " ", kernel, " ", algorithm);
                check_collective(
                    collective_program(machine, kernel, dims, {{"algorithm", algorithm}}, true),
                    machine, kPiece * (kernel == "reduce_scatter" ? 1 : each.group));
            }
        }
    }
}

TEST_CASE("collectives: slices overlap the phases, and keep the values") {
    const std::string quick =
        " crossbar.clusters=8 links.bandwidth=4B/cycle nodes.bandwidth=2B/cycle "
        "links.latency=9cycles nodes.latency=9cycles switch.latency=0ns exchange.chunk=1KiB "
        "exchange.fenced_setup=0ns exchange.flagged_payload=0 exchange.direct_buffer=0B";
    const std::vector<std::array<const char*, 3>> cases = {
        {"h200 chips.count=2", "all_reduce", "switch"},
        {"h200 chips.count=4 chips.per_node=2", "all_reduce", "hierarchical"},
        {"a100 chips.count=6 chips.per_node=3", "all_gather", "hierarchical"},
        {"a100 chips.count=6 chips.per_node=3", "reduce_scatter", "hierarchical"}};
    constexpr Count kPiece = 8192;
    for (const std::array<const char*, 3>& each : cases) {
        const Machine machine = linked_machine(each[0] + quick);
        const Count chips = machine.chips.count;
        const Program program = collective_program(
            machine, each[1], {{"bytes", 2 * kPiece * chips}}, {{"algorithm", each[2]}}, true);
        CHECK(contains(join(program.notes, "\n"), "slices"));
        check_collective(program, machine,
                         kPiece * (each[1] == std::string("reduce_scatter") ? 1 : chips));
    }
}

TEST_CASE("collectives: a chip sends what the algorithm should") {
    constexpr Count kBytes = 8 << 20;
    const Machine machine = linked_machine("h200 chips.count=8");
    const auto sent = [&](const Machine& on, const char* kernel, const char* algorithm) {
        const Program program =
            collective_program(on, kernel, {{"bytes", kBytes}}, {{"algorithm", algorithm}});
        return predict(program, on).figures.counters;
    };
    CHECK(sent(machine, "all_reduce", "ring").chip_link_bytes == kBytes / 8 * 14);
    CHECK(sent(machine, "all_reduce", "direct").chip_link_bytes == kBytes * 7);
    CHECK(sent(machine, "all_reduce", "switch").chip_link_bytes == kBytes / 8 * 9);
    CHECK(sent(machine, "all_gather", "ring").chip_link_bytes == kBytes / 8 * 7);
    CHECK(sent(machine, "all_to_all", "auto").chip_link_bytes == kBytes / 8 * 7);
    CHECK(
        sent(linked_machine("h200 chips.count=32"), "all_reduce", "hierarchical").node_link_bytes ==
        kBytes / 32 * 6);
}

TEST_CASE("collectives: an all-to-all keeps both directions of a torus busy") {
    constexpr Count kBytes = 32 << 20;
    const Machine machine = linked_machine("tpuv6e chips.count=256");
    const Program program = collective_program(machine, "all_to_all", {{"bytes", kBytes}});
    // A byte crosses 8 links on average, and a chip has 4 of 90 GB/s.
    const auto least = doctest::Approx(kBytes * 8.0 / 4 / 90).epsilon(0.1);
    CHECK(machine.nanoseconds(simulate(program, machine).figures.cycles.real()) == least);
    CHECK(machine.nanoseconds(predict(program, machine).figures.cycles.real()) == least);
}

TEST_CASE("collectives: the price chooses, and an option pins") {
    const auto chosen = [](const char* machine, Count bytes, const Settings& settings = {}) {
        return join(
            collective_program(linked_machine(machine), "all_reduce", {{"bytes", bytes}}, settings)
                .notes,
            "\n");
    };
    const char* node = "h200 chips.count=8";
    const Settings nccl = {{"library", "nccl"}};
    CHECK(contains(chosen(node, 8 << 10), "direct, direct protocol"));
    CHECK(contains(chosen(node, 2 << 20), "two_shot, direct protocol"));
    CHECK(contains(chosen(node, 8 << 10, nccl), "ring, flagged protocol"));
    CHECK(contains(chosen(node, 256 << 20), "switch"));
    CHECK(contains(chosen("a100 chips.count=8", 256 << 20), "ring, fenced protocol"));
    CHECK(contains(chosen("h200 chips.count=256", 256 << 20), "hierarchical"));
    CHECK(contains(chosen("tpuv4 chips.count=64", 256 << 20), "on 3 axes at once, both ways"));
    CHECK(contains(chosen(node, 8 << 10, {{"algorithm", "ring"}, {"protocol", "fenced"}}),
                   "ring, fenced protocol"));
    CHECK(contains(refusal_from([&] {
                       chosen("a100 chips.count=8", 64, {{"algorithm", "switch"}});
                   }),
                   "its algorithm may be direct or two_shot or ring"));
}

TEST_CASE("collectives: sizes and groups that do not divide are refused") {
    const auto error = [](const char* kernel, const std::string& flags) {
        return compile_error("h200", kernel, "--set chips.count=6 " + flags);
    };
    CHECK(contains(error("all_gather", "--dim bytes=1024"), "use 1032"));
    CHECK(contains(error("all_reduce", "--dim bytes=1024,group=4"), "do not divide"));
    CHECK(contains(error("all_reduce", ""), "--dim bytes=N"));
    CHECK(contains(error("all_to_all", "--option x=4:8"), "6 chips cannot share"));
    CHECK(contains(compile_error("kohakutpu", "send", "--dim bytes=64"), "no links"));
}

TEST_CASE("collectives: between kernels they need no relayout, and padding stays behind") {
    const Scratch scratch;
    const std::string file = scratch.write("net.yaml", R"(
tensors: {x: [rows, 40]}
stages:
  - {name: up, kernel: gemm, inputs: {a: x}, dims: {n: 48}}
  - {name: summed, kernel: all_reduce, inputs: {x: up}}
  - {name: gathered, kernel: all_gather, inputs: {x: summed}, dims: {group: 2, stride: 2}}
  - {name: down, kernel: gemm, inputs: {a: gathered}, dims: {n: 24}}
  - {name: turned, kernel: all_to_all, inputs: {x: down}, dims: {group: 2}}
  - {name: shared, kernel: reduce_scatter, inputs: {x: turned}, dims: {group: 2}}
  - {name: passed, kernel: send, inputs: {x: shared}}
)");
    const std::string gpus = "--set chips.count=4 --set crossbar.clusters=8";
    CHECK(values_checked("h200", file, "--dim rows=19", gpus) > 0);
    CHECK(values_checked("tpuv4", file, "--dim rows=3", "--set chips.count=4") > 0);

    std::vector<std::string> command = compile_words("h200", file, "--dim rows=1 " + gpus);
    command.front() = "run";
    const Json one = cli_json(command);
    command.emplace_back("--all-chips");
    const Json all = cli_json(command);
    CHECK(one["chips"]["simulated"].integer() == 1);
    CHECK(all["chips"]["simulated"].integer() == 4);
    CHECK(one["simulated"].compact() == all["simulated"].compact());
    const Json& stages = one["simulated"]["stages"];
    REQUIRE(stages.items().size() == 7);
    CHECK(stages.items()[1]["chip_link_bytes"].integer() == 3 * 48 * 2);
}

TEST_CASE("collectives: the GPUs predict measured NCCL calls" * needs_shared()) {
    Csv table = Csv::load(shared_path("nodes/collectives.csv"));
    table.take_header({"device", "op", "gpus", "bytes", "time_us"});
    std::map<std::string, Machine> machines;
    std::map<std::string, std::vector<double>> errors;
    for (const CsvRow& row : table.rows()) {
        const std::string name = fmt::format("{} chips.count={}", row.cell(0), row.cell(2));
        if (!machines.contains(name)) machines.emplace(name, linked_machine(name));
        const Machine& machine = machines.at(name);
        const Program program =
            collective_program(machine, row.cell(1), {{"bytes", table.integer(row, 3, "bytes")}},
                               {{"library", "nccl"}});
        const double us =
            machine.nanoseconds(predict(program, machine).figures.cycles.real()) / 1e3;
        errors[machine.name].push_back(std::abs(us / table.real(row, 4, "time_us") - 1));
    }
    CHECK(errors.size() == 4);
    for (const auto& device : errors) {
        double sum = 0;
        for (const double error : device.second) sum += error;
        CHECK(sum / static_cast<double>(device.second.size()) < 0.11);
    }
}

}  // namespace
}  // namespace tpusim::test
