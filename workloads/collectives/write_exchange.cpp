#include "workloads/collectives/write_exchange.hpp"

#include "isa/program/instruction.hpp"
#include "workloads/collectives/exchange_text.hpp"
#include "workloads/collectives/phases.hpp"

namespace tpusim {
namespace {

using PeerVisit = std::function<void(const std::vector<Affine>& peer, const Affine& number)>;

/// Every offset on the axes below `axis`, with those of `peer` on the rest.
void for_each_offset_below(ExchangeText& text, const std::vector<ChipAxis>& axes, std::size_t axis,
                           std::vector<Affine> peer,
                           const std::function<void(std::vector<Affine>)>& visit) {
    if (axis-- == 0) return visit(std::move(peer));
    text.loop("peer", axes[axis].size, [&](const Affine& trip) {
        peer[axis] = Affine(axes[axis].size - 1) - trip;
        for_each_offset_below(text, axes, axis, peer, visit);
    });
}

/// Every other chip of the group, numbered from 0. The longest ways come first, and opposite
/// offsets take turns, which keeps both directions of the links busy.
void for_each_peer(ExchangeText& text, const CollectiveSchedule& schedule, const PeerVisit& visit) {
    const std::vector<ChipAxis>& axes = schedule.axes;
    for (std::size_t top = axes.size(); top-- > 0;) {
        const auto at_offsets = [&](const std::vector<Affine>& offsets) {
            for_each_offset_below(text, axes, top, std::vector<Affine>(top + 1),
                                  [&](std::vector<Affine> peer) {
                                      for (const Affine& offset : offsets) {
                                          peer[top] = offset;
                                          Affine rank;
                                          for (std::size_t axis = top + 1; axis-- > 0;) {
                                              rank = rank * axes[axis].size + peer[axis];
                                          }
                                          visit(peer, rank - 1);
                                      }
                                  });
        };
        // Along a line the longest way is an offset of 1, from the last chip to the first.
        const bool wraps = schedule.wrapping_axes.contains(top);
        const Count size = axes[top].size;
        const Count pairs = (size - 1) / 2;
        if (size % 2 == 0 && wraps) at_offsets({size / 2});
        text.loop("peer", pairs, [&](const Affine& trip) {
            const Affine offset = wraps ? Affine(pairs) - trip : trip + 1;
            at_offsets({offset, Affine(size) - offset});
        });
        if (size % 2 == 0 && !wraps) at_offsets({size / 2});
    }
}

/// A chip's rank, times `stride`.
Affine own_rank_times(const std::vector<ChipAxis>& axes, Count stride) {
    Affine offset;
    for (std::size_t axis = 0; axis < axes.size(); stride *= axes[axis++].size) {
        offset = offset + ExchangeText::own(axis) * stride;
    }
    return offset;
}

/// Each chip sends straight to every other, in one step.
void write_direct(Exchange& exchange, const Collective& collective,
                  const CollectiveSchedule& schedule, Count scratch) {
    using enum CollectiveKind;
    const CollectiveKind kind = collective.kind;
    const Count input = exchange.views[0].address;
    const Count output = exchange.views[1].address;
    const Count others = collective.group.size - 1;
    const bool sums = kind == all_reduce || kind == reduce_scatter;
    const Bytes size = kind == all_reduce ? collective.size : piece_of(collective);
    const Count scatter = kind == reduce_scatter || kind == all_to_all ? size.count() : 0;
    const Place own_input{own_rank_times(exchange.axes, scatter) + input};
    const Place own_output{own_rank_times(exchange.axes, sums ? 0 : size.count()) + output};

    ExchangeText text(exchange);
    if (!sums) text.add(LocalSum{own_input, own_output, size});
    for_each_peer(text, schedule, [&](const std::vector<Affine>& peer, const Affine& number) {
        const Place slot{number * size.count() + scratch};
        text.add(ChipSend{peer, {input}, sums ? slot : own_output, size, {}, scatter});
    });
    text.add(SignalWait{0, others});
    if (!sums) return;
    text.add(
        LocalSum{{scratch}, own_output, size, others, others > 1 ? size.count() : 0, own_input});
}

}  // namespace

Bytes piece_of(const Collective& collective, Count slices) {
    const Count piece = ceil_div(collective.size.count(), collective.group.size);
    const bool pads = collective.kind == CollectiveKind::all_reduce;
    return Bytes(pads ? round_up(piece, kWordBytes.count() * slices) : piece);
}

Bytes scratch_for(const Collective& collective, const CollectiveSchedule& schedule) {
    const Count group = collective.group.size;
    const bool reduces = collective.kind == CollectiveKind::all_reduce ||
                         collective.kind == CollectiveKind::reduce_scatter;
    if (!reduces || schedule.algorithm == CollectiveAlgorithm::in_switch) return 0_B;
    if (schedule.algorithm != CollectiveAlgorithm::direct) {
        return piece_of(collective, schedule.slices) * group * std::ssize(schedule.axes);
    }
    const bool whole = collective.kind == CollectiveKind::all_reduce;
    return (whole ? collective.size : piece_of(collective)) * (group - 1);
}

Exchange write_exchange(const Collective& collective, const CollectiveSchedule& schedule,
                        Count scratch) {
    Exchange exchange{schedule.axes,
                      schedule.protocol,
                      collective.format,
                      collective.library_call,
                      {collective.input, collective.output}};
    const Count input = exchange.views[0].address = kViewBase;
    const Count output = exchange.views[1].address = 2 * kViewBase;
    ExchangeText text(exchange);
    if (collective.group.size == 1) {
        text.add(LocalSum{{input}, {output}, collective.size});
    } else if (collective.kind == CollectiveKind::send) {
        text.add(ChipSend{{1}, {input}, {output}, collective.size});
    } else if (schedule.algorithm == CollectiveAlgorithm::direct) {
        write_direct(exchange, collective, schedule, scratch);
    } else {
        if (collective.kind == CollectiveKind::all_gather) {
            const Bytes piece = piece_of(collective);
            text.add(
                LocalSum{{input}, {own_rank_times(exchange.axes, piece.count()) + output}, piece});
        }
        write_phases(exchange, collective, schedule, scratch);
    }
    return exchange;
}

}  // namespace tpusim
