#include "workloads/attention/flash.hpp"

#include <algorithm>

#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

using vec::kChunk;

NumberFormat flash_format(const Compilation& compilation, const Attention& attention) {
    const std::optional<Stored> q = compilation.written(attention.q);
    return q ? q->format : compilation.result_format();
}

NumberFormat flash_cache_format(const Compilation& compilation, const Attention& attention) {
    const std::optional<Stored> k = compilation.written(attention.k);
    return attention.fp8_cache || (k && k->format == NumberFormat::fp8)
               ? NumberFormat::fp8
               : flash_format(compilation, attention);
}

/// A head's padding is summed into its scores, so it must be zero in q or in k. The host and a
/// relayout leave zeros, but a lone head that a kernel wrote is read where it lies.
bool can_take_heads(const Compilation& compilation, const Attention& attention) {
    return head_pitch(attention.head_size, compilation.machine()) == attention.head_size ||
           attention.heads() > 1 || !compilation.written(attention.q) ||
           !compilation.written(attention.k);
}

}  // namespace

FlashTile::FlashTile(const Compilation& compilation, const Attention& attention, Shape shape)
    : machine_(compilation.machine()),
      attention_(attention),
      shape_(shape),
      format_(flash_format(compilation, attention)),
      cache_format_(flash_cache_format(compilation, attention)),
      takes_heads_(can_take_heads(compilation, attention)),
      adjusts_(attention.softcap > 0 || attention.bias),
      keys_are_values_(attention.latent && shape.value_parts == 1),
      edge_(machine_.cluster.subtile),
      block_chunks_(edge_ / kChunk),
      gm_(ceil_div(shape.queries, edge_)),
      db_(ceil_div(attention.head_size, edge_)),
      vb_(ceil_div(attention.value_size, edge_) / shape.value_parts),
      wide_(db_ * shape.kv_heads),
      values_wide_(vb_ * shape.kv_heads),
      swept_(values_wide_ / shape.segments),
      value_chunks_(std::min(ceil_div(attention.value_size, kChunk), vb_ * block_chunks_)) {
    if (is_wide() && block_chunks_ == 1 && shape.kv_heads == 1 && shape.queries % edge_ == 0) {
        packed_ = divisor_up_to(swept_, machine_.vector.max_length / (shape.queries * kChunk));
    }
    lay_out_vector_l1();
    if (!fits(0)) return;
    if (l1_bytes(2) > machine_.cluster.l1_size) weight_buffers_ = 1;
    write_code();
}

bool FlashTile::is_wide() const { return value_chunks_ > output_registers(); }

/// Turning chunks into blocks takes the queries' words twice.
bool FlashTile::gathers_blocks() const {
    return gm_ > 1 || (shape_.kv_heads == 1 && shape_.held_words == 0 &&
                       4 * query_words() > machine_.vector.l1_words);
}

Count FlashTile::query_words() const { return shape_.gathered ? gm_ * db_ * block_words() : 0; }

Count FlashTile::output_words() const {
    return shape_.partial ? (vb_ * block_chunks_ + 1) * shape_.queries * kWideWords
                          : gm_ * vb_ * block_words();
}

void FlashTile::lay_out_vector_l1() {
    const Count products = gm_ * values_wide_ * block_words() * kWideWords;
    const Count fed = shape_.gathered && !gathers_blocks() ? wide_ : 0;
    products_word_ = gm_ * shape_.key_blocks * block_words() * kWideWords;
    weights_word_ = products_word_ + std::max({products, output_words(), query_words()});
    spill_word_ = weights_word_ + std::max(gm_ * shape_.key_blocks, fed) * block_words();
    held_word_ = spilled_word(std::max(slices(), output_registers()));
    mask_word_ = held_word_ + shape_.held_words;
}

/// Where chunks are packed, a slice's worth of the fade comes first.
Count FlashTile::spilled_word(Count slice) const {
    return spill_word_ + (slice - output_registers() + (packed_ > 1 ? 1 : 0)) * slice_words();
}

