#pragma once

#include "workloads/gemm/emit.hpp"
#include "workloads/gemm/lower.hpp"

// The formats that a GEMM reads and writes (docs/numbers.md).

namespace tpusim {

/// Sets the three formats of the job's problem. A computed operand whose format differs from the
/// one chosen is for quantised_operand().
GemmProblem choose_formats(Compilation& compilation, const GemmJob& job);

/// A computed operand in the scaled format of `wanted`, from a stage that this adds unless an
/// earlier GEMM's twin will do. `in_place` says whether the GEMM can read a layout as it lies.
Stored quantised_operand(Compilation& compilation, const GemmJob& job, TensorId id,
                         const Stored& wanted, const std::function<bool(const Stored&)>& in_place);

/// What a GEMM with weights reads the tensor as, if it is A and no stage makes it fp8.
NumberFormat multiplied_format(const Compilation& compilation, TensorId id);

/// Writes C, at the scale that suits its format.
Stored write_result(Compilation& compilation, const GemmJob& job, const GemmOperands& operands,
                    const TensorLayout& layout, bool split);

}  // namespace tpusim
