#include "workloads/collectives/phases.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "isa/program/instruction.hpp"
#include "workloads/collectives/exchange_text.hpp"
#include "workloads/collectives/write_exchange.hpp"

namespace tpusim {
namespace {

/// A share of a slice, with its own order of the axes and its own way round their rings. It is
/// `width` bytes for each rank, which a rank's index on each axis moves by `strides`.
struct DataLane {
    std::vector<std::size_t> order;
    Count direction = 1;
    /// Within one rank's piece, and within the whole buffer.
    Count piece_offset = 0;
    Count offset = 0;
    Count width = 0;
    std::vector<Count> strides;
};

struct AxisPhase {
    /// The position of its axis in each lane's order.
    std::size_t level = 0;
    /// Otherwise it gathers.
    bool reduces = true;
    AxisMethod method = AxisMethod::ring;
};

/// One lane's part in one phase of one slice. The data has a chunk for each chip of the axis.
struct PhaseLeg {
    const DataLane* lane = nullptr;
    AxisPhase phase;
    std::size_t axis = 0;
    Count chips = 1;
    Count stride = 0;
    Count signal = 0;
    /// Chunk 0 of what it sends, and of where that lands.
    Affine source;
    Affine buffer;
    /// Where a reduction leaves this chip's chunk.
    Affine target;

    [[nodiscard]] Affine own_chunk() const { return ExchangeText::own(axis) * stride; }
    [[nodiscard]] Place chunk(const Affine& first, const Affine& ahead) const {
        return {first, ExchangeText::own(axis) + ahead, chips, stride};
    }
    [[nodiscard]] std::vector<Affine> peer(const Affine& ahead) const {
        std::vector<Affine> offsets(axis + 1);
        offsets[axis] = ahead;
        return offsets;
    }
};

class PhaseWriter {
public:
    PhaseWriter(Exchange& exchange, const Collective& collective,
                const CollectiveSchedule& schedule, Count scratch)
        : text_(exchange),
          axes_(exchange.axes),
          collective_(collective),
          schedule_(schedule),
          input_(exchange.views[0].address),
          output_(exchange.views[1].address),
          scratch_(scratch),
          piece_(piece_of(collective, schedule.slices).count()) {
        lay_out_lanes();
        for (std::size_t level = 0; level < axes_.size(); ++level) {
            if (collective.kind != CollectiveKind::all_gather) add_phase(level, true);
        }
        for (std::size_t level = axes_.size(); level-- > 0;) {
            if (collective.kind != CollectiveKind::reduce_scatter) add_phase(level, false);
        }
    }

    /// In turn t, phase p works on slice t - p. Turns with the same phases share a loop.
    void write() {
        const Count phases = std::ssize(phases_);
        std::set<Count> changes;
        for (Count phase = 0; phase < phases; ++phase) {
            changes.insert({phase, phase + schedule_.slices});
        }
        Count first = 0;
        for (const Count end : changes) {
            text_.loop("slice", end - first, [&](const Affine& trip) {
                std::vector<std::vector<PhaseLeg>> active;
                for (Count phase = std::min(first, phases - 1);
                     phase >= 0 && first - phase < schedule_.slices; --phase) {
                    active.push_back(legs_of(phase, trip + (first - phase)));
                }
                write_turn(active);
            });
            first = end;
        }
    }

private:
    /// The order of an all-reduce's pieces is its own affair, so its chunks can be contiguous.
    [[nodiscard]] bool in_rank_order() const {
        return collective_.kind != CollectiveKind::all_reduce;
    }

    void add_phase(std::size_t level, bool reduces) {
        const bool local = static_cast<Count>(level) < schedule_.local_axes;
        phases_.push_back({level, reduces, local ? schedule_.method : AxisMethod::direct});
    }

