#pragma once

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// Refuses a program that the machine cannot run, naming the stage and the instruction. Its time
/// does not depend on trip counts. Hazards and deadlocks are left to the simulator.
void check_program(const Program& program, const Machine& machine);

}  // namespace tpusim
