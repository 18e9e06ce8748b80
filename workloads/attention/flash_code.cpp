#include <numbers>

#include "isa/base/real.hpp"
#include "workloads/attention/flash.hpp"
#include "workloads/attention/operands.hpp"

// What a FlashTile's vector core runs.

namespace tpusim {
namespace {

using vec::kChunk;
using vec::Opcode;
using vec::v;

/// After two for passing use. kFade is what the output so far loses when the maximum rises, and
/// before that the step's own maximum.
enum FlashRegister : std::uint8_t { kTop = 2, kTotal, kFade, kFirstOutput };

constexpr double kHidden = -1e30;

int output_register(Count slice) { return kFirstOutput + static_cast<int>(slice); }

/// What takes a score to a power of 2.
double slope_of(const Attention& attention, bool adjusted) {
    return (adjusted ? 1 : attention.gain) * std::numbers::log2e;
}

}  // namespace

Count FlashTile::output_registers() { return vec::kRegisters - kFirstOutput; }

void FlashTile::write_code() {
    code_.add(vec::fill(kRead, mask_word_));
    code_.add(vec::halt());
    if (is_wide()) {
        entries_.clear = start_run(packed_);
        write_clearing();
        code_.add(vec::halt());
    }
    if (adjusts_) entries_.adjust = write_adjustment();
    if (shape_.masks == Masks::both_ends) {
        entries_.hide_later = write_hiding(false);
        entries_.hide_earlier = write_hiding(true);
    }
    entries_.first = write_softmax(true);
    entries_.later = write_softmax(false);
    entries_.accumulate = start_run();
    write_accumulation();
    code_.add(vec::halt());
    entries_.finish = write_finish();
    if (shape_.gathered) entries_.gather = gathers_blocks() ? write_block_gather() : write_gather();
    if (shape_.held_words == 0) return;
    entries_.hold = code_.entry();
    code_.add(vec::fill(kRead, held_word_));
    code_.add(vec::halt());
}

Count FlashTile::start_run(Count chunks) {
    const Count pc = code_.entry();
    code_.length(chunks * shape_.queries * kChunk);
    return pc;
}

void FlashTile::write_clearing() {
    for (Count slice = 0; slice < slices(); ++slice) {
        if (slice < output_registers()) {
            code_.apply(Opcode::mov, output_register(slice), code_.number(0));
        } else {
            code_.add(vec::store(kFirstOutput, kWide, kFeed, spilled_word(slice)));
        }
    }
}

Count FlashTile::write_adjustment() {
    const Count pc = start_run();
    if (attention_.bias) {
        code_.add(vec::fill(kFeed, weights_word_));
        code_.add(vec::barrier());
    }
    for (Count chunk = 0; chunk < shape_.key_blocks * block_chunks_; ++chunk) {
        code_.add(vec::load(0, kWide, kScores, column_word(chunk, kWide)));
        scale_and_cap(code_, attention_.gain, attention_.softcap);
        if (attention_.bias) {
            code_.add(vec::load(1, format_, kMask, weights_word_ + chunk));
            code_.apply(Opcode::add, 0, v(0), v(1));
            // A step whose bias is all minus infinity must still have a maximum.
            code_.apply(Opcode::max, 0, v(0), code_.number(kHidden / 2));
        }
        code_.add(vec::store(0, kWide, kScores, column_word(chunk, kWide)));
    }
    code_.add(vec::halt());
    return pc;
}

Count FlashTile::write_hiding(bool earlier) {
    const Count pc = start_run();
    code_.add(vec::load(1, format_, kMask, earlier ? shape_.queries : 0));
    for (Count chunk = 0; chunk < shape_.key_blocks * block_chunks_; ++chunk) {
        code_.add(vec::load(0, kWide, kScores, column_word(chunk, kWide)));
        const vec::Operand column = code_.number(real(chunk * kChunk - (earlier ? 1 : 0)));
        code_.set_where_less(0, kHidden, earlier ? column : v(1), earlier ? v(1) : column);
        code_.add(vec::store(0, kWide, kScores, column_word(chunk, kWide)));
    }
    code_.add(vec::halt());
    return pc;
}

Count FlashTile::write_softmax(bool first) {
    const Count pc = start_run();
    const Count key_chunks = shape_.key_blocks * block_chunks_;
    const double slope = slope_of(attention_, adjusts_);
    const auto load_scores = [&](int to, Count chunk) {
        code_.add(vec::load(to, kWide, kScores, column_word(chunk, kWide)));
        if (!first || shape_.masks != Masks::first_step) return;
        code_.add(vec::load(1, format_, kMask));
        code_.set_where_less(to, kHidden, v(1), code_.number(real(chunk * kChunk)));
    };
    load_scores(kFade, 0);
    for (Count chunk = 1; chunk < key_chunks; ++chunk) {
        load_scores(0, chunk);
        code_.apply(Opcode::max, kFade, v(kFade), v(0));
    }
    code_.spread_over_chunks(Opcode::max, kFade, 0);
    if (first) {
        code_.apply(Opcode::mov, kTotal, code_.number(0));
        if (!is_wide()) write_clearing();
    } else {
        code_.apply(Opcode::max, 0, v(kFade), v(kTop));
        code_.apply(Opcode::sub, kFade, v(kTop), v(0));
        code_.apply(Opcode::mul, kFade, v(kFade), code_.number(slope));
        code_.apply(Opcode::exp2, kFade, v(kFade));
        code_.apply(Opcode::mul, kTotal, v(kTotal), v(kFade));
    }
    code_.apply(Opcode::mov, kTop, v(first ? kFade : 0));
    for (Count chunk = 0; chunk < key_chunks; ++chunk) {
        load_scores(0, chunk);
        code_.apply(Opcode::sub, 0, v(0), v(kTop));
        code_.apply(Opcode::mul, 0, v(0), code_.number(slope));
        code_.apply(Opcode::exp2, 0, v(0));
        code_.apply(Opcode::add, kTotal, v(kTotal), v(0));
        code_.add(vec::store(0, format_, kWeights, weights_word_ + column_word(chunk, format_)));
    }
    code_.add(vec::drain_to_cluster(kFeed, weights_word_, 0));
    code_.add(vec::halt());
    return pc;
}

void FlashTile::write_accumulation() {
    if (packed_ > 1) {
        for (Count i = 0; i < packed_; ++i) {
            code_.add(
                vec::store(kFade, kWide, kFeed, spill_word_ + i * shape_.queries * kWideWords));
        }
        code_.length(packed_ * shape_.queries * kChunk);
        code_.add(vec::load(kFade, kWide, kFeed, spill_word_));
    }
    const Count swept_chunks = swept_ * block_chunks_;
    for (Count slice = 0; slice < slices(); ++slice) {
        const Count chunk = slice * packed_;
        const Count word = gm_ * column_word(chunk / swept_chunks * swept_chunks, kWide) +
                           column_word(chunk % swept_chunks, kWide);
        const bool spills = slice >= output_registers();
        const int output = spills ? 1 : output_register(slice);
        if (spills) code_.add(vec::load(output, kWide, kFeed, spilled_word(slice)));
        code_.add(vec::load(0, kWide, kProducts, products_word_ + word));
        code_.apply(Opcode::add, 0, v(0), v(output));
        code_.apply(Opcode::mul, output, v(0), v(kFade));
        if (spills) code_.add(vec::store(output, kWide, kFeed, spilled_word(slice)));
    }
}

Count FlashTile::write_finish() {
    const Count pc = start_run();
    const NumberFormat format = shape_.partial ? kWide : format_;
    const auto store = [&](int from, Count chunk) {
        const Count word = shape_.gathered ? chunk * vec::words_of(shape_.queries * kChunk, format)
                                           : column_word(chunk, format);
        code_.add(vec::store(from, format, kOutput, products_word_ + word));
    };
    code_.spread_over_chunks(Opcode::add, kTotal, 0);
    code_.apply(Opcode::inv, kFade, v(kTotal));
    write_accumulation();
    for (Count slice = 0; slice < slices(); ++slice) {
        const bool spills = slice >= output_registers();
        if (spills) code_.add(vec::load(0, kWide, kFeed, spilled_word(slice)));
        store(spills ? 0 : output_register(slice), slice * packed_);
    }
    code_.length(shape_.queries * kChunk);
    const Count padded = vb_ * block_chunks_;
    if (value_chunks_ < padded) code_.apply(Opcode::mov, 0, code_.number(0));
    for (Count chunk = value_chunks_; chunk < padded; ++chunk) store(0, chunk);
    if (shape_.partial) {
        code_.apply(Opcode::log2, 0, v(kTotal));
        code_.fma(0, v(kTop), code_.number(slope_of(attention_, adjusts_)), v(0));
        store(0, padded);
    }
    code_.add(vec::drain(kWritten, products_word_));
    code_.add(vec::halt());
    return pc;
}

Count FlashTile::write_gather() {
    const Count pc = start_run();
    const bool held = shape_.held_words > 0;
    if (!held) {
        code_.add(vec::fill(kRead, products_word_));
        code_.add(vec::barrier());
    }
    const Count chunks = db_ * block_chunks_;
    const auto store = [&](Count chunk, Count row) {
        code_.add(vec::store(0, format_, kWeights,
                             weights_word_ + column_word(chunk, format_) + row * block_chunks_));
    };
    if (shape_.kv_heads > 1) {
        code_.apply(Opcode::mov, 0, code_.number(0));
        for (Count chunk = 0; chunk < shape_.kv_heads * chunks; ++chunk) store(chunk, 0);
    }
    const Count group = shape_.queries / shape_.kv_heads;
    code_.length(group * kChunk);
    for (Count head = 0; head < shape_.kv_heads; ++head) {
        for (Count chunk = 0; chunk < chunks; ++chunk) {
            code_.add(held ? vec::load(0, format_, kRead, head * group * chunks + chunk)
                           : vec::load(0, format_, kOutput,
                                       products_word_ + chunk * shape_.queries + head * group));
            store(head * chunks + chunk, head * group);
        }
    }
    code_.add(vec::drain_to_cluster(kFeed, weights_word_, 0));
    code_.add(vec::halt());
    return pc;
}

/// The fill lands the queries as blocks, so they go on to the cluster as they are.
Count FlashTile::write_block_gather() {
    const Count pc = code_.entry();
    code_.add(vec::fill(kRead, products_word_));
    code_.add(vec::halt());
    for (const Segment& segment : segments()) {
        for (Count row = 0; row < gm_; ++row) {
            entries_.feeds.push_back(code_.entry());
            code_.add(vec::drain_to_cluster(
                kFeed, products_word_ + (row * db_ + segment.first) * block_words(), 0));
            code_.add(vec::halt());
        }
    }
    return pc;
}

}  // namespace tpusim
