#pragma once

#include <string>
#include <vector>

#include "workloads/build/compilation.hpp"
#include "workloads/vector/functions.hpp"
#include "workloads/vector/row_job.hpp"

namespace tpusim {

/// Whether several vector cores share a row.
enum class RowSplit : std::uint8_t { where_quicker, never, always };

/// One vector stage of a kernel, over tensors of `matrix` elements.
struct VectorWork {
    Extent matrix;
    std::vector<TensorId> inputs;
    /// Tensors of one row.
    std::vector<TensorId> parameters;
    std::vector<TensorId> outputs;
    std::vector<RowSweep> sweeps;
    /// Of inputs that the host supplies, and of the outputs. Absent is the usual one, and the
    /// inputs'.
    std::optional<NumberFormat> input_format;
    std::optional<NumberFormat> output_format;
    /// Names the stage, where the kernel has others.
    std::string part;
    RowSplit split = RowSplit::where_quicker;
    /// For lower_rows(): each row is this many, side by side, as its heads are.
    Count segments = 1;
};

/// For work that needs whole rows. They may be row-major, or in an interlocked core's blocks.
void lower_rows(Compilation& compilation, const VectorWork& work);
/// For work that treats every element alike, and so takes any layout.
void lower_elements(Compilation& compilation, const VectorWork& work);

/// `function` of the first input, then `combine` with the second if there is one.
RowSweep element_sweep(const Function& function, std::optional<vec::Opcode> combine = {});
/// A softmax of `gain` times the first input, plus the second where it is `masked`.
std::vector<RowSweep> softmax_sweeps(double gain, bool masked);
/// For references.
void exact_softmax(std::span<double> row);

/// That of the first input that a kernel wrote, or else what the host packs.
NumberFormat format_of_inputs(const Compilation& compilation, const VectorWork& work);
/// Whether its rows lie one below another, in blocks that are not gathered into tiles.
bool is_plain_matrix(const Stored& stored, Extent matrix);
/// Row-major, with each row padded to whole words and chunks.
TensorLayout word_rows(Extent matrix, NumberFormat format);
/// Whether each row of an interlocked core's blocks is whole chunks.
bool blocks_are_chunks(const Machine& machine);
/// An input as it lies, if it is a matrix in the blocks of `layout`; otherwise in `layout`.
Stored read_in_like_blocks(Compilation& compilation, TensorId id, Extent matrix,
                           const TensorLayout& layout, NumberFormat format);
/// For a matrix that is row-major, or in blocks of chunks.
RowView view_of_rows(const Stored& stored);

}  // namespace tpusim
