#include "workloads/gemm/fused_operands.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// The host repeats the bias down one row of sub-tiles, so that it lines up with a tile.
Stored read_bias(Compilation& compilation, const GemmJob& job, const Stored& wanted) {
    const Count rows = wanted.layout.block.rows;
    const Count n = job.problem.n;
    const TensorId repeated = compilation.gathered(
        job.bias.value(), "rows", {job.problem.batch, rows, n},
        {{.dimensions = {{job.problem.batch, n, rows * n}, {rows, 0, n}, {n, 1, 1}}}});
    return compilation.read(repeated, wanted.layout, wanted.format);
}

Stored read_residual(Compilation& compilation, const GemmJob& job, const Stored& c) {
    const std::optional<Stored> stored = compilation.written(job.residual.value());
    if (stored && lies_like(*stored, c, compilation.machine())) return *stored;
    return job.read_residual ? job.read_residual(c)
                             : compilation.read(job.residual.value(), c.layout, c.format);
}

/// The axes that step down the rows nest, the outermost first.
bool row_holds_elements(const std::vector<Axis>& axes, Count row) {
    for (const Axis& axis : axes) {
        if (axis.row_step == 0) continue;
        if (row / axis.row_step >= axis.size) return false;
        row %= axis.row_step;
    }
    return row == 0;
}

}  // namespace

BlockSteps::BlockSteps(const Stored& stored) {
    const TensorLayout& layout = stored.layout;
    const Count block = stored.block_bytes().count();
    down = block * (layout.tile == Extent{} ? layout.tiles.columns : layout.tile.columns);
    across = block * (layout.tile.columns == 1 ? layout.tile.rows : 1);
}

bool lies_like(const Stored& stored, const Stored& c, const Machine& machine) {
    if (stored.format != c.format || stored.layout.block != c.layout.block) return false;
    if (!machine.core().strided_windows) return stored.layout.same_as(c.layout);
    TensorLayout placed = stored.layout;
    placed.axes = c.layout.axes;
    const bool in_strips = placed.tile.columns == 1 && placed.tiles.rows == 1;
    // C's padding is read too, and a store on the chip can end just after the tensor.
    const BlockSteps steps(stored);
    const Extent padded = c.layout.padded();
    const Bytes reach = Bytes(steps.down) * (padded.rows / placed.block.rows - 1) +
                        Bytes(steps.across) * (padded.columns / placed.block.columns - 1) +
                        stored.block_bytes();
    const bool overruns =
        stored.address >= kOnChipBase &&
        Bytes(stored.address - kOnChipBase) + reach > machine.addressed_store_size();
    return (in_strips || placed.tile == Extent{}) && placed.same_as(stored.layout) && !overruns;
}

void read_fused_operands(Compilation& compilation, const GemmJob& job, GemmOperands& operands) {
    if (operands.bias) operands.bias = read_bias(compilation, job, *operands.bias);
    if (operands.residual) operands.residual = read_residual(compilation, job, operands.c);
    if (!operands.mask) return;
    operands.mask = compilation.constant(
        "mask", operands.mask->layout, operands.mask->format,
        [&](Count row, Count) { return row_holds_elements(operands.c.layout.axes, row) ? 1 : 0; });
}

}  // namespace tpusim
