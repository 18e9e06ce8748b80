#include <algorithm>

#include "workloads/attention/flash.hpp"

namespace tpusim {

Stored mask_table(Compilation& compilation, const std::vector<Count>& last_visible,
                  NumberFormat format) {
    // Beyond the widest block of keys, and exact in bf16.
    constexpr Count kFar = 256;
    const Extent matrix{std::ssize(last_visible), vec::kChunk};
    return compilation.constant(
        "mask", TensorLayout::row_major(matrix, matrix.columns), format,
        [&](Count row, Count lane) { return std::clamp(last_visible[row] - lane, -kFar, kFar); });
}

BlockedBatch::BlockedBatch(Compilation& compilation, TensorId id, Count batch, Extent matrix,
                           Extent blocks_of_tile, Count blocks, NumberFormat format)
    : tile(blocks_of_tile), pitch(blocks) {
    const Extent block{vec::kChunk, vec::kChunk};
    const bool unpadded = blocks == ceil_div(matrix.rows, block.rows);
    const std::optional<Stored> written = compilation.written(id);
    if (unpadded && written && written->format == format && written->layout.block == block &&
        written->layout.tile == Extent{}) {
        const std::optional<Count> rows = written->layout.matrix_pitch(batch, matrix);
        if (rows && *rows % block.rows == 0) {
            stored = *written;
            pitch = *rows / block.rows;
            return;
        }
    }
    stored = compilation.read(
        id, TensorLayout::tiled(batch, matrix, block, tile, {blocks * block.rows, 1}), format);
}

Window BlockedBatch::window(const Affine& matrix, const Affine& row, const Affine& column) const {
    return stored.window(matrix * pitch + row * tile.rows, column * tile.columns, tile);
}

}  // namespace tpusim
