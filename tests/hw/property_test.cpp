#include <fmt/format.h>

#include <map>

#include "hw/standalone/simulate.hpp"
#include "hw/stats/observer.hpp"
#include "isa/figures/conservation.hpp"
#include "sim/harness/findings.hpp"
#include "tests/support/cli.hpp"
#include "workloads/probes/probes.hpp"

namespace tpusim::test {
namespace {

/// Counts the flits that enter the mesh for each endpoint, less those that leave it there.
class FlitBalance : public Observer {
public:
    void flit(const FlitCrossing& crossing) override {
        ++crossings;
        if (!crossing.from.router) ++owed[{crossing.destination.x, crossing.destination.y}];
        if (!crossing.to.router) --owed[{crossing.to.cell.x, crossing.to.cell.y}];
    }

    std::map<std::pair<int, int>, Count> owed;
    Count crossings = 0;
};

void check_stall_counts(const Simulation& simulation) {
    for (const UnitFigures& unit : simulation.units)
        CHECK(unit.by_cause.total() == simulation.figures.cycles);
    for (const StageFigures& stage : simulation.figures.stages) {
        ByCause charged;
        for (const InstructionFigures& instruction : stage.instructions)
            charged.add(instruction.cycles);
        CHECK(charged[Cause::working] == stage.by_cause[Cause::working]);
        CHECK(charged.total() <= stage.by_cause.total());
    }
}

void check_random_program(MachineRecipe recipe, std::uint64_t seed) {
    const Machine machine = recipe.load();
    const Probe probe = random_probe(machine, seed, {.data = true});
    INFO(recipe.flags(), "\n", probe.text);

    FlitBalance balance;
    const Simulation timed =
        simulate(probe.program, machine, {.values = false, .observer = &balance});
    const Simulation computed = simulate(probe.program, machine, {.read_back = {probe.output}});
    REQUIRE(computed.complete);
    CHECK(timed.figures.cycles == computed.figures.cycles);
    check_stall_counts(computed);
    if (machine.core().streamed_instructions)
        CHECK(balance.crossings == computed.figures.counters.link_transfers);
    for (const auto& [cell, flits] : balance.owed) CHECK(flits == 0);

    recipe.assignments.push_back(
        fmt::format("gmem.latency={}cycles", 3 * machine.gmem.latency.count() + 7));
    CHECK(simulate(probe.program, recipe.load(), {.read_back = {probe.output}}).read_back ==
          computed.read_back);
}

}  // namespace

TEST_CASE("property: random programs on random meshes end, lose no flit, and keep their values") {
    for (std::uint64_t seed = 1; seed <= 150; ++seed)
        check_random_program(random_machine(CoreKind::in_order, seed), seed);
}

TEST_CASE("property: random programs on random crossbars end and keep their values") {
    for (std::uint64_t seed = 1; seed <= 50; ++seed)
        check_random_program(random_machine(CoreKind::interlocked, seed), seed);
}

TEST_CASE("property: so do they on each mix of network and store, at up to 256 cores") {
    std::uint64_t seed = 0;
    for (const Topology topology : {Topology::crossbar, Topology::mesh, Topology::torus}) {
        for (const StoreKind store : {StoreKind::l2, StoreKind::scratchpad, StoreKind::none}) {
            Count most_cores = 0;
            for (int made = 0; made < 8 || most_cores < 256; ++made) {
                const MachineRecipe recipe = random_machine(topology, store, ++seed);
                const Machine machine = recipe.load();
                most_cores = std::max(most_cores, machine.cluster_count());
                if (made >= 8 && most_cores < 256) continue;
                check_random_program(recipe, seed);

                // With no data the program is larger, and fills the machine.
                const Probe probe = random_probe(machine, seed);
                INFO(recipe.flags(), "\n", probe.text);
                Findings findings(probe.program, machine);
                findings.simulate({.values = false});
                CHECK(findings.divergence->counts_agree());
                CHECK(conservation_faults(findings.best(), machine).empty());
                CHECK(findings.prediction.ideal_ns <=
                      machine.nanoseconds(findings.best().cycles.real()));
            }
        }
    }
}

}  // namespace tpusim::test
