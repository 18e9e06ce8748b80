#include "workloads/attention/operands.hpp"

#include <algorithm>
#include <numbers>
#include <tuple>

#include "isa/vector/instruction.hpp"
#include "workloads/build/cheapest.hpp"
#include "workloads/vector/lower.hpp"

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

/// The rows of blocks from one matrix to the next, where a kernel wrote the tensor as these heads,
/// with room for the last matrix to be read as `blocks` rows of them.
std::optional<Count> pitch_in_place(const Compilation& compilation, TensorId id, const Heads& heads,
                                    Count blocks, NumberFormat format) {
    const std::optional<Stored> written = compilation.written(id);
    const Extent block = subtile_block(compilation.machine());
    if (!written || written->format != format || written->layout.block != block ||
        written->layout.tile != Extent{}) {
        return {};
    }
    const TensorLayout& layout = written->layout;
    const Count rows = heads.batch == 1 ? layout.padded().rows
                       : heads.is_padded()
                           ? layout.axes.front().row_step
                           : layout.matrix_pitch(heads.batch, heads.matrix()).value_or(0);
    TensorLayout expected = layout;
    expected.axes = stacked_matrices(heads.batch, heads.matrix(), rows);
    const Count read = (heads.batch - 1) * rows + blocks * block.rows;
    if (rows % block.rows != 0 || !layout.same_as(heads.within(expected)) ||
        read > layout.padded().rows + compilation.tensors()[id].spare_rows) {
        return {};
    }
    return rows / block.rows;
}

