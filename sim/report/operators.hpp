#pragma once

#include <string>

#include "isa/figures/figures.hpp"
#include "isa/io/json.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// The multiply-adds of the stages that have run, without padding. A stage that names no operator
/// counts all its own.
Count useful_macs(const Figures& figures, const Program& program);

/// Time, multiply-adds and DRAM traffic for each operator, the longest first. Those of decode steps
/// are apart from the prefill's.
Json operators_json(const Figures& figures, const Program& program, const Machine& machine);
/// The same as a table. Empty for a program of a kernel or two, whose stages say as much.
std::string operator_table(const Figures& figures, const Program& program, const Machine& machine,
                           bool full);

}  // namespace tpusim
