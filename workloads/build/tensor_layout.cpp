#include "workloads/build/tensor_layout.hpp"

#include <algorithm>
#include <span>

namespace tpusim {
namespace {

template <typename Visit>
void walk_axes(std::span<const Axis> axes, Count row, Count column, const Visit& visit) {
    if (axes.empty()) return visit(row, column);
    for (Count i = 0; i < axes[0].size; ++i) {
        walk_axes(axes.subspan(1), row + i * axes[0].row_step, column + i * axes[0].column_step,
                  visit);
    }
}

Count stored_row(const std::vector<Axis>& axes, Count element) {
    Count row = 0;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        row += element % axis->size * axis->row_step;
        element /= axis->size;
    }
    return row;
}

}  // namespace

std::vector<Axis> merged_axes(const std::vector<Axis>& axes) {
    std::vector<Axis> merged;
    for (const Axis& axis : axes) {
        if (axis.size == 1) continue;
        if (!merged.empty() && merged.back().row_step == axis.size * axis.row_step &&
            merged.back().column_step == axis.size * axis.column_step) {
            merged.back() = {merged.back().size * axis.size, axis.row_step, axis.column_step};
        } else {
            merged.push_back(axis);
        }
    }
    return merged;
}

std::vector<Axis> stacked_matrices(Count batch, Extent matrix, Count pitch) {
    return {{batch, pitch, 0}, {matrix.rows, 1, 0}, {matrix.columns, 0, 1}};
}

TensorLayout TensorLayout::row_major(Extent matrix, Count pitch) {
    return tiled(1, matrix, {1, pitch}, {});
}

TensorLayout TensorLayout::tiled(Count batch, Extent matrix, Extent block, Extent tile,
                                 Extent least) {
    const Count tile_rows = checked_mul(block.rows, tile.rows);
    const Count tile_columns = checked_mul(block.columns, tile.columns);
    const Count pitch = round_up(std::max(matrix.rows, least.rows), tile_rows);
    const Extent tiles{checked_mul(batch, pitch / tile_rows),
                       ceil_div(std::max(matrix.columns, least.columns), tile_columns)};
    return {block, tile, tiles, stacked_matrices(batch, matrix, pitch)};
}

Extent TensorLayout::padded() const {
    return {checked_mul(tiles.rows, tile.rows * block.rows),
            checked_mul(tiles.columns, tile.columns * block.columns)};
}

Count TensorLayout::block_index(Count block_row, Count block_column) const {
    const Count tile_index =
        checked_mul(block_row / tile.rows, tiles.columns) + block_column / tile.columns;
    return checked_mul(tile_index, tile.area()) + block_row % tile.rows * tile.columns +
           block_column % tile.columns;
}

void TensorLayout::for_each_offset(const std::function<void(Count)>& visit) const {
    walk_axes(axes, 0, 0, [&](Count row, Count column) {
        visit(block_index(row / block.rows, column / block.columns) * block.area() +
              row % block.rows * block.columns + column % block.columns);
    });
}

std::optional<Count> TensorLayout::matrix_pitch(Count batch, Extent matrix) const {
    const Count pitch = batch == 1 ? padded().rows : stored_row(axes, matrix.area());
    if (merged_axes(axes) != merged_axes(stacked_matrices(batch, matrix, pitch))) return {};
    return pitch;
}

bool TensorLayout::same_as(const TensorLayout& other) const {
    return block == other.block && tile == other.tile && tiles == other.tiles &&
           merged_axes(axes) == merged_axes(other.axes);
}

Affine Stored::block_address(const Affine& block_row, const Affine& block_column) const {
    Affine blocks = layout.block_index(block_row.constant(), block_column.constant());
    const std::size_t indices =
        std::max(block_row.coefficients().size(), block_column.coefficients().size());
    for (std::size_t i = 0; i < indices; ++i) {
        const Count step =
            layout.block_index(block_row.coefficient(i), block_column.coefficient(i));
        if (step != 0) blocks = blocks + Affine::index(i) * step;
    }
    return blocks * block_bytes().count() + address;
}

Window Stored::window(const Affine& block_row, const Affine& block_column, Extent blocks) const {
    const Count row_pitch = layout.block_index(1, 0);
    if (blocks.rows == 1 || row_pitch == blocks.columns) {
        return {block_address(block_row, block_column)};
    }
    return {block_address(block_row, block_column), blocks.columns,
            (block_bytes() * row_pitch).count()};
}

}  // namespace tpusim
