#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "isa/machine/machine.hpp"
#include "isa/program/instruction.hpp"

namespace tpusim {

struct Extent {
    Count rows = 1;
    Count columns = 1;
    [[nodiscard]] Count area() const { return checked_mul(rows, columns); }
    bool operator==(const Extent&) const = default;
};

/// One digit of an element's row-major number, and how far it moves in the stored matrix.
struct Axis {
    Count size = 1;
    Count row_step = 0;
    Count column_step = 0;
    bool operator==(const Axis&) const = default;
};

/// The fewest axes that place the elements alike.
std::vector<Axis> merged_axes(const std::vector<Axis>& axes);
/// `batch` matrices, each `pitch` rows below the one before.
std::vector<Axis> stacked_matrices(Count batch, Extent matrix, Count pitch);

/// How a tensor lies in memory. `axes`, outermost first, place its elements in one padded matrix.
/// That is cut into tiles, a tile into blocks and a block into elements, each row by row.
///
/// The host packs padding as zeros. A kernel leaves finite values in the padding of a block that
/// holds elements, and anything in a block that holds none.
struct TensorLayout {
    /// In elements.
    Extent block;
    /// In blocks.
    Extent tile;
    Extent tiles;
    std::vector<Axis> axes;

    /// Rows of `pitch` elements.
    static TensorLayout row_major(Extent matrix, Count pitch);
    /// Each of `batch` matrices is padded to whole tiles, and to `least` elements.
    static TensorLayout tiled(Count batch, Extent matrix, Extent block, Extent tile,
                              Extent least = {});

    /// The stored matrix, in elements.
    [[nodiscard]] Extent padded() const;
    [[nodiscard]] Count block_index(Count block_row, Count block_column) const;
    /// Calls `visit` with each element's offset in elements, in the tensor's row-major order.
    void for_each_offset(const std::function<void(Count)>& visit) const;
    /// Where it holds `batch` such matrices one below another, the rows from one to the next.
    [[nodiscard]] std::optional<Count> matrix_pitch(Count batch, Extent matrix) const;
    /// Whether every element lies at the same place in both.
    [[nodiscard]] bool same_as(const TensorLayout& other) const;
};

/// The blocks that a cluster fills and drains.
inline Extent entry_block(const Machine& machine) {
    return {machine.cluster.subtile, machine.cluster.entry_depth};
}
inline Extent subtile_block(const Machine& machine) {
    return {machine.cluster.subtile, machine.cluster.subtile};
}

/// A tensor in memory.
struct Stored {
    Count address = 0;
    TensorLayout layout;
    NumberFormat format = NumberFormat::fp16;
    /// The side that mxfp7 entries are packed for.
    Side side = Side::a;
    /// The scale of the whole tensor: it holds its values times 2 to this power.
    Count shift = 0;

    [[nodiscard]] Bytes block_bytes() const { return packed_bytes(format, layout.block.area()); }
    [[nodiscard]] Bytes size() const {
        return block_bytes() * (layout.padded().area() / layout.block.area());
    }
    /// Where the element at this offset lies; in a format of blocks, where its own block does.
    [[nodiscard]] Bytes offset_of(Count element) const {
        const Count area = layout.block.area();
        return block_bytes() * (element / area) +
               tpusim::block_bytes(format) * (element % area / traits(format).block);
    }
    /// The address of a block. Each index must move by whole tiles, or stay within one.
    [[nodiscard]] Affine block_address(const Affine& block_row, const Affine& block_column) const;
    /// `blocks` from that one on, row by row: one tile, or any rectangle where a tile is a block.
    [[nodiscard]] Window window(const Affine& block_row, const Affine& block_column,
                                Extent blocks) const;
};

}  // namespace tpusim
