#pragma once

#include <vector>

#include "isa/figures/figures.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// The multiply-adds of the stages that have run, without padding. A stage that names no operator
/// counts all its own.
Count useful_macs(const Figures& figures, const Program& program);

/// The same for one run of each stage. One stage of an operator's call states the count of the
/// whole call, which is shared out here as the call's stages share its multiply-adds.
std::vector<double> useful_macs_by_stage(const Figures& figures, const Program& program);

/// Of the whole run's, those that the arrays do. They are never more than `macs`.
Count useful_array_macs(const Figures& figures, const Program& program);

/// Of one stage as it states them, over its repeats.
Count stated_useful_macs(const StageFigures& figures, const Stage& stage);

}  // namespace tpusim
