#include "workloads/attention/operands.hpp"

#include <algorithm>
#include <numbers>

#include "isa/vector/instruction.hpp"
#include "workloads/build/cheapest.hpp"

namespace tpusim {
namespace {

/// A hidden key weighs 0, but its value must still be finite. A GPU's copy engine gives zeros past
/// a tensor's end for nothing, and this host step stands for that.
void clear_block_rows(Compilation& compilation, const Stored& stored, Count first, Count rows) {
    if (rows == 0) return;
    const Bytes row = stored.block_bytes() * stored.layout.tiles.columns;
    compilation.add_host_step(HostWrite{stored.address + (row * first).count(),
                                        std::vector<std::uint8_t>((row * rows).count())});
}

}  // namespace

Stored mask_table(Compilation& compilation, const std::vector<Count>& last_visible, Count keys,
                  NumberFormat format) {
    // Above this bf16 skips whole numbers, but holds the chunk's start, which compares alike.
    constexpr Count kExact = 256;
    const Extent matrix{std::ssize(last_visible), vec::kChunk};
    return compilation.constant("mask", TensorLayout::row_major(matrix, matrix.columns), format,
                                [&](Count row, Count lane) {
                                    const Count last = std::clamp(last_visible[row] - lane, -kExact,
                                                                  std::max(keys, kExact));
                                    return last > kExact ? last / vec::kChunk * vec::kChunk : last;
                                });
}

void scale_and_cap(Code& code, double gain, double softcap) {
    using vec::Opcode;
    if (softcap == 0) return code.apply(Opcode::mul, 0, vec::v(0), code.number(gain));
    // tanh(x) = 2 / (1 + exp(-2 x)) - 1
    code.apply(Opcode::mul, 0, vec::v(0), code.number(-2 * gain / softcap * std::numbers::log2e));
    code.apply(Opcode::exp2, 0, vec::v(0));
    code.apply(Opcode::add, 0, vec::v(0), code.number(1));
    code.apply(Opcode::inv, 0, vec::v(0));
    code.fma(0, vec::v(0), code.number(2 * softcap), code.number(-softcap));
}

TensorLayout Heads::within(TensorLayout plain) const {
    if (!is_padded()) return plain;
    plain.axes.back() = {count, 0, pitch};
    plain.axes.push_back({size, 0, 1});
    return plain;
}

BlockedBatch::BlockedBatch(Compilation& compilation, TensorId id, const Heads& heads,
                           Extent blocks_of_tile, Count blocks, NumberFormat format)
    : tile(blocks_of_tile), pitch(blocks) {
    const Extent block = subtile_block(compilation.machine());
    const Extent matrix = heads.matrix();
    const Count batch = heads.batch;
    const Count held = ceil_div(matrix.rows, block.rows);
    const bool has_room = (blocks - held) * block.rows <= compilation.tensors()[id].spare_rows;
    const std::optional<Stored> written = compilation.written(id);
    if (has_room && !heads.is_padded() && written && written->format == format &&
        written->layout.block == block && written->layout.tile == Extent{}) {
        const std::optional<Count> rows = written->layout.matrix_pitch(batch, matrix);
        if (rows && *rows % block.rows == 0) {
            stored = *written;
            pitch = *rows / block.rows;
            for (Count i = 0; i < batch && compilation.options().data_seed; ++i) {
                const Count end = i + 1 < batch ? std::min(blocks, pitch) : blocks;
                clear_block_rows(compilation, stored, i * pitch + held, end - held);
            }
            return;
        }
    }
    stored = compilation.read(
        id, heads.within(TensorLayout::tiled(batch, matrix, block, tile, {blocks * block.rows, 1})),
        format);
}

Window BlockedBatch::window(const Affine& matrix, const Affine& row, const Affine& column) const {
    return stored.window(matrix * pitch + row * tile.rows, column * tile.columns, tile);
}

bool lower_cheapest(Compilation& compilation, std::size_t ways,
                    const std::function<void(Compilation&, std::size_t way)>& lower) {
    if (ways == 0) return false;
    std::vector<std::vector<Grid>> added(ways);
    const std::size_t earlier =
        ways > 1 ? Compilation(compilation).take().program.stages.size() : 0;
    for (std::size_t way = 0; way < ways && ways > 1; ++way) {
        Compilation trial = compilation;
        lower(trial, way);
        std::vector<Stage> stages = trial.take().program.stages;
        for (std::size_t i = earlier; i < stages.size(); ++i) {
            added[way].push_back(std::get<Grid>(std::move(stages[i].work)));
        }
    }
    lower(compilation, cheapest(added, compilation.machine()));
    return true;
}

}  // namespace tpusim
