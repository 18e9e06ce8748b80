#include <algorithm>

#include "workloads/attention/decode_shapes.hpp"
#include "workloads/attention/operands.hpp"
#include "workloads/attention/split_merge.hpp"
#include "workloads/build/cheapest.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

using vec::kChunk;

constexpr Count kMostSplits = 32;

/// The query heads of one or more KV heads are the rows of a tile, so keys and values are read
/// once. Where the context is split, split s takes steps s, s + splits, and so on.
class DecodeWriter {
public:
    DecodeWriter(Compilation& compilation, const Attention& attention,
                 const FlashTile::Shape& shape)
        : compilation_(compilation),
          attention_(attention),
          tile_(compilation, attention, shape),
          shape_(shape),
          edge_(compilation.machine().cluster.subtile),
          step_keys_(shape.key_blocks * edge_),
          steps_(ceil_div(attention.keys, step_keys_)),
          items_(
              checked_mul(attention.batch, attention.heads() / shape.queries * shape.value_parts)),
          splits_(useful_splits()),
          cache_(compilation, attention, tile_, padded_steps()),
          // An instance's place in a block must be one of the grid's indices.
          blocked_(attention.batch <= edge_ || attention.batch % edge_ == 0),
          band_rows_(blocked_ ? std::min(attention.batch, edge_) : 1) {
        const NumberFormat format = tile_.format();
        const Heads queries = heads_of(attention.head_size);
        q_ = {view_of_rows(read_in_like_blocks(compilation, attention.q, queries.matrix(),
                                               layout_of(queries), format)),
              tile_.head_blocks()};
        output_ = {view_of_rows(compilation.write(
                       attention.output, layout_of(heads_of(attention.value_size)), format)),
                   tile_.value_blocks() * shape.value_parts};
        if (attention.bias)
            bias_.emplace(compilation, attention, 1, step_keys_, padded_steps(), format);
        if (splits_.back() == 1) return;
        const Extent parts{items_ * splits_.back(), SplitMerge::split_words(tile_) * kChunk / 2};
        parts_ = compilation
                     .scratch(compilation.call().name + ".parts",
                              TensorLayout::row_major(parts, parts.columns), NumberFormat::fp32)
                     .address;
    }

    void add_stages() {
        // Any address will do to price a mask.
        std::vector<std::vector<Grid>> ways;
        ways.reserve(splits_.size());
        for (const Count splits : splits_) {
            ways.push_back(stages(splits, {0, TensorLayout::row_major({splits, kChunk}, kChunk)}));
        }
        const Count splits = splits_[cheapest(ways, compilation_.machine())];
        std::vector<Count> last_visible(splits);
        for (Count split = 0; split < splits; ++split) {
            const Count step = (ceil_div(steps_, splits) - 1) * splits + split;
            last_visible[split] = attention_.keys - 1 - step * step_keys_;
        }
        std::vector<Grid> chosen =
            stages(splits, is_ragged(splits)
                               ? mask_table(compilation_, last_visible, step_keys_, tile_.format())
                               : Stored{});
        compilation_.add_stage(std::move(chosen.front()), splits > 1 ? "parts" : "");
        if (splits > 1) compilation_.add_stage(std::move(chosen.back()), "merge");
    }

private:
    /// Which sequence, heads and part of the values an instance has.
    struct Item {
        Affine band;
        Affine row;
        Affine sequence;
        Affine kv_head;
        Affine first_head;
        Affine part;
        Affine number;
    };
    /// A token's heads in q or in the output, and the blocks of each.
    struct HeadRows {
        RowView view;
        Count blocks = 1;
    };

    [[nodiscard]] FlashTile tile_for(Count splits) const {
        FlashTile::Shape shape = shape_;
        if (!is_ragged(splits)) shape.masks = FlashTile::Masks::none;
        shape.partial = splits > 1;
        return {compilation_, attention_, shape};
    }
    [[nodiscard]] bool is_ragged(Count splits) const {
        return round_up(steps_, splits) * step_keys_ != attention_.keys;
    }

