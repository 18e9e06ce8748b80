#pragma once

#include "workloads/gemm/lower.hpp"

namespace tpusim {

/// The bytes from a block to the one below it, and to the one beside it, within a tile or where
/// the tiles are single blocks.
struct BlockSteps {
    explicit BlockSteps(const Stored& stored);
    Count down;
    Count across;
};

/// Whether an epilogue can read `stored` as it lies, as the residual of `c`.
bool lies_like(const Stored& stored, const Stored& c, const Machine& machine);

/// Brings the bias, the residual and the mask of a job into memory. C's layout must have its axes.
void read_fused_operands(Compilation& compilation, const GemmJob& job, GemmOperands& operands);

}  // namespace tpusim
