#include "workloads/attention/decode_shapes.hpp"

#include <algorithm>

#include "workloads/attention/operands.hpp"

namespace tpusim {
namespace {

using vec::kChunk;

/// Adds the tiles that fit, by the keys of a step. A GPU takes the most. Elsewhere halves of that
/// are priced too, and each cuts the context evenly.
void add_step_sizes(std::vector<FlashTile::Shape>& shapes, const Compilation& compilation,
                    const Attention& attention, FlashTile::Shape shape) {
    constexpr std::size_t kMostSizes = 3;
    const Machine& machine = compilation.machine();
    const bool gpu = has_gpu_kernels(machine);
    const std::size_t enough = shapes.size() + (gpu ? 1 : kMostSizes);
    const Count blocks = ceil_div(attention.keys, machine.cluster.subtile);
    for (Count most = std::min(most_tile_blocks(machine), blocks);
         most > 0 && shapes.size() < enough; most = gpu && attention.latent ? most - 1 : most / 2) {
        shape.key_blocks = gpu ? most : ceil_div(blocks, ceil_div(blocks, most));
        if (FlashTile(compilation, attention, shape).fits(1)) shapes.push_back(shape);
    }
}

/// Latent keys stay for a step longer, so the next ones need a third buffer, or segments.
void add_decode_shapes(std::vector<FlashTile::Shape>& shapes, const Compilation& compilation,
                       const Attention& attention, FlashTile::Shape shape) {
    const std::size_t before = shapes.size();
    if (attention.latent && shape.value_parts == 1) {
        FlashTile::Shape deeper = shape;
        deeper.key_buffers = 3;
        add_step_sizes(shapes, compilation, attention, deeper);
        if (shapes.size() > before && !has_gpu_kernels(compilation.machine())) return;
    }
    shape.segments = latent_segments(attention, shape, compilation.machine());
    add_step_sizes(shapes, compilation, attention, shape);
}

/// Tiles of up to a block's rows.
std::vector<FlashTile::Shape> shapes_holding(const Compilation& compilation,
                                             const Attention& attention, FlashTile::Shape shape) {
    const Machine& machine = compilation.machine();
    const Count most_rows = std::min(machine.cluster.subtile, machine.vector.max_length / kChunk);
    const Count group = divisor_up_to(attention.group, most_rows);
    std::vector<FlashTile::Shape> shapes;
    // More KV heads fill a block's spare rows, and share one wait for the array.
    const bool alone = has_gpu_kernels(machine) || shape.value_parts > 1;
    for (Count most = alone ? 1 : std::max<Count>(most_rows / attention.group, 1); most > 0;) {
        shape.kv_heads = divisor_up_to(attention.kv_heads, most);
        shape.queries = shape.kv_heads * group;
        add_decode_shapes(shapes, compilation, attention, shape);
        most = shape.kv_heads / 2;
    }
    return shapes;
}

/// A group of more heads than a block has rows reads its cache less often in a taller tile.
void add_tall_shapes(std::vector<FlashTile::Shape>& shapes, const Compilation& compilation,
                     const Attention& attention, FlashTile::Shape shape) {
    constexpr int kMostHeights = 2;
    const Machine& machine = compilation.machine();
    int heights = 0;
    for (Count most = machine.vector.max_length / kChunk; heights < kMostHeights;
         most = shape.queries - 1) {
        shape.queries = divisor_up_to(attention.group, most);
        if (shape.queries <= machine.cluster.subtile) return;
        const std::size_t before = shapes.size();
        add_decode_shapes(shapes, compilation, attention, shape);
        heights += shapes.size() > before ? 1 : 0;
    }
}

}  // namespace

std::vector<FlashTile::Shape> decode_shapes(const Compilation& compilation,
                                            const Attention& attention, Count value_parts) {
    // Each core may hold all the queries, where that adds no more than this part to the reads.
    constexpr Count kHeldShare = 16;
    const Machine& machine = compilation.machine();
    const FlashTile::Shape plain{
        .masks = FlashTile::Masks::first_step, .gathered = true, .value_parts = value_parts};
    std::vector<FlashTile::Shape> shapes;
    if (!has_gpu_kernels(machine) &&
        attention.group * machine.cluster_count() <= 2 * attention.keys / kHeldShare) {
        FlashTile::Shape holding = plain;
        holding.held_words = checked_mul(checked_mul(attention.batch, attention.heads()),
                                         head_pitch(attention.head_size, machine) / kChunk);
        shapes = shapes_holding(compilation, attention, holding);
    }
    if (shapes.empty()) shapes = shapes_holding(compilation, attention, plain);
    add_tall_shapes(shapes, compilation, attention, plain);
    return shapes;
}

}  // namespace tpusim