    /// In rising order. More would only add waves.
    [[nodiscard]] std::vector<Count> useful_splits() const {
        const Machine& machine = compilation_.machine();
        const Count most =
            std::min({steps_, kMostSplits, ceil_div(2 * machine.cluster_count(), items_)});
        std::vector<Count> splits = {1};
        for (Count wanted = 2; wanted <= most; ++wanted) {
            const Count even = ceil_div(steps_, ceil_div(steps_, wanted));
            const bool fills_wave = machine.cluster_count() / items_ == wanted;
            if (even > splits.back() && (even >= 2 * splits.back() || fills_wave) &&
                !moves_cache(even) && tile_for(even).fits(even) &&
                SplitMerge(tile_, even, machine).fits()) {
                splits.push_back(even);
            }
        }
        return splits;
    }

    /// Whether these splits run so far past a cache that lies ready that it would have to move.
    [[nodiscard]] bool moves_cache(Count splits) const {
        const auto lies_ready = [&](Count steps) {
            return KeysAndValues::lie_ready(compilation_, attention_, tile_, steps);
        };
        return lies_ready(steps_) && !lies_ready(round_up(steps_, splits));
    }

    [[nodiscard]] Count padded_steps() const {
        Count steps = 0;
        for (const Count splits : splits_) steps = std::max(steps, round_up(steps_, splits));
        return steps;
    }

    [[nodiscard]] Heads heads_of(Count size) const {
        return {1, attention_.batch, attention_.heads(), size, round_up(size, edge_)};
    }
    [[nodiscard]] TensorLayout layout_of(const Heads& heads) const {
        return heads.within(blocked_ ? TensorLayout::tiled(1, heads.matrix(), {edge_, edge_}, {})
                                     : word_rows(heads.matrix(), tile_.format()));
    }

    Item add_dimensions(Nest& nest) const {
        const Count tiles = attention_.group * shape_.kv_heads / shape_.queries;
        const Count kv_tiles = attention_.kv_heads / shape_.kv_heads;
        Item item{nest.dimension("band", attention_.batch / band_rows_),
                  nest.dimension("sequence", band_rows_)};
        item.sequence = item.band * band_rows_ + item.row;
        item.kv_head = nest.dimension("kv_head", kv_tiles);
        const Affine tile = item.kv_head * tiles + nest.dimension("heads", tiles);
        item.first_head = tile * shape_.queries;
        item.part = nest.dimension("part", shape_.value_parts);
        item.number = (item.sequence * (kv_tiles * tiles) + tile) * shape_.value_parts + item.part;
        return item;
    }

    /// From a block's worth of a row to the next.
    [[nodiscard]] Count run_bytes(const HeadRows& rows) const {
        return rows.view.run_stride > 0 ? rows.view.run_stride
                                        : (element_bytes(tile_.format()) * edge_).count();
    }
    /// Chunk by chunk.
    [[nodiscard]] Strides walk_of_heads(const HeadRows& rows, Count heads, Count blocks) const {
        return {{heads, rows.blocks * run_bytes(rows)},
                {edge_ / kChunk, kWordBytes.count()},
                {blocks, run_bytes(rows)}};
    }
    [[nodiscard]] Affine address_of(const HeadRows& rows, const Item& item, const Affine& head,
                                    const Affine& block) const {
        return item.band * rows.view.band_stride + item.row * rows.view.row_stride +
               ((item.first_head + head) * rows.blocks + block) * run_bytes(rows) +
               rows.view.address;
    }
    [[nodiscard]] Affine part_address(const Affine& part) const {
        return part * (kWordBytes * SplitMerge::split_words(tile_)).count() + parts_;
    }

