#pragma once

#include "workloads/build/memory_need.hpp"

namespace tpusim {

/// Sets what the reports of a compiled program need: each stage's operator and useful
/// multiply-adds, what a run serves, and the memory that it needs.
void add_program_facts(const Workload& workload, const Compilation& compilation,
                       const std::vector<LoweredCall>& lowered, Program& program);

/// Gives the wait between decode steps an operator and a note. It follows a pipeline's schedule,
/// which can hide the wait.
void name_host_wait(const Machine& machine, Program& program);

}  // namespace tpusim
