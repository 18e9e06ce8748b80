#include "workloads/attention/flash.hpp"

#include <algorithm>
#include <numbers>

#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

using vec::kChunk;

/// A chunk of fp32. One of a 16-bit format is a word.
constexpr Count kWideWords = 2;

NumberFormat flash_format(const Compilation& compilation, const Attention& attention) {
    const std::optional<Stored> q = compilation.written(attention.q);
    return q ? q->format : compilation.result_format();
}

/// A head's padding is summed into its scores, so it must be zero in q or in k. The host and a
/// relayout leave zeros, but a lone head that a kernel wrote is read where it lies.
bool can_take_heads(const Compilation& compilation, const Attention& attention) {
    const bool sums_padding =
        head_pitch(attention.head_size, compilation.machine()) != attention.head_size &&
        attention.heads() == 1 && compilation.written(attention.q) &&
        compilation.written(attention.k);
    return attention.head_size % kChunk == 0 && !sums_padding;
}

}  // namespace

FlashTile::FlashTile(const Compilation& compilation, const Attention& attention, Shape shape)
    : machine_(compilation.machine()),
      shape_(shape),
      format_(flash_format(compilation, attention)),
      slope_(attention.gain * std::numbers::log2e),
      takes_heads_(can_take_heads(compilation, attention)),
      edge_(machine_.cluster.subtile),
      block_chunks_(edge_ / kChunk),
      head_chunks_(attention.head_size / kChunk),
      gm_(ceil_div(shape.queries, edge_)),
      db_(ceil_div(attention.head_size, edge_)),
      wide_(db_ * shape.kv_heads),
      products_word_(gm_ * shape.key_blocks * block_words() * kWideWords),
      weights_word_(products_word_ + gm_ * wide_ * block_words() * kWideWords),
      output_word_(weights_word_ + gm_ * std::max(shape.key_blocks, wide_) * block_words()),
      held_word_(output_word_ + (shape.partial ? (padded_head_chunks() + 1) * edge_ * kWideWords
                                               : gm_ * db_ * block_words())),
      mask_word_(held_word_ + shape.held_words) {
    if (!fits(0)) return;
    if (machine_.has_systolic_arrays()) {
        used_ = {shape.gathered ? shape.queries : std::min(shape.queries, attention.queries),
                 std::min(shape.key_blocks * edge_, attention.keys),
                 (wide_ - db_) * edge_ + attention.head_size};
    }
    code_.add(vec::fill(kRead, mask_word_));
    code_.add(vec::halt());
    entries_.first = write_softmax(true);
    entries_.later = write_softmax(false);
    entries_.accumulate = start_run();
    write_accumulation();
    code_.add(vec::halt());
    entries_.finish = write_finish();
    if (gm_ == 1) entries_.gather = write_gather();
    if (shape.held_words == 0) return;
    entries_.hold = code_.entry();
    code_.add(vec::fill(kRead, held_word_));
    code_.add(vec::halt());
}

bool FlashTile::fits(Count mask_words) const {
    const Count gn = shape_.key_blocks;
    const Count entries = gm_ * wide_ + 2 * gm_ * gn + 4 * gn * wide_;
    return blocks_are_chunks(machine_) && takes_heads_ && element_bytes(format_) == 2_B &&
           std::ranges::count(machine_.cluster.formats, format_) > 0 &&
           vector_cores_hold(machine_, format_) &&
           vector_cores_hold(machine_, NumberFormat::fp32) && head_chunks_ <= most_head_chunks() &&
           shape_.queries * kChunk <= machine_.vector.max_length &&
           gm_ * (gn + wide_) <= machine_.cluster.accumulator_subtiles &&
           machine_.entry_bytes(format_) * entries <= machine_.cluster.l1_size &&
           mask_word_ + mask_words < machine_.vector.l1_words &&
           std::max({output_word_ - weights_word_, held_word_ - output_word_, shape_.held_words,
                     mask_words}) <= machine_.vector.max_walk &&
           code_.size() <= machine_.vector.imem_words;
}

Strides FlashTile::column_walk(Count blocks, NumberFormat format) const {
    const Count words = vec::words_of(kChunk, format);
    const Stride down{gm_, blocks * block_words() * words};
    if (block_chunks_ == 1) return {{edge_ * words, 1}, down};
    return {{words, 1}, {edge_, block_chunks_ * words}, down};
}

Strides FlashTile::own_products_walk() const {
    if (shape_.kv_heads == 1) return column_walk(db_, kWide);
    const Count group = shape_.queries / shape_.kv_heads;
    const Count row = block_chunks_ * kWideWords;
    return {{kWideWords, 1},
            {group, row},
            {shape_.kv_heads, group * row + db_ * block_words() * kWideWords}};
}

Count FlashTile::column_word(Count chunk, NumberFormat format) const {
    return (chunk / block_chunks_ * block_words() + chunk % block_chunks_) *
           vec::words_of(kChunk, format);
}

