#include "workloads/attention/decode_shapes.hpp"

#include <algorithm>

namespace tpusim {
namespace {

using vec::kChunk;

/// Adds the tiles that fit, by the keys of a step. A GPU takes the most. Elsewhere halves of that
/// are priced too, and each cuts the context evenly.
void add_decode_shapes(std::vector<FlashTile::Shape>& shapes, const Compilation& compilation,
                       const Attention& attention, FlashTile::Shape shape) {
    constexpr std::size_t kMostSizes = 3;
    const bool gpu = has_gpu_kernels(compilation.machine());
    const std::size_t enough = shapes.size() + (gpu ? 1 : kMostSizes);
    const Count block = compilation.machine().cluster.subtile;
    const Count blocks = ceil_div(attention.keys, block);
    for (Count most = std::min((gpu ? kTallestTile : kMostTileKeys) / block, blocks);
         most > 0 && shapes.size() < enough; most /= 2) {
        shape.key_blocks = gpu ? most : ceil_div(blocks, ceil_div(blocks, most));
        if (FlashTile(compilation, attention, shape).fits(1)) shapes.push_back(shape);
    }
}

std::vector<FlashTile::Shape> shapes_holding(const Compilation& compilation,
                                             const Attention& attention, Count held_words) {
    const Machine& machine = compilation.machine();
    const Count most_rows = std::min(machine.cluster.subtile, machine.vector.max_length / kChunk);
    const Count group = divisor_up_to(attention.group, most_rows);
    std::vector<FlashTile::Shape> shapes;
    // More KV heads fill a block's spare rows, and share one wait for the array.
    for (Count most = has_gpu_kernels(machine) ? 1
                                               : std::max<Count>(most_rows / attention.group, 1);
         most > 0;) {
        const Count heads = divisor_up_to(attention.kv_heads, most);
        add_decode_shapes(shapes, compilation, attention,
                          {.queries = heads * group,
                           .masked = true,
                           .gathered = true,
                           .kv_heads = heads,
                           .held_words = held_words});
        most = heads / 2;
    }
    return shapes;
}

}  // namespace

std::vector<FlashTile::Shape> decode_shapes(const Compilation& compilation,
                                            const Attention& attention) {
    // Each core may hold all the queries, where that adds no more than this part to the reads.
    constexpr Count kHeldShare = 16;
    const Machine& machine = compilation.machine();
    const Count heads = checked_mul(attention.batch, attention.kv_heads * attention.group);
    std::vector<FlashTile::Shape> shapes;
    if (!has_gpu_kernels(machine) &&
        attention.group * machine.cluster_count() <= 2 * attention.keys / kHeldShare) {
        shapes =
            shapes_holding(compilation, attention,
                           checked_mul(heads, head_pitch(attention.head_size, machine) / kChunk));
    }
    if (shapes.empty()) shapes = shapes_holding(compilation, attention, 0);
    return shapes;
}

}  // namespace tpusim