Bytes FlashTile::l1_bytes(Count weight_buffers) const {
    const Count gn = shape_.key_blocks;
    const Count columns = keys_are_values_ ? wide_ : wide_ + values_wide_;
    return machine_.entry_bytes(format_) * (gm_ * (wide_ + weight_buffers * gn)) +
           machine_.entry_bytes(cache_format_) * (shape_.key_buffers * gn * columns);
}

bool FlashTile::fits(Count mask_words) const {
    return blocks_are_chunks(machine_) && takes_heads_ && element_bytes(format_) == 2_B &&
           std::ranges::count(machine_.cluster.formats, format_) > 0 &&
           vector_cores_hold(machine_, format_) &&
           vector_cores_hold(machine_, NumberFormat::fp32) &&
           shape_.queries * kChunk <= machine_.vector.max_length &&
           gm_ * (shape_.key_blocks + values_wide_) <= machine_.cluster.accumulator_subtiles &&
           l1_bytes(keys_are_values_ ? 1 : 2) <= machine_.cluster.l1_size &&
           mask_word_ + mask_words < machine_.vector.l1_words &&
           std::max({spill_word_ - weights_word_, output_words(), query_words(), shape_.held_words,
                     mask_words}) <= machine_.vector.max_walk &&
           code_.size() <= machine_.vector.imem_words;
}

std::vector<FlashTile::Segment> FlashTile::segments() const {
    if (!keys_are_values_) return {{0, wide_}};
    std::vector<Segment> all;
    for (Count first = 0; first < vb_; first += swept_) all.push_back({first, swept_});
    if (vb_ < wide_) all.push_back({vb_, wide_ - vb_});
    return all;
}

Strides FlashTile::column_walk(Count blocks, NumberFormat format, Count chunks) const {
    const Count words = vec::words_of(kChunk, format);
    const Stride down{gm_, blocks * block_words() * words};
    if (block_chunks_ == 1) return {{edge_ * words, 1}, down, {chunks, block_words() * words}};
    return {{words, 1}, {edge_, block_chunks_ * words}, down};
}

Strides FlashTile::own_products_walk() const {
    if (shape_.kv_heads == 1) return column_walk(swept_, kWide, packed_);
    const Count group = shape_.queries / shape_.kv_heads;
    const Count row = block_chunks_ * kWideWords;
    return {{kWideWords, 1},
            {group, row},
            {shape_.kv_heads, group * row + vb_ * block_words() * kWideWords}};
}

Count FlashTile::column_word(Count chunk, NumberFormat format) const {
    return (chunk / block_chunks_ * block_words() + chunk % block_chunks_) *
           vec::words_of(kChunk, format);
}

void FlashTile::setup(Nest& nest, const std::optional<Stored>& masks, Count mask_step) const {
    const Count gn = shape_.key_blocks;
    nest.add(code_.instruction());
    describe_l1(nest, kScores, column_walk(gn, kWide));
    describe_l1(nest, kProducts, own_products_walk());
    describe_l1(nest, kWeights, column_walk(gn, format_));
    describe_l1(nest, kOutput,
                shape_.gathered ? Strides{{slice_words(), 1}} : column_walk(vb_, format_, packed_));
    describe(nest, kFeed, {{gm_ * gn * block_words(), 1}});
    describe(nest, kMask, {{shape_.queries, mask_step}});
    if (!masks) return;
    describe(nest, kRead, {{masks->layout.padded().rows, kWordBytes.count()}});
    nest.add(DescriptorBase{kRead, {masks->address}});
    nest.add(VectorRun{});
}

void FlashTile::fill_queries(Nest& nest, const Columns& from) const {
    for (const Segment& segment : segments()) {
        nest.add(Fill{.side = Side::a,
                      .from = from(segment.first, segment.blocks),
                      .entries = gm_ * segment.blocks,
                      .format = format_,
                      .to = {gm_ * segment.first}});
    }
}

void FlashTile::point_feed(Nest& nest, Count words, const Place& base) const {
    if (shape_.gathered || is_wide() || attention_.bias) {
        nest.add(DescriptorDimension{kFeed, 0, 1, words});
    }
    nest.add(DescriptorBase{kFeed, base});
}