void FlashTile::setup(Nest& nest, const std::optional<Stored>& mask, Count mask_step) const {
    const Count gn = shape_.key_blocks;
    nest.add(code_.instruction());
    describe_l1(nest, kScores, column_walk(gn, kWide));
    describe_l1(nest, kProducts, own_products_walk());
    describe_l1(nest, kWeights, column_walk(gn, format_));
    describe_l1(nest, kOutput,
                shape_.gathered ? Strides{{edge_ * (shape_.partial ? kWideWords : 1), 1}}
                                : column_walk(db_, format_));
    describe(nest, kFeed, {{gm_ * gn * block_words(), 1}});
    if (!mask) return;
    describe(nest, kMask, {{shape_.queries, mask_step}});
    nest.add(DescriptorBase{kMask, {mask_word_}});
    describe(nest, kRead, {{mask->layout.padded().rows, kWordBytes.count()}});
    nest.add(DescriptorBase{kRead, {mask->address}});
    nest.add(VectorRun{});
}

void FlashTile::fill_queries(Nest& nest, const Window& from) const {
    nest.add(Fill{.side = Side::a, .from = from, .entries = gm_ * wide_, .format = format_});
}

void FlashTile::gather_queries(Nest& nest) const {
    const bool other_length = wide_ != shape_.key_blocks;
    if (other_length) nest.add(DescriptorDimension{kFeed, 0, 1, wide_ * block_words()});
    nest.add(DescriptorBase{kFeed, {}});
    nest.add(VectorRun{.pc = entries_.gather, .fed_entries = wide_});
    if (other_length) nest.add(DescriptorDimension{kFeed, 0, 1, shape_.key_blocks * block_words()});
}

void FlashTile::hold_queries(Nest& nest) const {
    // Naming side B as fed makes its fills wait.
    nest.add(VectorRun{
        .pc = entries_.hold, .fed_side = Side::b, .fed_entries = 4 * shape_.key_blocks * wide_});
    describe(nest, kRead, {{shape_.queries / shape_.kv_heads, padded_head_chunks()}});
}

/// Side A holds the queries and two tiles of weights. `unit` turns entries into words.
Place FlashTile::weights_place(const Affine& turn, Count unit) const {
    return ring(gm_ * wide_ * unit, turn, 2, gm_ * shape_.key_blocks * unit);
}

/// Side B holds two blocks of keys and two of values.
Place FlashTile::block_place(bool values, const Affine& turn) const {
    const Count entries = shape_.key_blocks * wide_;
    return ring(values ? 2 * entries : 0, turn, 2, entries);
}

void FlashTile::sweep_scores(Nest& nest, const Affine& turn) const {
    nest.add(Gemm{.gm = gm_,
                  .gn = shape_.key_blocks,
                  .nk = wide_,
                  .format = format_,
                  .b = block_place(false, turn),
                  .used_m = used_.queries,
                  .used_n = used_.keys,
                  .used_k = used_.head});
    nest.add(Drain{gm_ * shape_.key_blocks, {}, NumberFormat::fp32, Transfer{}});
}

void FlashTile::sweep_values(Nest& nest, const Affine& turn) const {
    const Place products{gm_ * shape_.key_blocks};
    nest.add(Gemm{.gm = gm_,
                  .gn = wide_,
                  .nk = shape_.key_blocks,
                  .format = format_,
                  .a = weights_place(turn, 1),
                  .b = block_place(true, turn),
                  .into = products,
                  .b_transposed = true,
                  .used_m = used_.queries,
                  .used_n = used_.head,
                  .used_k = used_.keys});
    nest.add(
        Drain{gm_ * wide_, products, NumberFormat::fp32, Transfer{.offset = {products_word_}}});
}

void FlashTile::run_softmax(Nest& nest, const Affine& turn, Count pc) const {
    nest.add(DescriptorBase{kFeed, weights_place(turn, block_words())});
    nest.add(VectorRun{.pc = pc,
                       .taken_words = products_word_,
                       .feeds = weights_place(turn, 1),
                       .fed_entries = gm_ * shape_.key_blocks});
}

void FlashTile::run_on_products(Nest& nest, Count pc) const {
    nest.add(VectorRun{pc, {products_word_}, weights_word_ - products_word_});
}

void FlashTile::attend(Nest& nest, const Steps& steps, const Affine& to) const {
    const auto fill = [&](bool values, const Affine& step) {
        nest.add(Fill{.side = Side::b,
                      .from = (values ? steps.values : steps.keys)(step),
                      .entries = shape_.key_blocks * wide_,
                      .format = format_,
                      .to = block_place(values, steps.turn + step)});
    };
    fill(false, 0);
    sweep_scores(nest, steps.turn);
    run_softmax(nest, steps.turn, entries_.first);
    nest.loop("step", steps.later, [&](const Affine& step) {
        const Affine turn = steps.turn + step;
        fill(false, step + 1);
        fill(true, step);
        sweep_scores(nest, turn + 1);
        sweep_values(nest, turn);
        run_softmax(nest, turn + 1, entries_.later);
        run_on_products(nest, entries_.accumulate);
    });
    fill(true, steps.later);
    sweep_values(nest, steps.turn + steps.later);
    nest.add(DescriptorBase{kWritten, {to}});
    run_on_products(nest, entries_.finish);
}

}  // namespace tpusim
