#include "workloads/relayout/move.hpp"

#include <algorithm>
#include <numeric>

#include "workloads/vector/code.hpp"

namespace tpusim {
namespace {

using Loops = std::vector<Move::Loop>;
using StrideField = Count Move::Loop::*;

/// Innermost first on one side, with neighbours joined where both sides allow it.
Loops in_order_of(Loops loops, StrideField side) {
    std::erase_if(loops, [](const Move::Loop& loop) { return loop.size == 1; });
    std::ranges::sort(loops, {}, side);
    Loops joined;
    for (const Move::Loop& loop : loops) {
        if (!joined.empty() && loop.from_stride == joined.back().from_stride * joined.back().size &&
            loop.to_stride == joined.back().to_stride * joined.back().size) {
            joined.back().size *= loop.size;
        } else {
            joined.push_back(loop);
        }
    }
    return joined;
}

Strides walk_on(const Loops& loops, StrideField side) {
    Strides strides;
    for (const Move::Loop& loop : loops) strides.push_back({loop.size, loop.*side});
    return strides;
}

/// Takes from the innermost of `loops` as much as one fill and one drain can walk.
Loops take_piece(Loops& loops, Count most_words, const Machine& machine) {
    Loops piece;
    for (Move::Loop& loop : loops) {
        const Count taken = divisor_up_to(loop.size, most_words);
        piece.push_back({taken, loop.from_stride, loop.to_stride});
        if (!can_walk(walk_on(piece, &Move::Loop::from_stride), machine) ||
            !can_walk(walk_on(piece, &Move::Loop::to_stride), machine)) {
            piece.pop_back();
            break;
        }
        most_words /= taken;
        loop = {loop.size / taken, loop.from_stride * taken, loop.to_stride * taken};
        if (loop.size > 1) break;
    }
    return piece;
}

}  // namespace

Bytes Move::bytes() const {
    Bytes size = kWordBytes;
    for (const Loop& loop : loops) size = size * loop.size;
    return size;
}

credits::Permutation Move::permutation() const {
    Loops axes = in_order_of(loops, &Loop::from_stride);
    std::ranges::reverse(axes);
    credits::Permutation result{.order = std::vector<std::size_t>(axes.size()),
                                .element = kWordBytes};
    for (const Loop& axis : axes) result.shape.push_back(axis.size);
    std::iota(result.order.begin(), result.order.end(), 0);
    std::ranges::sort(result.order, std::greater(),
                      [&](std::size_t i) { return axes[i].to_stride; });
    return result;
}

Move Move::in_walking_order(credits::Side side) const {
    return {
        from, to,
        in_order_of(loops, side == credits::Side::scatter ? &Loop::from_stride : &Loop::to_stride)};
}

std::vector<Move> Move::by_way_of(Count address) const {
    Move there{from, address};
    Move back{address, to};
    Count dense = kWordBytes.count();
    for (const Loop& loop : in_order_of(loops, &Loop::to_stride)) {
        there.loops.push_back({loop.size, loop.from_stride, dense});
        back.loops.push_back({loop.size, dense, loop.to_stride});
        dense *= loop.size;
    }
    return {there, back};
}

Bytes largest_piece(const Machine& machine) {
    return kWordBytes * std::min(machine.vector.max_walk, machine.vector.l1_words);
}

Grid moving_stage(const Move& move, credits::Side side, Bytes together, const Machine& machine) {
    // Fewer would be all overhead.
    constexpr Count kLeastWords = 32;
    const Count word = kWordBytes.count();
    const Count share = move.bytes().count() / word / machine.vector_core_count();
    const Count most = std::min(std::max({share, kLeastWords, together.count() / word}),
                                largest_piece(machine).count() / word);
    Loops loops = move.in_walking_order(side).loops;
    const Loops piece = take_piece(loops, most, machine);

    Nest nest;
    Affine from = move.from;
    Affine to = move.to;
    for (std::size_t i = loops.size(); i-- > 0;) {
        const Affine index = nest.dimension("axis" + std::to_string(i), loops[i].size);
        from = from + index * loops[i].from_stride;
        to = to + index * loops[i].to_stride;
    }
    nest.setup([&] {
        nest.add(VectorCode{0, {vec::fill(0, 0), vec::barrier(), vec::drain(1, 0), vec::halt()}});
        describe(nest, 0, walk_on(piece, &Move::Loop::from_stride));
        describe(nest, 1, walk_on(piece, &Move::Loop::to_stride));
    });
    nest.add(DescriptorBase{0, {from}});
    nest.add(DescriptorBase{1, {to}});
    nest.add(VectorRun{});
    return nest.finish();
}

}  // namespace tpusim
