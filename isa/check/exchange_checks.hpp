#pragma once

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim::checks {

/// Refuses chips that the machine does not have.
void check_chip_range(const ChipRange& range, const Machine& machine);
void check_split(const Split& split, const Machine& machine);
/// Of a stage that holds an Exchange. One that passes cannot deadlock.
void check_exchange(const Stage& stage, const Machine& machine);

}  // namespace tpusim::checks
