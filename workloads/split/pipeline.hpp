#pragma once

#include "isa/machine/machine.hpp"
#include "workloads/split/plan.hpp"

namespace tpusim {

/// Gives a pipeline's stages their chips, and their runs on all chips and on the critical path.
///
/// A prefill ends when its last micro-batch does: one pass through all the pipeline's stages, and
/// the slowest of them once more for each other micro-batch. Decode steps are in their steady
/// state: a step takes one pass, or all the micro-batches through the slowest stage if that is
/// longer.
void schedule_pipeline(const SplitPlan& plan, const Machine& machine, Program& program);

}  // namespace tpusim
