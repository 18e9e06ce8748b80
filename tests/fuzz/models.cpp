#include <algorithm>
#include <cmath>

#include "analytic/predict.hpp"
#include "hw/standalone/simulate.hpp"
#include "isa/check/check.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/machine/config.hpp"
#include "isa/program/exchange_plan.hpp"
#include "tests/fuzz/targets.hpp"

namespace tpusim::fuzz {
namespace {

/// Two nodes, on which an exchange gets under way within the cycle limit.
const Machine& linked_chips() {
    static const Machine machine = load_machine(
        "h200", {"chips.count=4", "chips.per_node=2", "crossbar.clusters=8", "dispatch.launch=0ns",
                 "exchange.fenced_setup=0ns", "links.latency=50ns", "nodes.latency=200ns"});
    return machine;
}

void run_both_models(const Program& program, const Machine& machine) {
    accepts([&] {
        const double floor = predict(program, machine).ideal_ns;
        demand(std::isfinite(floor) && floor >= 0, "the floor is a time");
    });
    SimulationOptions options;
    options.cycle_limit = 3000_cy;
    simulate(program, machine, options);
}

}  // namespace

void models(std::string_view input) {
    Program program;
    if (!accepts([&] { program = assemble(input, "input"); }) || program.stages.empty()) return;
    const auto run_on = [&](const Machine& machine) {
        if (!accepts([&] { check_program(program, machine); })) return;
        try {
            accepts([&] { run_both_models(program, machine); });
        } catch (const MachineFault& fault) {
            demand(*fault.what() != '\0', "a fault has a message");
        }
    };
    for (const Machine& machine : machines()) run_on(machine);
    if (std::ranges::any_of(program.stages, is_exchange)) run_on(linked_chips());
}

}  // namespace tpusim::fuzz
