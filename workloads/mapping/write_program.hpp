#pragma once

#include "workloads/compile.hpp"
#include "workloads/mapping/plan.hpp"

namespace tpusim::lowering {

struct WrittenProgram {
    Program program;
    /// By Operand: where the clusters read or write it.
    std::array<Count, kOperands.size()> addresses{};
};

/// The checked program of a plan. Seeded inputs and expected results are those of `original`.
WrittenProgram write_program(const Plan& plan, const mapping::Problem& original,
                             const CompileOptions& options);

}  // namespace tpusim::lowering
