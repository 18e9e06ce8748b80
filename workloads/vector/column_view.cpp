#include "workloads/vector/column_view.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {

Count band_rows(const Machine& machine) {
    return blocks_are_chunks(machine) ? machine.cluster.subtile : 1;
}

Count strip_columns(const Machine& machine) {
    return blocks_are_chunks(machine) ? machine.cluster.subtile : vec::kChunk;
}

TensorLayout banded_layout(Count batch, Extent matrix, const Machine& machine, Extent least) {
    const Extent row{1, round_up(std::max(matrix.columns, least.columns), vec::kChunk)};
    return TensorLayout::tiled(
        batch, matrix, blocks_are_chunks(machine) ? subtile_block(machine) : row, {}, least);
}

TensorLayout strip_layout(Extent matrix, const Machine& machine) {
    TensorLayout layout = banded_layout(1, matrix, machine, {matrix.rows + 1, 1});
    if (blocks_are_chunks(machine)) std::swap(layout.tile.rows, layout.tiles.rows);
    return layout;
}

NumberFormat row_format(const Compilation& compilation, TensorId id) {
    const std::optional<Stored> stored = compilation.written(id);
    const NumberFormat format = stored ? stored->format : compilation.result_format();
    require_vector_format(compilation.machine(), format);
    if (element_bytes(format) != 2_B) {
        refuse("tensor {} was written as {}, and it takes 16 bits; cast it to {} first",
               excerpt(compilation.tensors()[id].logical.name), name(format),
               name(compilation.result_format()));
    }
    return format;
}

ColumnView::ColumnView(const Stored& stored)
    : address(stored.address),
      band(stored.layout.block.rows),
      band_stride((stored.block_bytes() * stored.layout.block_index(1, 0)).count()),
      row_stride(stored.block_bytes().count() / band),
      strip_stride((band == 1 ? element_bytes(stored.format) * vec::kChunk
                              : stored.block_bytes() * stored.layout.block_index(0, 1))
                       .count()) {
    if (stored.layout.tiles.rows == 1 && stored.layout.tile.columns == 1 &&
        (stored.layout.tile.rows > 1 || band == 1)) {
        band = 1;
        band_stride = row_stride;
    }
}

ColumnView ColumnView::every(Count step, Count first) const {
    ColumnView view = *this;
    view.address = address_of(first);
    view.band = 1;
    view.band_stride = view.row_stride = distance(step);
    return view;
}

Count ColumnView::address_of(Count row) const {
    return address + checked_mul(row / band, band_stride) + row % band * row_stride;
}

RowTiles::RowTiles(Count rows, Count most, const Machine& machine)
    : band_(band_rows(machine)),
      in_band_(divisor_up_to(std::min(rows, band_), most)),
      parts_(std::min(rows, band_) / in_band_) {
    // Equal tiles may run over by this part of the bands.
    constexpr Count kOverrunShare = 32;
    const Count all = ceil_div(rows, band_);
    if (parts_ == 1) bands_ = std::clamp<Count>(most / band_, 1, all);
    while (round_up(all, bands_) - all > all / kOverrunShare) --bands_;
    groups_ = ceil_div(all, bands_);
}

void RowTiles::add_dimensions(Nest& nest) {
    group_ = nest.dimension("band", groups_);
    part_ = nest.dimension("rows", parts_);
}

Affine RowTiles::address(const ColumnView& view) const {
    return group_ * view.distance(bands_ * band_) + part_ * (in_band_ * view.row_stride) +
           view.address;
}

Stride RowTiles::along_rows(const ColumnView& view) const { return {in_band_, view.row_stride}; }

Stride RowTiles::along_bands(const ColumnView& view) const {
    return {bands_, view.distance(band_)};
}

Bytes RowTiles::overrun(const TensorLayout& layout, NumberFormat format) const {
    const Extent matrix = layout.padded();
    return element_bytes(format) * (std::max<Count>(covered() - matrix.rows, 0) * matrix.columns);
}

}  // namespace tpusim
