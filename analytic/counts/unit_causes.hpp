#pragma once

#include "isa/figures/figures.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// Sets each stage's `vector_by_cause`, from its `by_cause` and its instructions' cycles.
void divide_causes_by_kind(const Program& program, const Machine& machine, Figures& figures);

}  // namespace tpusim
