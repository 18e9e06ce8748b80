#include "workloads/attention/split_merge.hpp"

#include <algorithm>

namespace tpusim {
namespace {

enum MergeRegister : std::uint8_t { kSplitWeight = 1, kLargestTotal, kWeightSum, kFirstMean };

Count wide_words(Count rows) { return vec::words_of(rows * vec::kChunk, NumberFormat::fp32); }

}  // namespace

SplitMerge::SplitMerge(const FlashTile& tile, Count splits, const Machine& machine)
    : tile_(tile),
      machine_(machine),
      splits_(splits),
      heads_(divisor_up_to(tile.shape().queries, machine.cluster.subtile)) {
    const Count room = std::min(machine.vector.l1_words, machine.vector.max_walk);
    const Count most =
        std::min<Count>(room / (splits * chunk_words()) - 1, vec::kRegisters - kFirstMean) /
        tile.block_chunks();
    if (most > 0) blocks_ = divisor_up_to(tile.value_blocks(), most);
}

Count SplitMerge::split_words(const FlashTile& tile) {
    return (tile.value_blocks() * tile.block_chunks() + 1) * wide_words(tile.shape().queries);
}

Count SplitMerge::chunk_words() const { return wide_words(heads_); }

Count SplitMerge::chunk_bytes() const {
    return (kWordBytes * wide_words(tile_.shape().queries)).count();
}

bool SplitMerge::fits() const { return blocks_ > 0 && code().size() <= machine_.vector.imem_words; }

Code SplitMerge::code() const {
    using vec::Opcode;
    using vec::v;
    const auto mean = [](Count chunk) { return kFirstMean + static_cast<int>(chunk); };
    const Count first_total = splits_ * chunks();
    Code code;
    const auto load = [&](int to, Count chunk) {
        code.add(vec::load(to, NumberFormat::fp32, kWords, chunk * chunk_words()));
    };
    code.length(heads_ * vec::kChunk);
    code.add(vec::fill(kOutputs, 0));
    code.add(vec::fill(kTotals, first_total * chunk_words()));
    code.add(vec::barrier());
    load(kLargestTotal, first_total);
    for (Count split = 1; split < splits_; ++split) {
        load(0, first_total + split);
        code.apply(Opcode::max, kLargestTotal, v(kLargestTotal), v(0));
    }
    for (Count split = 0; split < splits_; ++split) {
        const auto so_far = [&](int sum) { return split == 0 ? code.number(0) : v(sum); };
        load(kSplitWeight, first_total + split);
        code.apply(Opcode::sub, kSplitWeight, v(kSplitWeight), v(kLargestTotal));
        code.apply(Opcode::exp2, kSplitWeight, v(kSplitWeight));
        code.apply(Opcode::add, kWeightSum, v(kSplitWeight), so_far(kWeightSum));
        for (Count chunk = 0; chunk < chunks(); ++chunk) {
            load(0, split * chunks() + chunk);
            code.fma(mean(chunk), v(0), v(kSplitWeight), so_far(mean(chunk)));
        }
    }
    code.apply(Opcode::inv, kWeightSum, v(kWeightSum));
    for (Count chunk = 0; chunk < chunks(); ++chunk) {
        code.apply(Opcode::mul, 0, v(mean(chunk)), v(kWeightSum));
        code.add(vec::store(0, tile_.format(), kWords, chunk * heads_));
    }
    code.add(vec::drain(kMerged, 0));
    code.add(vec::halt());
    return code;
}

void SplitMerge::setup(Nest& nest) const {
    const Stride of_chunk{chunk_words(), kWordBytes.count()};
    const Stride of_splits{splits_, (kWordBytes * split_words(tile_)).count()};
    nest.add(code().instruction());
    describe(nest, kOutputs,
             heads_ == tile_.shape().queries
                 ? Strides{{chunks() * of_chunk.bound, of_chunk.step}, of_splits}
                 : Strides{of_chunk, {chunks(), chunk_bytes()}, of_splits});
    describe(nest, kTotals, {of_chunk, of_splits});
    describe_l1(nest, kWords, {{chunk_words(), 1}});
}

void SplitMerge::merge(Nest& nest, const Affine& from, const Affine& first_head,
                       const Affine& first_block, const Affine& to) const {
    const Affine start = from + first_head * (kWordBytes * wide_words(1)).count();
    const Count block = tile_.block_chunks() * chunk_bytes();
    nest.add(DescriptorBase{kOutputs, {start + first_block * block}});
    nest.add(DescriptorBase{kTotals, {start + tile_.value_blocks() * block}});
    nest.add(DescriptorBase{kMerged, {to}});
    nest.add(VectorRun{});
}

}  // namespace tpusim
