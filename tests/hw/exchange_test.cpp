#include <fmt/format.h>

#include "analytic/predict.hpp"
#include "hw/standalone/simulate.hpp"
#include "isa/check/check.hpp"
#include "isa/figures/energy.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/formats/binary.hpp"
#include "isa/io/file.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/linked.hpp"

namespace tpusim::test {
namespace {

/// Links of 10 B a cycle and 100 cycles, on chips whose launches and memory cost next to nothing.
Machine plain_chips(const std::string& overrides) {
    return linked_machine(
        "tpuv4 dispatch.launch=0cycles dispatch.startup_reads=0 gmem.bandwidth=1e6B/cycle "
        "links.bandwidth=10B/cycle links.latency=100cycles nodes.bandwidth=1B/cycle "
        "nodes.latency=1000cycles exchange.chunk=256B " +
        overrides);
}

Program checked_exchange(const std::string& text, const Machine& machine) {
    Program program = assemble(text, "test.s");
    check_program(program, machine);
    return program;
}

/// Both models must give these cycles, with one chip standing for the rest or not.
void check_exchange_cycles(const std::string& overrides, const std::string& text, Count cycles) {
    INFO(overrides, ": ", text);
    const Machine machine = plain_chips(overrides);
    const Program program = checked_exchange(text, machine);
    const auto near = doctest::Approx(cycles).epsilon(0.002);
    CHECK(predict(program, machine).figures.cycles.real() == near);
    CHECK(simulate(program, machine).figures.cycles.real() == near);
    CHECK(simulate(program, machine, {.all_chips = true}).figures.cycles.real() == near);
}

std::string one_send(Count chips, Count peer) {
    return fmt::format("exchange (r={}) {{ send peer={} from=0 to=0x10000 size=10000 }}", chips,
                       peer);
}

TEST_CASE("exchange: a message takes its bytes over the link's rate, and each link's latency") {
    check_exchange_cycles("chips.count=8 chips.topology=switch", one_send(8, 3), 1100);
    check_exchange_cycles("chips.count=8 chips.topology=full", one_send(8, 3), 1100);
    check_exchange_cycles("chips.count=8 chips.topology=ring", one_send(8, -1), 1100);
    check_exchange_cycles("chips.count=8 chips.topology=ring links.efficiency=0.5", one_send(8, 1),
                          2100);
    // The last chip's message goes all the way back.
    check_exchange_cycles("chips.count=8 chips.topology=mesh chips.axes=1", one_send(8, 1), 1700);
    check_exchange_cycles("chips.count=8 chips.topology=switch chips.per_node=4", one_send(8, 4),
                          11000);
    check_exchange_cycles(
        "chips.count=2 exchange.fenced_setup=50cycles exchange.fenced_signal=7cycles",
        one_send(2, 1), 1157);
    check_exchange_cycles("chips.count=2 exchange.fenced_bandwidth=2B/cycle", one_send(2, 1), 5100);
}

TEST_CASE("exchange: messages share a link, and not its two directions") {
    const std::string twice =
        "exchange (r=8) {{ send peer=1 from=0 to=0 size=10000; send peer={} from=0 to=0 "
        "size=10000 }}";
    const auto with_peer = [&](Count peer) { return fmt::format(fmt::runtime(twice), peer); };
    check_exchange_cycles("chips.count=8 chips.topology=ring", with_peer(-1), 1100);
    check_exchange_cycles("chips.count=8 chips.topology=ring", with_peer(1), 2100);
    check_exchange_cycles("chips.count=8 chips.topology=switch", with_peer(-1), 2100);
    check_exchange_cycles("chips.count=8 chips.topology=full", with_peer(2), 1100);

    // Three chips' messages cross each link.
    const Machine ring = plain_chips("chips.count=8 chips.topology=ring");
    const Figures figures = simulate(checked_exchange(one_send(8, 3), ring), ring).figures;
    CHECK(figures.counters.chip_link_bytes == 30000);
    CHECK(figures.cycles >= 3100_cy);
    CHECK(figures.cycles <= 3300_cy);
}

TEST_CASE("exchange: the switch takes a sum's parts from all, and gives a multicast to all") {
    const std::string machine = "chips.count=4 chips.topology=switch switch.reduces=true";
    check_exchange_cycles(machine, "exchange (r=4) { reduce from=0 to=0 size=10000 }", 4100);
    check_exchange_cycles(machine + " switch.latency=30cycles switch.efficiency=0.5",
                          "exchange (r=4) { multicast from=0 to=0 size=10000 }", 8130);
}

TEST_CASE("exchange: slow memory limits it") {
    const Machine machine = plain_chips("chips.count=2 gmem.bandwidth=2B/cycle gmem.efficiency=1");
    const Program program = checked_exchange(one_send(2, 1), machine);
    const Prediction prediction = predict(program, machine);
    CHECK(prediction.stages[0].bottleneck == "gmem");
    CHECK(prediction.figures.cycles.real() == doctest::Approx(10000).epsilon(0.03));
    CHECK(simulate(program, machine).figures.cycles.real() == doctest::Approx(10000).epsilon(0.03));
}

TEST_CASE("exchange: long loops are multiplied out") {
    const Machine machine = plain_chips("chips.count=4 chips.topology=switch");
    const auto with_trips = [&](const char* text, Count trips) {
        return checked_exchange(fmt::format(fmt::runtime(text), trips), machine);
    };
    const char* in_step =
        "exchange (r=4) {{ for i < {0} {{ send peer=1 from=0 to=0 size=500; wait }} }}";
    const char* ahead =
        "exchange (r=4) {{ for i < {0} {{ send peer=i from=0 to=0 size=500 }}\n"
        "for i < {0} {{ wait; sum from=0 to=0 size=32 }} }}";
    const Figures billion = predict(with_trips(in_step, 1'000'000'000), machine).figures;
    CHECK(billion.cycles.real() == doctest::Approx(150e9).epsilon(1e-4));
    CHECK(billion.counters.chip_link_bytes == 500'000'000'000);
    for (const char* text : {in_step, ahead}) {
        const Program program = with_trips(text, 1003);
        const Figures simulated = simulate(program, machine).figures;
        const Figures predicted = predict(program, machine).figures;
        CHECK(predicted.cycles.real() == doctest::Approx(simulated.cycles.real()).epsilon(0.01));
        CHECK(predicted.counters.chip_link_bytes == simulated.counters.chip_link_bytes);
    }
    const Simulation stopped =
        simulate(with_trips(in_step, 1'000'000'000), machine, {.cycle_limit = 5000_cy});
    CHECK_FALSE(stopped.complete);
    CHECK(stopped.figures.cycles == 5000_cy);
    const char* to_itself = "exchange (r=4) {{ for i < {0} {{ send peer=0 size=0 }} }}";
    CHECK_FALSE(
        simulate(with_trips(to_itself, 1'000'000'000), machine, {.cycle_limit = 5000_cy}).complete);
}

TEST_CASE("exchange: the stored sample keeps its text, its bytes and its values") {
    const std::string path = source_path("tests/data/formats/exchange");
    const Program program = assemble(read_file(path + ".s"), "exchange.s");
    CHECK(assemble(disassemble(program), "again.s") == program);
    CHECK(decode_program(read_file(path + ".v1.bin"), "exchange.v1.bin") == program);
    const Json report =
        cli_json({"run", "--config", "h200", "--set", "chips.count=4", path + ".s"});
    CHECK(report["check"]["values"].integer() == 32 + 5 * 128);
    CHECK(report["check"]["mismatches"].integer() == 0);
}

TEST_CASE("exchange: a sum that does not wait reads what was there before") {
    const Machine machine = plain_chips("chips.count=2");
    const auto checked = [&](const char* wait) {
        const std::string text = fmt::format(
            "write address=0 data=bf16(1 * 16) chips=0\nwrite address=0 data=bf16(2 * 16) chips=1\n"
            "exchange (r=2) {{ send peer=1 from=0 to=64 size=32\n{}\n"
            "sum from=0 plus=64 to=128 size=32 }}\nexpect address=128 data=bf16(3 * 16)",
            wait);
        return simulate(checked_exchange(text, machine), machine).check.value_or(ValueCheck{});
    };
    CHECK(checked("wait").values == 32);
    CHECK(checked("wait").mismatches == 0);
    CHECK(checked("").mismatches == 32);
    CHECK(contains(checked("").first, "on chip 0 at 0x80, 1 for 3"));
}

TEST_CASE("exchange: units wait for communication, and links cost energy") {
    const Machine machine =
        plain_chips("chips.count=2 links.energy=32pJ energy.gmem_read=0pJ energy.gmem_write=0pJ");
    const Program program = checked_exchange(one_send(2, 1), machine);
    const Simulation run = simulate(program, machine);
    CHECK(run.figures.by_cause[Cause::communication] == run.figures.cycles * 4);
    CHECK(run.units[0].by_cause[Cause::communication] == run.figures.cycles);
    CHECK(energy_of(run.figures, program, machine).total_pj() == doctest::Approx(10000));
    CHECK(predict(program, machine).ideal_ns == doctest::Approx(machine.nanoseconds(1000)));
}

TEST_CASE("exchange: what cannot run is refused, with a fix") {
    const std::vector<std::array<const char*, 3>> cases = {
        {"", "(r=8) { }", "set chips.count to 8"},
        {"", "(a=2, b=2:1) { }", "make it a multiple of 2"},
        {"", "(r=4) chips=7 { }", "it needs 8 chips"},
        {"", "(r=4) { wait; send peer=1 from=0 to=0 size=32 }", "would deadlock"},
        {"", "(r=4) { for i < 1000000 { send peer=1 size=0; wait count=2 } }", "would deadlock"},
        {"", "(r=4) { send peer=r from=0 to=0 size=32 }", "peer is a distance"},
        {"", "(r=4) { send peer=[1, 1] from=0 to=0 size=32 }", "one for each"},
        {"", "(r=4) { send peer=1 from=0 to=0x7000000000 size=32 }", "gmem ends at"},
        {"", "(r=4) { send peer=1 from=0 to=0 size=32 signal=256 }", "use 0 to 255"},
        {"", "(r=4) { sum from=0 to=0 size=3 parts=2 }", "no whole number of bf16"},
        {"", "(r=4) chips=0 { send peer=1 size=0; wait }", "only part of a group"},
        {"", "(r=4) protocol=flagged { }", "exchange.flagged_payload"},
        {"", "(r=4) { reduce from=0 to=0 size=32 }", "no one switch"},
        {"", "(r=4) { view address=0 size=32 of=0 run=32 }", "move it to 0x10000000000"},
        {"", "(r=4) { view address=0x10000000000 size=64 of=0 run=32 }", "use 1 to 32"},
        {"chips.topology=switch", "(r=4) { multicast from=0 to=0 size=32 }", "switch.reduces"},
        {"chips.per_node=2 exchange.direct_buffer=1MiB", "(r=4) protocol=direct { }",
         "within a node"},
    };
    for (const std::array<const char*, 3>& each : cases) {
        const Machine machine = plain_chips(std::string("chips.count=4 ") + each[0]);
        const std::string text = std::string("exchange ") + each[1];
        CHECK(contains(refusal_from([&] { checked_exchange(text, machine); }), each[2]));
    }
}

TEST_CASE("chips: a machine that cannot link them is refused with the keys to set") {
    const std::vector<std::array<const char*, 2>> cases = {
        {"edge-npu chips.count=2", "set chips.topology"},
        {"h200 chips.count=12", "nodes of 8"},
        {"h200 chips.count=16 nodes.bandwidth=0GB/s", "set nodes.bandwidth"},
        {"h200 chips.count=4 chips.shape=2x2", "only a torus or a mesh"},
        {"tpuv4 chips.count=8 chips.shape=4x4", "4x4 holds 16 chips"},
        {"tpuv4 chips.shape=4xq", "no size of an axis"},
    };
    for (const std::array<const char*, 2>& each : cases) {
        CHECK(contains(refusal_from([&] { linked_machine(each[0]); }), each[1]));
    }
}

TEST_CASE("chips: each has its own cache, and those that run the same stages are simulated once") {
    const Machine machine = linked_machine("h200 chips.count=4 crossbar.clusters=8");
    const auto reads = [](const char* chips) {
        return fmt::format("grid {} {{ fill side=a from=0 entries=64 format=bf16 }}\n", chips);
    };
    const Program program = checked_exchange(
        reads("chips=(first=0 count=2)") + reads("chips=(first=2)") + reads("chips=(first=2)"),
        machine);
    const Simulation few = simulate(program, machine);
    const Simulation all = simulate(program, machine, {.all_chips = true});
    CHECK(few.chips_simulated == 2);
    CHECK(all.chips_simulated == 4);
    CHECK(few.figures.cycles == all.figures.cycles);
    for (const Figures& figures : {few.figures, all.figures, predict(program, machine).figures}) {
        CHECK(figures.stages[0].counters.gmem_read_bytes == 32768);
        CHECK(figures.stages[1].counters.gmem_read_bytes == 32768);
        CHECK(figures.stages[2].counters.gmem_read_bytes == 0);
    }
}

}  // namespace
}  // namespace tpusim::test
