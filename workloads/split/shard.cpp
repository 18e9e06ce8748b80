#include "workloads/split/shard.hpp"

#include <stdexcept>

#include "isa/vector/instruction.hpp"

namespace tpusim {

HeldAxis whole_axis(Count size) {
    return {size, size, [](const ChipPlace&, Count i) { return i; }};
}

HeldAxis runs_of(Count whole, Count held, const std::function<Count(const ChipPlace&)>& first) {
    return {whole, held, [=](const ChipPlace& place, Count i) {
                const Count index = first(place) + i;
                return index < whole ? index : kPaddingIndex;
            }};
}

HeldAxis by_rank(Count whole, Count held) {
    return runs_of(whole, held, [held](const ChipPlace& place) { return place.rank * held; });
}

HeldAxis widened(const HeldAxis& axis, Count size) {
    return {checked_mul(axis.whole, size), checked_mul(axis.held, size),
            [=](const ChipPlace& place, Count i) {
                const Count index = axis.index(place, i / size);
                return index == kPaddingIndex ? index : index * size + i % size;
            }};
}

HeldAxis joined(const std::vector<HeldAxis>& axes) {
    HeldAxis all{0, 0, [axes](const ChipPlace& place, Count i) {
                     Count before = 0;
                     for (const HeldAxis& axis : axes) {
                         if (i < axis.held) {
                             const Count index = axis.index(place, i);
                             return index == kPaddingIndex ? index : before + index;
                         }
                         i -= axis.held;
                         before += axis.whole;
                     }
                     return kPaddingIndex;
                 }};
    for (const HeldAxis& axis : axes) {
        all.whole = checked_add(all.whole, axis.whole);
        all.held = checked_add(all.held, axis.held);
    }
    return all;
}

HeldAxis held_once(Count size, Count ranks) {
    return runs_of(size, size, [=](const ChipPlace& place) { return place.rank % ranks * size; });
}

Count part_size(Count size, Count parts) {
    if (size % parts == 0) return size / parts;
    return round_up(ceil_div(size, parts), Count{vec::kChunk});
}

void Shard::cut(const Values& from, const ChipPlace& place, Values& to) const {
    std::vector<Count> offsets = {0};
    Count elements = 1;
    for (const HeldAxis& axis : axes) {
        std::vector<Count> indices(axis.held);
        for (Count i = 0; i < axis.held; ++i) indices[i] = axis.index(place, i);
        std::vector<Count> inner;
        inner.reserve(offsets.size() * indices.size());
        for (const Count offset : offsets) {
            for (const Count index : indices) {
                const bool pads = offset == kPaddingIndex || index == kPaddingIndex;
                inner.push_back(pads ? kPaddingIndex : offset * axis.whole + index);
            }
        }
        offsets = std::move(inner);
        elements *= axis.whole;
    }
    if (elements != std::ssize(from) || offsets.size() != to.size()) {
        throw std::logic_error("a shard of " + whole + " has another shape than its tensor");
    }
    for (std::size_t i = 0; i < to.size(); ++i) {
        if (offsets[i] != kPaddingIndex) to[i] = from[offsets[i]];
        if (adjust) to[i] = adjust(to[i], place);
    }
}

}  // namespace tpusim
