#include "hw/kohakutpu/cluster/cluster.hpp"

#include <fmt/format.h>

#include <tuple>

#include "isa/base/text.hpp"

namespace tpusim {
namespace {

// From the cycle in which the sequencer sees an instruction's end to the one in which it says so.
constexpr Cycles kFillRetires{3};
constexpr Cycles kSweepRetires{4};
constexpr Cycles kDrainRetires{2};

bool reads_earlier(Coord a, Coord b) { return std::tie(a.y, a.x) < std::tie(b.y, b.x); }

}  // namespace

InOrderCluster::InOrderCluster(Fabric& fabric, Coord cell, int index)
    : Unit(UnitKind::cluster, fabric.name("cluster " + to_string(cell)), index, fabric.context),
      fabric_(fabric),
      port_(fabric, *this, cell),
      datapath_(context_.values ? std::make_unique<MxDatapath>(context_.machine) : nullptr),
      array_(fabric, datapath_.get(), index),
      writer_(fabric, port_, array_),
      receiver_(fabric, *this, port_, array_, datapath_.get(),
                [this](Side side, Count entry, Cycles now) { write_entry(side, entry, now); }),
      transit_(fabric.transit(cell, context_.machine.layout.port_of(cell))) {}

Cycles InOrderCluster::step(Cycles now) {
    port_.send_completion(now);
    receiver_.send_receipt(now);
    if (std::max(request_at_, port_.send_at()) <= now) {
        port_.send(request_, now);
        request_at_ = kNever;
    }
    if (action_at(now) <= now) act(now);
    if (receiver_.active() || port_.data_at() <= now) receiver_.step(now);
    if (array_.issue_at() <= now) array_.issue(now);
    writer_.step(now);
    if (phase_ == Phase::draining) {
        stalls_.enter(now, port_.send_at() == kNever ? Cause::bandwidth : Cause::hazard,
                      current_.id());
    }
    return std::min({port_.completion_at(), std::max(request_at_, port_.send_at()),
                     action_at(now + 1_cy), receiver_.next_step(now), array_.issue_at(),
                     writer_.next_step(now)});
}

Cycles InOrderCluster::drained_at(Cycles now) const {
    return array_.draining(now) ? array_.draining_ends_at(now) : 0_cy;
}

Cycles InOrderCluster::action_at(Cycles now) const {
    const Cycles allowed = receiver_.claims_accumulator() ? kNever : phase_from_;
    switch (phase_) {
        case Phase::idle: return port_.instruction_at();
        case Phase::filling:
            if (port_.data_at() >= kNever || port_.next_data().kind != FlitKind::read_response)
                return kNever;
            return std::max(port_.data_at(), phase_from_);
        case Phase::before_sweep: {
            const Gemm& gemm = *current_.as<Gemm>();
            const Cycles free = array_.is_small(gemm) ? array_.settled_at() : array_.swept_at();
            return std::max({allowed, free, gemm.emit ? drained_at(now) : 0_cy});
        }
        case Phase::before_drain:
            // Reading out shares the results' queue with a sweep that emitted them.
            return current_.as<Drain>()->fused
                       ? allowed
                       : std::max({allowed, array_.settled_at(), drained_at(now)});
        case Phase::draining: return std::max({phase_from_, writer_.idle_at(), drained_at(now)});
    }
    return kNever;
}

void InOrderCluster::act(Cycles now) {
    switch (phase_) {
        case Phase::idle: begin(now); break;
        case Phase::filling: take_response(now); break;
        case Phase::before_sweep: start_sweep(now); break;
        case Phase::before_drain: start_drain(now); break;
        case Phase::draining:
            context_.note_activity(stalls_.unit(), Engine::drain, current_.id(), began_, now);
            retire(now, now + kDrainRetires);
            break;
    }
}

void InOrderCluster::begin(Cycles now) {
    current_ = port_.take_instruction(now);
    began_ = now;
    phase_from_ = now + 1_cy;
    if (const Fill* fill = current_.as<Fill>()) {
        begin_fill(*fill, now);
        return;
    }
    phase_ = current_.as<Gemm>() != nullptr ? Phase::before_sweep : Phase::before_drain;
    stalls_.enter(now, Cause::hazard, current_.id());
}

std::vector<Coord> InOrderCluster::receivers_of(const Fill& fill) const {
    if (fill.share > 1) {
        const auto first =
            context_.placement.clusters.begin() + current_.core / fill.share * fill.share;
        return {first, first + fill.share};
    }
    std::vector<Coord> receivers = {port_.cell()};
    receivers.insert(receivers.end(), fill.peers.begin(), fill.peers.end());
    std::iter_swap(receivers.begin(),
                   std::min_element(receivers.begin(), receivers.end(), reads_earlier));
    return receivers;
}

void InOrderCluster::begin_fill(const Fill& fill, Cycles now) {
    phase_ = Phase::filling;
    entries_received_ = 0;
    stalls_.enter(now, Cause::noc, current_.id());
    const std::vector<Coord> receivers = receivers_of(fill);
    requester_ = fabric_.mesh.endpoint(receivers.front());
    const bool asks = requester_ == port_.self();
    const Bytes asked = asks ? context_.machine.entry_bytes(fill.format) * fill.entries : 0_B;
    context_.executed(*current_.instruction, asked);
    context_.meter.fill(stalls_.unit(), current_, asked);
    if (!asks) return;
    ReadRequest request{.address = fabric_.own_address(current_.address),
                        .entries = fill.entries,
                        .quantise = fill.format != NumberFormat::mxfp7,
                        .side = fill.side,
                        .receiver_count = static_cast<int>(receivers.size()),
                        .tag = static_cast<std::uint16_t>(
                            current_.l1(fill.side) % context_.machine.cluster.l1_bank_entries)};
    for (std::size_t i = 0; i < receivers.size(); ++i)
        request.receivers[i] = fabric_.mesh.endpoint(receivers[i]);
    request_ = {.to = port_.memory(),
                .kind = FlitKind::read_request,
                .last = true,
                .tag = request.tag,
                .record = fabric_.requests.add(request)};
    request_at_ = now + 2_cy;
}

void InOrderCluster::take_response(Cycles now) {
    const Flit flit = port_.take_data(now);
    if (!flit.last) return;
    const Fill& fill = *current_.as<Fill>();
    const ReadRequest& request = fabric_.requests[flit.record];
    if (request.receivers[0] != requester_ || request.entries != fill.entries ||
        request.side != fill.side) {
        context_.fault("hazard", now,
                       fmt::format("{} is in {}, and takes data that {} asked for in another fill; "
                                   "order the fills so that a shared one cannot overtake",
                                   label(), context_.describe(*current_.instruction),
                                   to_string(fabric_.mesh.cell(request.receivers[0]))));
    }
    if (entries_received_ == 0) {
        stalls_.enter(request.arrived, Cause::bandwidth, current_.id());
        stalls_.enter(request.served, Cause::latency, current_.id());
    }
    const Count entry = current_.l1(fill.side) + entries_received_;
    write_entry(fill.side, entry, now);
    if (datapath_) datapath_->store(fill.side, entry, fabric_.entries.take(flit.data));
    context_.count_l1_write(fill.side, context_.machine.entry_elements());
    context_.figures.counters.l1_fill_bytes += mx7_packed_bytes;
    if (++entries_received_ < fill.entries) return;
    fabric_.finish_read(flit.record);
    stalls_.enter(now - transit_ - kQueueCycles, Cause::noc, current_.id());
    context_.note_activity(stalls_.unit(), Engine::fill, current_.id(), began_, now);
    retire(now, now + kFillRetires);
}

void InOrderCluster::write_entry(Side side, Count entry, Cycles now) {
    const Issued* sweep = array_.reader_of(side, entry, now + 1_cy);
    if (sweep == nullptr) return;
    const std::string writer =
        phase_ == Phase::filling ? context_.describe(*current_.instruction) : "a transfer";
    const std::string running = sweep_stage_ == context_.stage_index
                                    ? context_.describe(*sweep->instruction)
                                    : "of the round before";
    context_.fault("hazard", now + 1_cy,
                   fmt::format("on {}, {} lands on entry {} of side {} under the running sweep {}; "
                               "fill the other bank",
                               label(), writer, entry, side == Side::a ? 'a' : 'b', running));
}

void InOrderCluster::start_sweep(Cycles now) {
    const Gemm& gemm = *current_.as<Gemm>();
    const bool to_memory = gemm.emit && std::holds_alternative<Window>(*gemm.emit);
    const Bytes written = to_memory ? kWordBytes * (gemm.gm * gemm.gn) : 0_B;
    context_.executed(*current_.instruction, written);
    context_.meter.sweep(stalls_.unit(), current_);
    context_.meter.drain(current_, written);
    if (gemm.emit) writer_.aim(*gemm.emit, current_, written);
    sweep_stage_ = context_.stage_index;
    stalls_.work(now, array_.start_sweep(current_, now), current_.id());
    retire(now, now + kSweepRetires);
}

void InOrderCluster::start_drain(Cycles now) {
    const Drain& drain = *current_.as<Drain>();
    const auto* transfer = std::get_if<Transfer>(&drain.to);
    const Bytes written = drain.fused || transfer != nullptr ? 0_B : kWordBytes * drain.subtiles;
    context_.executed(*current_.instruction, written);
    context_.meter.drain(current_, written);
    if (drain.fused) {
        array_.await_results(drain.subtiles, now);
    } else {
        const bool exact = transfer != nullptr && transfer->buffer == Buffer::accumulator;
        writer_.aim(drain.to, current_, written);
        array_.start_read_out(drain.subtiles, exact, now);
        stalls_.work(now, Cycles(drain.subtiles * (exact ? 2 : 1)), current_.id());
    }
    phase_ = Phase::draining;
    phase_from_ = now + 2_cy;
}

void InOrderCluster::retire(Cycles now, Cycles done) {
    port_.retire(done);
    phase_ = Phase::idle;
    stalls_.enter(now, Cause::dispatch);
}

std::string InOrderCluster::stuck_on() const {
    if (phase_ == Phase::idle) return port_.backlog();
    std::string wanted = "its results to be sent";
    if (phase_ == Phase::filling) {
        wanted = fmt::format("{} entries", current_.as<Fill>()->entries - entries_received_);
        if (requester_ != port_.self()) {
            wanted +=
                fmt::format(" that {} must ask for", to_string(fabric_.mesh.cell(requester_)));
        }
    } else if (phase_ == Phase::draining && array_.results_missing() > 0 &&
               array_.result_at() == kNever) {
        wanted = fmt::format("{} sub-tiles that no sweep emits", array_.results_missing());
    } else if (receiver_.claims_accumulator()) {
        wanted = "a transfer into its accumulator to end";
    }
    const std::string backlog = port_.backlog();
    return fmt::format("waits in {} for {}{}", context_.describe(*current_.instruction), wanted,
                       backlog.empty() ? "" : ", and " + backlog);
}

}  // namespace tpusim
