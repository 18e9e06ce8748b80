#pragma once

#include "workloads/build/compilation.hpp"
#include "workloads/vector/code.hpp"

// Matrices as vector cores walk them when a register holds 16 columns of many rows. A *band* is
// the rows of one block, and a *strip* its columns; in a row-major matrix, one row and one chunk.

namespace tpusim {

Count band_rows(const Machine& machine);
Count strip_columns(const Machine& machine);
/// A GEMM's blocks where they are whole chunks, and otherwise rows of whole chunks.
TensorLayout banded_layout(Count batch, Extent matrix, const Machine& machine, Extent least = {});
/// Each strip lies row after row, so that a walk can start at any row. It has a spare row,
/// which a copy to fp8 may read.
TensorLayout strip_layout(Extent matrix, const Machine& machine);
/// The 16-bit format that a tensor was written in, or that the host packs it in. Refuses another.
NumberFormat row_format(const Compilation& compilation, TensorId id);

/// Where the rows of either layout lie, in bytes.
struct ColumnView {
    explicit ColumnView(const Stored& stored);

    /// The rows `first`, `first + step` and so on, where `step` is whole bands.
    [[nodiscard]] ColumnView every(Count step, Count first) const;
    [[nodiscard]] Count address_of(Count row) const;
    /// From a row to the one so many below it, which is whole bands.
    [[nodiscard]] Count distance(Count rows) const { return address_of(rows) - address; }

    Count address;
    /// 1 where every row is as far from the next.
    Count band;
    Count band_stride;
    Count row_stride;
    Count strip_stride;
};

/// The rows of a matrix, dealt to the instances of a grid: whole bands, or equal parts of one.
class RowTiles {
public:
    /// Tiles of up to `most` rows.
    RowTiles(Count rows, Count most, const Machine& machine);

    /// The rows of a tile in one band, and its bands.
    [[nodiscard]] Count in_band() const { return in_band_; }
    [[nodiscard]] Count bands() const { return bands_; }
    [[nodiscard]] Count rows() const { return in_band_ * bands_; }
    /// Those of all the tiles, which may be a few more than the matrix has.
    [[nodiscard]] Count covered() const { return rows() * parts_ * groups_; }

    void add_dimensions(Nest& nest);
    /// Of this instance's first row.
    [[nodiscard]] Affine address(const ColumnView& view) const;
    [[nodiscard]] Stride along_rows(const ColumnView& view) const;
    [[nodiscard]] Stride along_bands(const ColumnView& view) const;
    /// What a result needs after its end, for the rows that tiles run over by.
    [[nodiscard]] Bytes overrun(const TensorLayout& layout, NumberFormat format) const;

private:
    Count band_;
    Count in_band_;
    Count parts_;
    Count bands_ = 1;
    Count groups_;
    Affine group_;
    Affine part_;
};

}  // namespace tpusim