    void lay_out_lanes() {
        const Count share = piece_ / schedule_.slices;
        const Count lanes = schedule_.rotations * schedule_.directions;
        const bool in_words = share % kWordBytes.count() == 0 && Bytes(share) >= kWordBytes * lanes;
        const Count unit = (in_words ? kWordBytes : element_bytes(collective_.format)).count();
        for (Count i = 0; i < lanes; ++i) {
            DataLane& lane = lanes_.emplace_back();
            lane.order.resize(axes_.size());
            std::iota(lane.order.begin(), lane.order.end(), 0);
            std::rotate(lane.order.begin(), lane.order.begin() + i % schedule_.rotations,
                        lane.order.begin() + schedule_.rotations);
            lane.direction = i < schedule_.rotations ? 1 : -1;
            lane.piece_offset = share / unit * i / lanes * unit;
            lane.width = share / unit * (i + 1) / lanes * unit - lane.piece_offset;
            lane.offset = lane.piece_offset * (in_rank_order() ? 1 : collective_.group.size);
            lane.strides.resize(axes_.size());
            Count stride = in_rank_order() ? piece_ : lane.width;
            for (std::size_t digit = 0; digit < axes_.size(); ++digit) {
                const std::size_t axis =
                    in_rank_order() ? digit : lane.order[axes_.size() - 1 - digit];
                lane.strides[axis] = stride;
                stride *= axes_[axis].size;
            }
        }
    }

    [[nodiscard]] std::vector<PhaseLeg> legs_of(Count number, const Affine& slice) const {
        const AxisPhase& phase = phases_[number];
        const Affine in_piece = slice * (piece_ / schedule_.slices);
        const Count whole = piece_ * collective_.group.size;
        const Count buffer = scratch_ + static_cast<Count>(phase.level) * whole;
        std::vector<PhaseLeg> legs;
        for (const DataLane& lane : lanes_) {
            Affine at = in_piece * (in_rank_order() ? 1 : collective_.group.size) + lane.offset;
            for (std::size_t level = 0; level < phase.level; ++level) {
                at = at + ExchangeText::own(lane.order[level]) * lane.strides[lane.order[level]];
            }
            const std::size_t axis = lane.order[phase.level];
            PhaseLeg& leg =
                legs.emplace_back(PhaseLeg{&lane, phase, axis, axes_[axis].size, lane.strides[axis],
                                           number * std::ssize(lanes_) + (&lane - lanes_.data())});
            leg.source = leg.buffer = at + output_;
            if (!phase.reduces) continue;
            leg.source = at + (phase.level == 0 ? input_ : buffer - whole);
            leg.buffer = at + buffer;
            if (phase.level + 1 < axes_.size()) {
                leg.target = leg.buffer + leg.own_chunk();
            } else if (collective_.kind == CollectiveKind::all_reduce) {
                leg.target = at + output_ + leg.own_chunk();
            } else {
                leg.target = in_piece + lane.piece_offset + output_;
            }
        }
        return legs;
    }

    /// A chunk holds a run for each index of the axes that come later in the lane's order. Runs
    /// that touch are one. Gives how many there are; `write` may be empty.
    Count for_each_run(const PhaseLeg& leg,
                       const std::function<void(const Affine&, Bytes)>& write = {}) {
        const DataLane& lane = *leg.lane;
        std::vector<std::size_t> later(lane.order.begin() + static_cast<Count>(leg.phase.level) + 1,
                                       lane.order.end());
        std::ranges::sort(later, std::greater(), [&](auto axis) { return lane.strides[axis]; });
        Count size = lane.width;
        for (; !later.empty() && lane.strides[later.back()] == size; later.pop_back()) {
            size *= axes_[later.back()].size;
        }
        const std::function<void(std::size_t, const Affine&)> nest = [&](std::size_t depth,
                                                                         const Affine& offset) {
            if (depth == later.size()) return write(offset, Bytes(size));
            text_.loop("run", axes_[later[depth]].size, [&](const Affine& trip) {
                nest(depth + 1, offset + trip * lane.strides[later[depth]]);
            });
        };
        if (write) nest(0, 0);
        Count runs = 1;
        for (const std::size_t axis : later) runs *= axes_[axis].size;
        return runs;
    }

    /// Messages that need one step are under way while the rings turn.
    void write_turn(const std::vector<std::vector<PhaseLeg>>& active) {
        const auto is_ring = [](const auto& legs) {
            return legs[0].phase.method == AxisMethod::ring;
        };
        for (const std::vector<PhaseLeg>& legs : active) {
            if (is_ring(legs)) continue;
            for (const PhaseLeg& leg : legs) start_one_step(leg);
        }
        for (const std::vector<PhaseLeg>& legs : active) {
            if (is_ring(legs)) turn_rings(legs);
        }
        for (const std::vector<PhaseLeg>& legs : active) {
            if (is_ring(legs)) continue;
            for (const PhaseLeg& leg : legs) finish_one_step(leg);
        }
    }

