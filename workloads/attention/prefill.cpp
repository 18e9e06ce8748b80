#include <numeric>

#include "workloads/attention/flash.hpp"
#include "workloads/attention/operands.hpp"
#include "workloads/build/cheapest.hpp"

namespace tpusim {
namespace {

/// Which tiles of queries an instance takes. Under a causal mask, tile i has i + 1 steps.
enum class TileAssignment : std::uint8_t {
    /// One, with the tiles of a KV head side by side, so that they find it in the L2.
    by_head,
    /// One, the longest of all heads first.
    longest_first,
    /// The i-th from either end, which makes all instances alike.
    in_pairs,
};

/// Its tiles are square: as many keys a step as queries.
class PrefillWriter {
public:
    PrefillWriter(Compilation& compilation, const Attention& attention, const FlashTile& tile,
                  bool masked)
        : attention_(attention),
          tile_(tile),
          edge_(tile.query_blocks() * compilation.machine().cluster.subtile),
          tiles_(ceil_div(attention.queries, edge_)),
          q_(operand(compilation, attention.q, attention.kv_heads * attention.group)),
          k_(operand(compilation, attention.k, attention.kv_heads)),
          v_(operand(compilation, attention.v, attention.kv_heads)),
          output_(write_output(compilation)) {
        if (!masked) return;
        std::vector<Count> last_visible(edge_, (attention.keys - 1) % edge_);
        if (attention.causal) std::iota(last_visible.begin(), last_visible.end(), 0);
        mask_ = mask_table(compilation, last_visible, edge_, tile.format());
    }

    [[nodiscard]] std::vector<std::vector<Grid>> ways() const {
        std::vector<std::vector<Grid>> ways = {{grid(TileAssignment::by_head)}};
        if (!attention_.causal || tiles_ == 1) return ways;
        ways.push_back({grid(TileAssignment::longest_first)});
        if (tiles_ % 2 == 0) ways.push_back({grid(TileAssignment::in_pairs)});
        return ways;
    }

private:
    [[nodiscard]] Heads heads(const Machine& machine, Count count) const {
        return {attention_.batch, attention_.queries, count, attention_.head_size,
                head_pitch(attention_.head_size, machine)};
    }

    Stored write_output(Compilation& compilation) const {
        const Machine& machine = compilation.machine();
        const Heads all = heads(machine, attention_.kv_heads * attention_.group);
        const TensorLayout plain = TensorLayout::tiled(
            all.batch, all.matrix(), subtile_block(machine), {}, {tiles_ * edge_, 1});
        return compilation.write(attention_.output, all.within(plain), tile_.format());
    }

    BlockedBatch operand(Compilation& compilation, TensorId id, Count count) const {
        return {compilation,
                id,
                heads(compilation.machine(), count),
                {tile_.query_blocks(), tile_.head_blocks()},
                tiles_ * tile_.query_blocks(),
                tile_.format()};
    }

    [[nodiscard]] Grid grid(TileAssignment assignment) const {
        Nest nest;
        Affine rank =
            assignment == TileAssignment::longest_first ? nest.dimension("tile", tiles_) : 0;
        const Affine sequence = nest.dimension("batch", attention_.batch);
        const Affine kv_head = nest.dimension("kv_head", attention_.kv_heads);
        if (assignment == TileAssignment::by_head) rank = nest.dimension("tile", tiles_);
        if (assignment == TileAssignment::in_pairs) rank = nest.dimension("pair", tiles_ / 2);
        const Affine head = kv_head * attention_.group + nest.dimension("head", attention_.group);
        nest.setup([&] {
            tile_.setup(nest, mask_, 1);
            describe(nest, FlashTile::kWritten,
                     {{tile_.head_blocks() * tile_.block_words(), kWordBytes.count()},
                      {tile_.query_blocks(),
                       (output_.block_bytes() * output_.layout.tiles.columns).count()}});
        });
        // The masked block comes first, and the others follow it back to the sequence's start.
        const auto attend = [&](const Affine& tile, const Affine& turn) {
            const Affine last = attention_.causal ? tile : tiles_ - 1;
            tile_.fill_queries(nest, q_.window(sequence, tile, head));
            tile_.attend(
                nest,
                {last, turn,
                 [&](const Affine& step) { return k_.window(sequence, last - step, kv_head); },
                 [&](const Affine& step) { return v_.window(sequence, last - step, kv_head); }},
                output_.block_address((sequence * tiles_ + tile) * tile_.query_blocks(),
                                      head * tile_.head_blocks()));
        };
        const Count steps = assignment == TileAssignment::in_pairs ? tiles_ + 1 : tiles_;
        const bool alike =
            assignment == TileAssignment::in_pairs || !attention_.causal || tiles_ == 1;
        const Affine turn = alike ? Nest::wave() * steps : 0;
        attend(Affine(tiles_ - 1) - rank, turn);
        if (assignment == TileAssignment::in_pairs) attend(rank, turn + tiles_ - rank);
        return nest.finish();
    }

    const Attention& attention_;
    const FlashTile& tile_;
    Count edge_;
    Count tiles_;
    BlockedBatch q_;
    BlockedBatch k_;
    BlockedBatch v_;
    Stored output_;
    std::optional<Stored> mask_;
};

FlashTile::Shape square_tile(const Attention& attention, Count side, const Machine& machine) {
    const Count edge = side * machine.cluster.subtile;
    return {edge, side, attention.causal || attention.keys % edge != 0};
}

/// In blocks: the largest that fits, and each half of it. They cut the sequence evenly.
std::vector<Count> tile_sides(const Compilation& compilation, const Attention& attention) {
    constexpr std::size_t kMostSides = 3;
    const Machine& machine = compilation.machine();
    const bool gpu = has_gpu_kernels(machine);
    const Count block = machine.cluster.subtile;
    const Count blocks = ceil_div(attention.queries, block);
    std::vector<Count> sides;
    for (Count most = (gpu ? kTallestTile : kMostTileKeys) / block;
         most > 0 && sides.size() < (gpu ? 1 : kMostSides);) {
        const Count side = ceil_div(blocks, ceil_div(blocks, most));
        const bool fits = FlashTile(compilation, attention, square_tile(attention, side, machine))
                              .fits(side * block);
        if (fits) sides.push_back(side);
        most = std::min(side - 1, fits ? ceil_div(side, Count{2}) : side);
    }
    return sides;
}

}  // namespace

bool lower_flash_prefill(Compilation& compilation, const Attention& attention) {
    const std::vector<Count> sides = tile_sides(compilation, attention);
    return lower_cheapest(compilation, sides.size(), [&](Compilation& into, std::size_t i) {
        const FlashTile::Shape shape = square_tile(attention, sides[i], into.machine());
        const FlashTile tile(into, attention, shape);
        auto ways = PrefillWriter(into, attention, tile, shape.masked).ways();
        into.add_stage(std::move(ways[cheapest(ways, into.machine())].front()));
    });
}

}  // namespace tpusim