void FlashTile::gather_queries(Nest& nest) const {
    if (!gathers_blocks()) {
        point_feed(nest, wide_ * block_words(), {});
        return nest.add(VectorRun{.pc = entries_.gather, .fed_entries = wide_});
    }
    nest.add(VectorRun{.pc = entries_.gather});
    auto pc = entries_.feeds.begin();
    for (const Segment& segment : segments()) {
        for (Count row = 0; row < gm_; ++row) {
            const Count entry = gm_ * segment.first + row * segment.blocks;
            point_feed(nest, segment.blocks * block_words(), {entry * block_words()});
            nest.add(VectorRun{.pc = *pc++, .feeds = {entry}, .fed_entries = segment.blocks});
        }
    }
}

void FlashTile::hold_queries(Nest& nest) const {
    // Naming side B as fed makes its fills wait.
    const Count columns = keys_are_values_ ? wide_ : wide_ + values_wide_;
    nest.add(VectorRun{.pc = entries_.hold,
                       .fed_side = Side::b,
                       .fed_entries = shape_.key_buffers * shape_.key_blocks * columns});
    describe(nest, kRead, {{shape_.queries / shape_.kv_heads, db_ * block_chunks_}});
}

/// Side A holds the queries and then the weights. `unit` turns entries into words.
Place FlashTile::weights_place(const Affine& turn, Count unit) const {
    return ring(gm_ * wide_ * unit, turn, weight_buffers_, gm_ * shape_.key_blocks * unit);
}

/// Side B holds the keys and then the values.
Place FlashTile::keys_place(const Affine& turn, Count first_block) const {
    const Count gn = shape_.key_blocks;
    return ring(gn * first_block, turn, shape_.key_buffers, gn * wide_);
}

Place FlashTile::values_place(const Affine& turn) const {
    const Count gn = shape_.key_blocks;
    return ring(shape_.key_buffers * gn * wide_, turn, shape_.key_buffers, gn * values_wide_);
}

void FlashTile::fill_keys(Nest& nest, const Steps& steps, const Affine& step) const {
    for (const Segment& segment : segments()) {
        nest.add(Fill{.side = Side::b,
                      .from = steps.keys(step)(segment.first, segment.blocks),
                      .entries = shape_.key_blocks * segment.blocks,
                      .format = cache_format_,
                      .to = keys_place(steps.turn + step, segment.first)});
    }
}

void FlashTile::fill_values(Nest& nest, const Steps& steps, const Affine& step) const {
    if (keys_are_values_) return;
    nest.add(Fill{.side = Side::b,
                  .from = steps.values(step),
                  .entries = shape_.key_blocks * values_wide_,
                  .format = cache_format_,
                  .to = values_place(steps.turn + step)});
}

/// `gemm` says what of its n and k is no padding, which only a systolic array leaves out.
void FlashTile::add_sweep(Nest& nest, Gemm gemm) const {
    gemm.gm = gm_;
    gemm.format = format_;
    if (cache_format_ != format_) gemm.b_format = cache_format_;
    gemm.used_m = shape_.gathered ? shape_.queries : std::min(shape_.queries, attention_.queries);
    gemm.used_n = std::min(gemm.used_n, gemm.gn * edge_);
    gemm.used_k = std::min(gemm.used_k, gemm.nk * edge_);
    if (!machine_.has_systolic_arrays()) gemm.used_m = gemm.used_n = gemm.used_k = 0;
    nest.add(std::move(gemm));
}

void FlashTile::sweep_scores(Nest& nest, const Affine& turn) const {
    for (const Segment& segment : segments()) {
        add_sweep(nest, {.gn = shape_.key_blocks,
                         .nk = segment.blocks,
                         .a = {gm_ * segment.first},
                         .b = keys_place(turn, segment.first),
                         .accumulate = segment.first > 0 ? 1 : 0,
                         .used_n = attention_.keys,
                         .used_k = (wide_ - db_ - segment.first) * edge_ + attention_.head_size});
    }
    nest.add(Drain{gm_ * shape_.key_blocks, {}, NumberFormat::fp32, Transfer{}});
}

