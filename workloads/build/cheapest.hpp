#pragma once

#include <vector>

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// Stages that run in turn, as a program of their own.
Program program_of(std::vector<Grid> stages);

/// Which of some ways to do one thing, each a list of stages, takes the fewest predicted cycles.
std::size_t cheapest(const std::vector<std::vector<Grid>>& ways, const Machine& machine);

}  // namespace tpusim
