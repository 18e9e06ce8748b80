#include <algorithm>
#include <numeric>

#include "workloads/attention/operands.hpp"
#include "workloads/attention/tile_runs.hpp"
#include "workloads/build/cheapest.hpp"

namespace tpusim {
namespace {

/// Which tiles of queries an instance takes. Under a causal mask, each has a step more than the
/// one before.
enum class TileAssignment : std::uint8_t {
    /// One, with the tiles of a KV head side by side, so that they find it in the L2.
    by_head,
    /// One, the longest of all heads first.
    longest_first,
    /// The i-th from either end, which makes all instances alike.
    in_pairs,
};

struct PrefillPlan {
    FlashTile::Shape shape;
    TileRuns runs;
};

class PrefillWriter {
public:
    PrefillWriter(Compilation& compilation, const Attention& attention, const PrefillPlan& plan)
        : compilation_(compilation),
          attention_(attention),
          tile_(compilation, attention, plan.shape),
          shape_(plan.shape),
          runs_(plan.runs),
          tiles_(ceil_div(attention.queries, shape_.queries)),
          q_(compilation, attention.q,
             heads(attention.queries, attention.heads(), attention.head_size),
             {tile_.query_blocks(), attention.latent ? 0 : tile_.head_blocks()},
             tiles_ * tile_.query_blocks(), tile_.format()),
          cache_(compilation, attention, tile_, runs_.key_steps),
          output_(write_output()) {
        const Count step_keys = shape_.key_blocks * compilation.machine().cluster.subtile;
        if (!runs_.table.empty()) {
            masks_ = mask_table(compilation, runs_.table, step_keys, tile_.format());
        }
        if (!attention.bias) return;
        bias_.emplace(compilation, attention, tiles_ * shape_.queries, step_keys, runs_.key_steps,
                      tile_.format());
    }

    /// A library takes all the runs in one kernel, so only the first pays for a launch.
    void add_stages() {
        for (std::size_t i = 0; i < runs_.runs.size(); ++i) {
            const TileRun& run = runs_.runs[i];
            std::vector<std::vector<Grid>> ways = {{grid(run, TileAssignment::by_head)}};
            if (run.growth > 0 && run.tiles > 1) {
                ways.push_back({grid(run, TileAssignment::longest_first)});
                if (run.tiles % 2 == 0) ways.push_back({grid(run, TileAssignment::in_pairs)});
                if (const Count units = coprime_units(ways.front().front(), run); units > 0)
                    ways.emplace_back(ways.front()).front().units = units;
            }
            Grid& chosen = ways[cheapest(ways, compilation_.machine())].front();
            const std::string part = runs_.runs.size() == 1 ? "" : fmt::format("tiles{}", i + 1);
            compilation_.add_stage(std::move(chosen), part).launches = i == 0 ? 1 : 0;
        }
    }

private:
    [[nodiscard]] Heads heads(Count rows, Count count, Count size) const {
        return {attention_.batch, rows, count, size, head_pitch(size, compilation_.machine())};
    }

    Stored write_output() {
        const Heads all = heads(attention_.queries, attention_.heads(), attention_.value_size);
        const TensorLayout plain =
            TensorLayout::tiled(all.batch, all.matrix(), subtile_block(compilation_.machine()), {},
                                {tiles_ * shape_.queries, 1});
        return compilation_.write(attention_.output, all.within(plain), tile_.format());
    }

    [[nodiscard]] std::vector<FlashTile::Mask> masks_of(const std::vector<Count>& numbers) const {
        std::vector<FlashTile::Mask> masks;
        masks.reserve(numbers.size());
        for (const Count number : numbers) masks.push_back(runs_.masks[number]);
        return masks;
    }

    /// Dealt head by head, a cluster meets only some lengths of tile if their number and the
    /// clusters' have a common factor. Returns the most clusters that have none, or 0 for all.
    [[nodiscard]] Count coprime_units(const Grid& by_head, const TileRun& run) const {
        const Count all = compilation_.machine().cluster_count();
        if (by_head.instances() <= all) return 0;
        Count units = all;
        while (std::gcd(units, run.tiles) > 1) --units;
        return units < all ? units : 0;
    }

    [[nodiscard]] Grid grid(const TileRun& run, TileAssignment assignment) const {
        using enum TileAssignment;
        Nest nest;
        Affine rank = assignment == longest_first ? nest.dimension("tile", run.tiles) : 0;
        const Affine sequence = nest.dimension("batch", attention_.batch);
        const Affine shift = nest.dimension("chunk", run.chunks) * run.chunk_tiles;
        const Affine kv_head = nest.dimension("kv_head", attention_.kv_heads);
        if (assignment == by_head) rank = nest.dimension("tile", run.tiles);
        if (assignment == in_pairs) rank = nest.dimension("pair", run.tiles / 2);
        const Affine head = kv_head * attention_.group + nest.dimension("head", attention_.group);
        const Affine part = nest.dimension("part", shape_.value_parts);
        nest.setup([&] {
            tile_.setup(nest, masks_, 1);
            describe(nest, FlashTile::kWritten,
                     {{tile_.value_blocks() * tile_.block_words(), kWordBytes.count()},
                      {tile_.query_blocks(),
                       (output_.block_bytes() * output_.layout.tiles.columns).count()}});
        });
        const auto attend = [&](const Affine& number, const Affine& turn) {
            const Affine tile = shift + number + run.first_tile;
            const Affine last = shift + number * run.advance + run.last_step;
            tile_.fill_queries(nest, [&](Count first, Count blocks) {
                return q_.window(sequence, tile, head * tile_.head_blocks() + first, blocks);
            });
            FlashTile::Steps steps{masks_of(run.leading), number * run.growth + run.unmasked,
                                   masks_of(run.trailing), turn};
            const auto position = [&](const Affine& step) { return last - step; };
            cache_.serve(steps, sequence, kv_head, part, position);
            if (bias_) bias_->serve(steps, sequence, head, tile * shape_.queries, position);
            tile_.attend(
                nest, steps,
                output_.block_address((sequence * tiles_ + tile) * tile_.query_blocks(),
                                      (head * shape_.value_parts + part) * tile_.value_blocks()));
        };
        const Count longest = run.steps() + (run.tiles - 1) * run.growth;
        const Count steps = assignment == in_pairs ? longest + run.steps() : longest;
        const bool alike = assignment == in_pairs || longest == run.steps();
        const Affine turn = alike ? Nest::wave() * steps : 0;
        attend(Affine(run.tiles - 1) - rank, turn);
        if (assignment == in_pairs) attend(rank, turn + longest - rank * run.growth);
        return nest.finish();
    }