Heads cached_heads(const Compilation& compilation, const Attention& attention, Count size) {
    return {attention.batch, attention.keys, attention.kv_heads, size,
            head_pitch(size, compilation.machine())};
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

BlockedBatch::BlockedBatch(Compilation& compilation, TensorId id, const Heads& heads, Extent tile,
                           Count blocks, NumberFormat format)
    : tile_rows(tile.rows), pitch(blocks) {
    const Extent block = subtile_block(compilation.machine());
    if (const std::optional<Count> found = pitch_in_place(compilation, id, heads, blocks, format)) {
        stored = compilation.written(id).value();
        pitch = *found;
        const Count held = ceil_div(heads.rows, block.rows);
        for (Count i = 0; i < heads.batch && compilation.options().data_seed; ++i) {
            const Count end = i + 1 < heads.batch ? std::min(blocks, pitch) : blocks;
            clear_block_rows(compilation, stored, i * pitch + held, end - held);
        }
        return;
    }
    const TensorLayout plain =
        TensorLayout::tiled(heads.batch, heads.matrix(), block, tile.columns > 0 ? tile : Extent{},
                            {blocks * block.rows, 1});
    stored = compilation.read(id, heads.within(plain), format);
}

Window BlockedBatch::window(const Affine& matrix, const Affine& row, const Affine& column,
                            Count blocks) const {
    return stored.window(matrix * pitch + row * tile_rows, column, {tile_rows, blocks});
}

KeysAndValues::KeysAndValues(Compilation& compilation, const Attention& attention,
                             const FlashTile& tile, Count steps)
    : key_columns_(tile.head_blocks() * tile.shape().kv_heads),
      value_columns_(tile.value_blocks() * tile.shape().kv_heads),
      value_parts_(tile.shape().value_parts),
      k_(compilation, attention.k, cached_heads(compilation, attention, attention.head_size),
         {tile.shape().key_blocks, attention.latent ? 0 : key_columns_},
         steps * tile.shape().key_blocks, tile.cache_format()),
      v_(attention.latent ? k_
                          : BlockedBatch(compilation, attention.v,
                                         cached_heads(compilation, attention, attention.value_size),
                                         {k_.tile_rows, value_columns_}, steps * k_.tile_rows,
                                         tile.cache_format())) {}

bool KeysAndValues::lie_ready(const Compilation& compilation, const Attention& attention,
                              const FlashTile& tile, Count steps) {
    const auto lies_ready = [&](TensorId id, Count size) {
        return pitch_in_place(compilation, id, cached_heads(compilation, attention, size),
                              steps * tile.shape().key_blocks, tile.cache_format())
            .has_value();
    };
    return lies_ready(attention.k, attention.head_size) &&
           (attention.latent || lies_ready(attention.v, attention.value_size));
}

void KeysAndValues::serve(FlashTile::Steps& steps, const Affine& sequence, const Affine& kv_tile,
                          const Affine& value_part, const StepPosition& position) const {
    steps.keys = [=, this](const Affine& step) {
        return [=, this](Count first, Count blocks) {
            return k_.window(sequence, position(step), kv_tile * key_columns_ + first, blocks);
        };
    };
    steps.values = [=, this](const Affine& step) {
        return v_.window(sequence, position(step),
                         (kv_tile * value_parts_ + value_part) * value_columns_, value_columns_);
    };
}

ScoreBias::ScoreBias(Compilation& compilation, const Attention& attention, Count queries,
                     Count step_keys, Count steps, NumberFormat format)
    : step_stride_((element_bytes(format) * step_keys).count()) {
    const Attention::Bias& bias = attention.bias.value();
    const Count rows = bias.rows == 1 ? 1 : queries;
    const TensorLayout layout =
        TensorLayout::tiled(checked_mul(bias.batch, bias.heads), {bias.rows, attention.keys},
                            {1, steps * step_keys}, {}, {rows, 1});
    address_ = compilation.read(bias.tensor, layout, format).address;
    const Count row = steps * step_stride_;
    query_stride_ = bias.rows == 1 ? 0 : row;
    head_stride_ = bias.heads == 1 ? 0 : rows * row;
    sequence_stride_ = bias.batch == 1 ? 0 : bias.heads * rows * row;
}

void ScoreBias::serve(FlashTile::Steps& steps, const Affine& sequence, const Affine& head,
                      const std::optional<Affine>& query, const StepPosition& position) const {
    const Affine start = sequence * sequence_stride_ + head * head_stride_ +
                         query.value_or(0) * query_stride_ + address_;
    steps.bias = [=, this](const Affine& step) { return start + position(step) * step_stride_; };
    steps.bias_stride = query ? query_stride_ : head_stride_;
}

Count most_tile_blocks(const Machine& machine) {
    return (has_gpu_kernels(machine) ? kTallestTile : kMostTileKeys) / machine.cluster.subtile;
}

Count latent_segments(const Attention& attention, const FlashTile::Shape& shape,
                      const Machine& machine) {
    // The first segment's refill then has three quarters of the values' sweep to arrive in.
    constexpr Count kSegments = 4;
    if (!attention.latent || shape.value_parts > 1) return 1;
    return divisor_up_to(ceil_div(attention.value_size, machine.cluster.subtile), kSegments);
}

void with_fewest_value_parts(Compilation& compilation, const Attention& attention,
                             const std::function<bool(Count parts)>& fits) {
    constexpr Count kMostParts = 64;
    if (!blocks_are_chunks(compilation.machine())) return;
    const Count blocks = ceil_div(attention.value_size, compilation.machine().cluster.subtile);
    for (Count parts = 1; parts <= std::min(blocks, kMostParts); ++parts) {
        if (blocks % parts != 0 || !fits(parts)) continue;
        if (parts == 1) return;
        return compilation.note(fmt::format(
            "attention splits its values of {} into {} parts, and reads the keys and works out the "
            "scores for each, as no wider tile fits",
            attention.value_size, parts));
    }
}

namespace {

std::vector<Stored> computed_operands(const Compilation& compilation) {
    std::vector<Stored> operands;
    for (const auto& [operand, id] : compilation.call().inputs) {
        const TensorState& tensor = compilation.tensors()[id];
        if (!tensor.logical.computed) continue;
        operands.insert(operands.end(), tensor.copies.begin(), tensor.copies.end());
    }
    return operands;
}

bool are_alike(const WayTaken& one, const WayTaken& other) {
    const auto request = [](const Call& call) {
        return std::tie(call.kernel, call.dims, call.settings, call.reals, call.lists, call.shapes);
    };
    const auto lie_alike = [](const Stored& a, const Stored& b) {
        return a.format == b.format && a.layout.same_as(b.layout);
    };
    return request(one.call) == request(other.call) &&
           std::ranges::equal(one.operands, other.operands, lie_alike);
}

std::size_t cheapest_way(const Compilation& compilation, std::size_t ways,
                         const std::function<void(Compilation&, std::size_t way)>& lower) {
    if (ways == 1) return 0;
    std::vector<std::vector<Grid>> added(ways);
    for (std::size_t way = 0; way < ways; ++way) {
        Compilation trial = compilation;
        lower(trial, way);
        for (Count i = compilation.stage_count(); i < trial.stage_count(); ++i) {
            added[way].push_back(std::get<Grid>(std::move(trial.stages()[i].work)));
        }
    }
    return cheapest(added, compilation.machine());
}

}  // namespace

bool lower_cheapest(Compilation& compilation, std::size_t ways,
                    const std::function<void(Compilation&, std::size_t way)>& lower) {
    if (ways == 0) return false;
    WayTaken now{compilation.call(), computed_operands(compilation)};
    std::vector<WayTaken>& taken = compilation.ways_taken();
    const auto like =
        std::ranges::find_if(taken, [&](const WayTaken& each) { return are_alike(each, now); });
    // A scratchpad's free room, and so a way's price, differs from layer to layer.
    if (like != taken.end() && like->way < ways && compilation.machine().scratchpad.size == 0_B) {
        now.way = like->way;
    } else {
        now.way = cheapest_way(compilation, ways, lower);
        taken.push_back(now);
    }
    lower(compilation, now.way);
    return true;
}

}  // namespace tpusim
