#include "hw/standalone/simulate.hpp"

#include "hw/build/program_run.hpp"
#include "hw/program/sparse_memory.hpp"
#include "hw/standalone/kernel.hpp"
#include "hw/standalone/simulate_chips.hpp"
#include "isa/check/fit.hpp"
#include "isa/program/exchange_plan.hpp"

namespace tpusim {

Simulation simulate(const Program& program, const Machine& machine,
                    const SimulationOptions& options) {
    const std::optional<Machine> adjusted = with_addressable_gmem(machine, program.memory);
    if (machine.chips.count > 1 || std::ranges::any_of(program.stages, is_exchange)) {
        return simulate_chips(program, adjusted ? *adjusted : machine, options);
    }
    begin_elaboration();
    SparseMemory memory;
    Chip chip(adjusted ? *adjusted : machine, memory,
              {.values = options.values && program.carries_data(), .observer = options.observer});
    ProgramRun run(chip, program, options);
    run.start();
    run_kernel();
    return run.take_result();
}

}  // namespace tpusim