void FlashTile::sweep_values(Nest& nest, const Affine& turn) const {
    const Count products = gm_ * shape_.key_blocks;
    for (Count first = 0; first < values_wide_; first += swept_) {
        add_sweep(nest, {.gn = swept_,
                         .nk = shape_.key_blocks,
                         .a = weights_place(turn, 1),
                         .b = keys_are_values_ ? keys_place(turn, first) : values_place(turn),
                         .into = {products + gm_ * first},
                         .b_transposed = true,
                         .used_n = (values_wide_ - vb_ - first) * edge_ + attention_.value_size,
                         .used_k = attention_.keys});
    }
    nest.add(Drain{
        gm_ * values_wide_, {products}, NumberFormat::fp32, Transfer{.offset = {products_word_}}});
}

void FlashTile::run_softmax(Nest& nest, const Steps& steps, const Affine& step, Count pc,
                            const Mask* mask) const {
    const Affine turn = steps.turn + step;
    const auto run_on_scores = [&](Count entry) {
        nest.add(VectorRun{.pc = entry, .taken_words = products_word_});
    };
    if (attention_.bias) {
        const Count row = shape_.key_blocks * block_chunks_;
        const bool shared = steps.bias_stride == 0;
        nest.add(DescriptorDimension{kFeed, 0, kWordBytes.count(), row});
        nest.add(DescriptorDimension{kFeed, 1, steps.bias_stride, shared ? 1 : shape_.queries});
        nest.add(DescriptorBase{kFeed, {steps.bias(step)}});
        nest.add(DescriptorDimension{kMask, 0, shared ? 0 : row, shape_.queries});
        nest.add(DescriptorBase{kMask, {}});
    }
    if (adjusts_) run_on_scores(entries_.adjust);
    if (attention_.bias) {
        nest.add(DescriptorDimension{kFeed, 1, 0, 1});
        nest.add(DescriptorDimension{kMask, 0, steps.mask_step, shape_.queries});
    }
    if (mask != nullptr && shape_.masks != Masks::none) {
        nest.add(DescriptorBase{kMask, {mask->word + mask_word_}});
    }
    if (mask != nullptr && shape_.masks == Masks::both_ends) {
        if (mask->hides_later) run_on_scores(entries_.hide_later);
        if (mask->hides_earlier) run_on_scores(entries_.hide_earlier);
    }
    point_feed(nest, gm_ * shape_.key_blocks * block_words(), weights_place(turn, block_words()));
    nest.add(VectorRun{.pc = pc,
                       .taken_words = products_word_,
                       .feeds = weights_place(turn, 1),
                       .fed_entries = gm_ * shape_.key_blocks});
}

void FlashTile::run_on_products(Nest& nest, Count pc) const {
    if (is_wide()) point_feed(nest, slice_words(), {});
    nest.add(VectorRun{pc, {products_word_}, gm_ * values_wide_ * block_words() * kWideWords});
}

void FlashTile::attend(Nest& nest, const Steps& steps, const Affine& to) const {
    const auto take_next = [&](const Affine& step, const Mask* mask) {
        fill_keys(nest, steps, step + 1);
        fill_values(nest, steps, step);
        sweep_scores(nest, steps.turn + step + 1);
        sweep_values(nest, steps.turn + step);
        run_softmax(nest, steps, step + 1, entries_.later, mask);
        run_on_products(nest, entries_.accumulate);
    };
    if (is_wide()) {
        point_feed(nest, slice_words(), {});
        nest.add(VectorRun{.pc = entries_.clear});
    }
    fill_keys(nest, steps, 0);
    sweep_scores(nest, steps.turn);
    run_softmax(nest, steps, 0, entries_.first, &steps.leading.front());
    Affine last;
    for (std::size_t i = 1; i < steps.leading.size(); ++i, last = last + 1) {
        take_next(last, &steps.leading[i]);
    }
    nest.loop("step", steps.unmasked, [&](const Affine& step) { take_next(last + step, nullptr); });
    last = last + steps.unmasked;
    for (const Mask& mask : steps.trailing) take_next(std::exchange(last, last + 1), &mask);
    fill_values(nest, steps, last);
    sweep_values(nest, steps.turn + last);
    nest.add(DescriptorBase{kWritten, {to}});
    run_on_products(nest, entries_.finish);
}

}  // namespace tpusim
