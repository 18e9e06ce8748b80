#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "workloads/vector/code.hpp"

// Work that vector cores do on each row of some matrices: the form of every vector kernel.

namespace tpusim {

/// Where a matrix's rows lie, in bytes. They come in bands of `RowJob::band_rows`.
struct RowView {
    Count address = 0;
    NumberFormat format = NumberFormat::fp16;
    Count band_stride = 0;
    Count row_stride = 0;
    /// Where a band's rows are interleaved, from one run of a row to the next; otherwise 0.
    Count run_stride = 0;
    /// The elements of a row that lie together: whole chunks.
    Count run = vec::kChunk;
};

/// As much of one row as a register holds. The code's length is already set to it.
struct Slice {
    Code& code;
    /// These take a register and the operand's position. Parameters follow the inputs.
    std::function<void(int, std::size_t)> load;
    std::function<void(int, std::size_t)> store;
};

/// The register that a sweep folds a row's slices into, and the scalar that it is then reduced to.
constexpr int kFolded = 8;
constexpr int kReduced = 0;

/// One way along a row.
struct RowSweep {
    std::function<void(const Slice&)> visit;
    /// `sum` or `max`. Where a job's last sweep has one, that is its output: one column.
    std::optional<vec::Reduction> fold;
    /// Turns the reduced scalar into what later sweeps need, at a length of one chunk.
    std::function<void(Code&)> then;
};

struct RowJob {
    Count rows = 1;
    Count columns = 1;
    Count band_rows = 1;
    /// Inputs are alike in format and interleaving, and so are outputs.
    std::vector<RowView> inputs;
    /// One contiguous row each, the same for all rows. Only the last sweep may load them.
    std::vector<RowView> parameters;
    /// The last sweep stores them. Each needs room for spare_bands() more.
    std::vector<RowView> outputs;
    std::vector<RowSweep> sweeps;
    /// How many such matrices lie side by side. Each starts a run.
    Count segments = 1;

    [[nodiscard]] Count bands() const { return ceil_div(rows, band_rows); }
    /// Cores get equal shares, so a job may run this far past its last band.
    [[nodiscard]] Count spare_bands() const { return bands() / 32; }
    [[nodiscard]] bool reduces() const { return sweeps.back().fold.has_value(); }
};

/// Of the stages whose vector cores take whole rows, the one with the fewest predicted cycles.
/// Refuses a job that the vector cores cannot run.
Grid row_stage(const RowJob& job, const Machine& machine);
/// One whose cores each take a row a step, while the next arrives. Nothing where two do not fit.
std::optional<Grid> row_by_row_stage(const RowJob& job, const Machine& machine);

}  // namespace tpusim