    void start_one_step(const PhaseLeg& leg) {
        const Affine own = leg.source + leg.own_chunk();
        const auto axis = static_cast<Count>(leg.axis);
        if (leg.phase.method == AxisMethod::in_switch) {
            for_each_run(leg, [&](const Affine& run, Bytes size) {
                if (leg.phase.reduces) {
                    text_.add(
                        SwitchReduce{axis, {own + run}, {leg.target + run}, size, leg.signal});
                } else {
                    text_.add(SwitchMulticast{axis, {own + run}, {own + run}, size, leg.signal});
                }
            });
            return;
        }
        text_.loop("peer", leg.chips - 1, [&](const Affine& trip) {
            for_each_run(leg, [&](const Affine& run, Bytes size) {
                ChipSend send{leg.peer(trip + 1), {own + run}, {own + run}, size};
                send.signal = leg.signal;
                if (leg.phase.reduces) {
                    send.from = leg.chunk(leg.source + run, trip + 1);
                    send.to = {leg.buffer + run + trip * leg.stride};
                }
                text_.add(std::move(send));
            });
        });
    }

    void finish_one_step(const PhaseLeg& leg) {
        const bool direct = leg.phase.method == AxisMethod::direct;
        const Count senders = direct ? leg.chips - 1 : leg.phase.reduces ? 1 : leg.chips;
        text_.add(SignalWait{leg.signal, senders * for_each_run(leg)});
        if (direct && leg.phase.reduces) add_own_chunk(leg, leg.buffer, leg.chips - 1);
    }

    void add_own_chunk(const PhaseLeg& leg, const Affine& received, Count parts) {
        for_each_run(leg, [&](const Affine& run, Bytes size) {
            text_.add(LocalSum{{received + run},
                               {leg.target + run},
                               size,
                               parts,
                               parts > 1 ? leg.stride : 0,
                               Place{leg.source + leg.own_chunk() + run}});
        });
    }

    /// The lanes take their steps together. One on a shorter axis drops out sooner.
    void turn_rings(const std::vector<PhaseLeg>& legs) {
        const bool reduces = legs.front().phase.reduces;
        std::set<Count> ends;
        if (reduces) ends.insert(1);
        for (const PhaseLeg& leg : legs) ends.insert(leg.chips - 1);
        Count first = 0;
        for (const Count end : ends) {
            text_.loop("step", end - first, [&](const Affine& trip) {
                for (const PhaseLeg& leg : legs) {
                    if (leg.chips > end) pass_chunk(leg, trip + first, first > 0);
                }
                for (const PhaseLeg& leg : legs) {
                    if (leg.chips > end) text_.add(SignalWait{leg.signal, for_each_run(leg)});
                }
            });
            first = end;
        }
        if (!reduces) return;
        for (const PhaseLeg& leg : legs) add_own_chunk(leg, leg.buffer + leg.own_chunk(), 1);
    }

    /// A sum starts one chip after the chunk's owner, so that it ends there.
    void pass_chunk(const PhaseLeg& leg, const Affine& step, bool has_received) {
        const Count direction = leg.lane->direction;
        const Affine ahead = (step + (leg.phase.reduces ? 1 : 0)) * -direction;
        for_each_run(leg, [&](const Affine& run, Bytes size) {
            ChipSend send{leg.peer(direction), leg.chunk(leg.source + run, ahead),
                          leg.chunk(leg.buffer + run, ahead), size};
            send.signal = leg.signal;
            if (leg.phase.reduces && has_received) send.plus = send.to;
            text_.add(std::move(send));
        });
    }

    ExchangeText text_;
    const std::vector<ChipAxis>& axes_;
    const Collective& collective_;
    const CollectiveSchedule& schedule_;
    Count input_;
    Count output_;
    Count scratch_;
    Count piece_;
    std::vector<DataLane> lanes_;
    std::vector<AxisPhase> phases_;
};

}  // namespace

void write_phases(Exchange& exchange, const Collective& collective,
                  const CollectiveSchedule& schedule, Count scratch) {
    PhaseWriter(exchange, collective, schedule, scratch).write();
}

}  // namespace tpusim
