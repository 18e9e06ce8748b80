#pragma once

#include <functional>

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// One GEMM of a kernel.
struct GemmJob {
    /// Its formats are left to lower_gemm().
    GemmProblem problem;
    TensorId a = 0;
    TensorId w = 0;
    TensorId c = 0;
    /// Where tensor `c` is not simply the batch of results: its axes, given the rows from one
    /// result to the next.
    std::function<std::vector<Axis>(Count pitch)> c_axes;
    const Epilogue* epilogue = nullptr;
    /// Names its stages, where the kernel has others.
    std::string part;
    /// Whether computed operands are quantised where the others are fp8.
    bool quantises = true;
    /// Otherwise both operands are activations, as in attention.
    bool has_weights = true;
    /// What the epilogue adds: a number for each column of each matrix, and a tensor like C.
    std::optional<TensorId> bias;
    std::optional<TensorId> residual;
    /// With GemmProblem::strip_rows, brings A into memory. It is given the format, and the size of
    /// all that the GEMM reads.
    std::function<Stored(const Stored& wanted)> read_a;
    /// Optional: brings the residual into a layout that places its elements as C's does.
    std::function<Stored(const Stored& c)> read_residual;
    /// Where the rows of C that hold no element must be zero: the bytes before C that must be too.
    std::optional<Bytes> zero_lead;
};

/// The predicted cycles of its best tiling, unless a lower bound shows that they are not under
/// `limit`. It adds nothing to the program, and needs no layouts.
std::optional<Cycles> price_gemm(Compilation& compilation, const GemmJob& job,
                                 std::optional<Cycles> limit);

/// Searches for a tiling, reads A and W, writes C and adds the stages.
void lower_gemm(Compilation& compilation, GemmJob job);
/// Each is named after the job's part and its own name.
void add_gemm_stages(Compilation& compilation, const GemmJob& job, std::vector<Stage> stages);

}  // namespace tpusim