    void describe_queries(Nest& nest, const FlashTile& tile) const {
        const Stride in_block{edge_ / kChunk, kWordBytes.count()};
        const Count run = run_bytes(q_);
        if (tile.gathers_blocks()) {
            return describe(nest, FlashTile::kRead,
                            {in_block,
                             {edge_, q_.blocks * run},
                             {q_.blocks, run},
                             {tile.query_blocks(), edge_ * q_.blocks * run}});
        }
        if (shape_.held_words == 0) {
            return describe(nest, FlashTile::kRead, walk_of_heads(q_, shape_.queries, q_.blocks));
        }
        describe(nest, FlashTile::kRead,
                 {in_block,
                  {attention_.heads() * q_.blocks, run},
                  {band_rows_, q_.view.row_stride},
                  {attention_.batch / band_rows_, q_.view.band_stride}});
        nest.add(DescriptorBase{FlashTile::kRead, {q_.view.address}});
        tile.hold_queries(nest);
    }

    [[nodiscard]] std::vector<Grid> stages(Count splits, const Stored& mask) const {
        const FlashTile tile = tile_for(splits);
        const Count count = ceil_div(steps_, splits);
        Nest nest;
        const Item item = add_dimensions(nest);
        const Affine split = nest.dimension("split", splits);
        nest.setup([&] {
            tile.setup(nest, is_ragged(splits) ? std::optional(mask) : std::nullopt, 0);
            describe_queries(nest, tile);
            describe(nest, FlashTile::kWritten,
                     splits > 1 ? Strides{{SplitMerge::split_words(tile), kWordBytes.count()}}
                                : walk_of_heads(output_, shape_.queries, tile.value_blocks()));
        });
        const Affine held = (item.sequence * attention_.heads() + item.first_head) *
                                (q_.blocks * tile.block_chunks()) +
                            tile.held_word();
        nest.add(DescriptorBase{FlashTile::kRead,
                                {shape_.held_words > 0 ? held : address_of(q_, item, 0, 0)}});
        tile.gather_queries(nest);
        FlashTile::Steps steps{.leading = {{split}},
                               .unmasked = count - 1,
                               .turn = Nest::wave() * count,
                               .mask_step = 0};
        const auto position = [&](const Affine& step) {
            return (Affine(count - 1) - step) * splits + split;
        };
        cache_.serve(steps, item.sequence, item.kv_head, item.part, position);
        if (bias_) bias_->serve(steps, item.sequence, item.first_head, std::nullopt, position);
        tile.attend(nest, steps,
                    splits > 1 ? part_address(item.number * splits + split)
                               : address_of(output_, item, 0, item.part * tile.value_blocks()));
        if (splits == 1) return {nest.finish()};
        return {nest.finish(), merging_stage(splits)};
    }

    [[nodiscard]] Grid merging_stage(Count splits) const {
        const SplitMerge merge(tile_, splits, compilation_.machine());
        Nest nest;
        const Item item = add_dimensions(nest);
        const Affine head = nest.dimension("head", shape_.queries / merge.heads()) * merge.heads();
        const Affine block =
            nest.dimension("columns", tile_.value_blocks() / merge.blocks()) * merge.blocks();
        nest.setup([&] {
            merge.setup(nest);
            describe(nest, SplitMerge::kMerged,
                     walk_of_heads(output_, merge.heads(), merge.blocks()));
        });
        merge.merge(nest, part_address(item.number * splits), head, block,
                    address_of(output_, item, head, item.part * tile_.value_blocks() + block));
        return nest.finish();
    }

    Compilation& compilation_;
    const Attention& attention_;
    FlashTile tile_;
    FlashTile::Shape shape_;
    Count edge_;
    Count step_keys_;
    /// A context's steps, and the tiles of all sequences.
    Count steps_;
    Count items_;
    std::vector<Count> splits_;
    KeysAndValues cache_;
    bool blocked_;
    Count band_rows_;
    HeadRows q_;
    HeadRows output_;
    std::optional<ScoreBias> bias_;
    Count parts_ = 0;
};

}  // namespace

bool lower_flash_decode(Compilation& compilation, const Attention& attention) {
    std::vector<FlashTile::Shape> shapes;
    with_fewest_value_parts(compilation, attention, [&](Count parts) {
        shapes = decode_shapes(compilation, attention, parts);
        return !shapes.empty();
    });
    return lower_cheapest(compilation, shapes.size(), [&](Compilation& into, std::size_t i) {
        DecodeWriter(into, attention, shapes[i]).add_stages();
    });
}

}  // namespace tpusim
