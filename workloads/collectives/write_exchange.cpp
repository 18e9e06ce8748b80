#include "workloads/collectives/write_exchange.hpp"

#include "isa/program/instruction.hpp"
#include "workloads/collectives/exchange_text.hpp"
#include "workloads/collectives/phases.hpp"

namespace tpusim {
namespace {

using PeerVisit = std::function<void(const std::vector<Affine>& peer, const Affine& number)>;

/// Every other chip of the group, numbered from 0. Those that differ on the last axis come first,
/// since their way is the longest.
void for_each_peer(ExchangeText& text, const std::vector<ChipAxis>& axes, Count group,
                   const PeerVisit& visit) {
    Count weight = group;
    for (std::size_t top = axes.size(); top-- > 0;) {
        std::vector<Affine> peer(top + 1);
        const std::function<void(std::size_t, Count, const Affine&)> nest =
            [&](std::size_t axis, Count above, const Affine& number) {
                const Count least = axis == top ? 1 : 0;
                text.loop("peer", axes[axis].size - least, [&](const Affine& trip) {
                    const Count own_weight = above / axes[axis].size;
                    peer[axis] = trip + least;
                    const Affine sum = number + peer[axis] * own_weight;
                    if (axis == 0) return visit(peer, sum);
                    nest(axis - 1, own_weight, sum);
                });
            };
        nest(top, weight, -1);
        weight /= axes[top].size;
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
void write_direct(Exchange& exchange, const Collective& collective, Count scratch) {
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
    for_each_peer(
        text, exchange.axes, collective.group.size,
        [&](const std::vector<Affine>& peer, const Affine& number) {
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
        write_direct(exchange, collective, scratch);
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