    Compilation& compilation_;
    const Attention& attention_;
    FlashTile tile_;
    const FlashTile::Shape& shape_;
    const TileRuns& runs_;
    Count tiles_;
    BlockedBatch q_;
    KeysAndValues cache_;
    Stored output_;
    std::optional<Stored> masks_;
    std::optional<ScoreBias> bias_;
};

std::optional<PrefillPlan> plan_of(const Compilation& compilation, const Attention& attention,
                                   FlashTile::Shape shape) {
    if (!FlashTile(compilation, attention, shape).fits(0)) return {};
    const std::optional<TileRuns> runs = tile_runs(
        attention, {shape.queries, shape.key_blocks * compilation.machine().cluster.subtile});
    if (!runs) return {};
    shape.masks = runs->kind;
    if (!FlashTile(compilation, attention, shape).fits(std::ssize(runs->table))) return {};
    return PrefillPlan{shape, *runs};
}

/// A square tile. Where the queries are few beside the keys, or the keys beside the queries, a step
/// takes as many keys as fit.
std::optional<PrefillPlan> plan_of_side(const Compilation& compilation, const Attention& attention,
                                        Count side, Count value_parts) {
    const Machine& machine = compilation.machine();
    const Count block = machine.cluster.subtile;
    FlashTile::Shape shape{.queries = side * block, .key_blocks = side, .value_parts = value_parts};
    if (has_gpu_kernels(machine)) shape.segments = latent_segments(attention, shape, machine);
    if (attention.keys == attention.queries ||
        (attention.hides_keys() && attention.queries > shape.queries)) {
        return plan_of(compilation, attention, shape);
    }
    const Count blocks = ceil_div(attention.keys, block);
    for (Count most = most_tile_blocks(machine); most >= std::min(side, blocks);
         most = std::max(most / 2, std::min(side, most - 1))) {
        shape.key_blocks = ceil_div(blocks, ceil_div(blocks, most));
        if (auto plan = plan_of(compilation, attention, shape)) return plan;
    }
    return {};
}

/// Up to `most` blocks that cut a chunk or a window evenly, so that tiles are alike; or else the
/// sequence.
Count even_side(const Attention& attention, Count most, Count block) {
    const Count blocks = ceil_div(attention.queries, block);
    const Count span = std::max(attention.chunk, attention.window);
    if (span > 0 && span % block == 0 && most < blocks) {
        const Count side = divisor_up_to(span / block, most);
        if (attention.chunk > 0 || 2 * side > most) return side;
    }
    return ceil_div(blocks, ceil_div(blocks, most));
}

/// The largest tile that fits, and halves of it. A GPU takes the largest, unless its output is so
/// wide that a smaller one may be quicker.
std::vector<PrefillPlan> prefill_plans(const Compilation& compilation, const Attention& attention,
                                       Count value_parts) {
    constexpr std::size_t kMostSides = 3;
    const Machine& machine = compilation.machine();
    const bool gpu = has_gpu_kernels(machine);
    const Count block = machine.cluster.subtile;
    const Count blocks = ceil_div(attention.queries, block);
    std::vector<PrefillPlan> plans;
    for (Count most = most_tile_blocks(machine); most > 0 && plans.size() < kMostSides;) {
        const Count side = even_side(attention, std::min(most, blocks), block);
        std::optional<PrefillPlan> plan = plan_of_side(compilation, attention, side, value_parts);
        most = std::min(side - 1, plan && !gpu ? ceil_div(side, Count{2}) : side);
        if (!plan) continue;
        plans.push_back(std::move(*plan));
        if (gpu && !FlashTile(compilation, attention, plans.back().shape).is_wide()) break;
    }
    return plans;
}

}  // namespace

bool lower_flash_prefill(Compilation& compilation, const Attention& attention) {
    std::vector<PrefillPlan> plans;
    with_fewest_value_parts(compilation, attention, [&](Count parts) {
        plans = prefill_plans(compilation, attention, parts);
        return !plans.empty();
    });
    return lower_cheapest(compilation, plans.size(), [&](Compilation& into, std::size_t i) {
        PrefillWriter(into, attention, plans[i]).add_stages();
    });
}

}  // namespace tpusim
