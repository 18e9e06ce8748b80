#include "hw/kohakutpu/cluster/transfer_receiver.hpp"

#include <fmt/format.h>

#include <utility>

#include "isa/base/text.hpp"

namespace tpusim {

TransferReceiver::TransferReceiver(Fabric& fabric, const Unit& owner, UnitPort& port,
                                   ArrayPipeline& array, MxDatapath* datapath,
                                   std::function<void(Side, Count, Cycles)> on_entry)
    : fabric_(fabric),
      owner_(owner),
      port_(port),
      array_(array),
      datapath_(datapath),
      on_entry_(std::move(on_entry)) {}

void TransferReceiver::send_receipt(Cycles now) {
    if (!receipt_ || port_.send_at() > now) return;
    port_.send(*std::exchange(receipt_, std::nullopt), now);
    take_from_ = now + 1_cy;
}

Cycles TransferReceiver::take_at() const {
    if (port_.data_at() >= kNever || port_.next_data().kind == FlitKind::read_response)
        return kNever;
    if (port_.next_data().kind == FlitKind::receipt) return port_.data_at();
    return subtile_pending_ || receipt_ ? kNever : std::max(port_.data_at(), take_from_);
}

void TransferReceiver::step(Cycles now) {
    const bool takes = take_at() <= now;
    const bool adds = subtile_pending_ && granted_ && !array_.draining(now);
    const bool claim = subtile_pending_ || (burst_ && burst_->buffer == Buffer::accumulator);
    const bool granted = claim_ && (granted_ || array_.settled_at() <= now);
    changed_ = takes || adds || claim != claim_ || granted != granted_;
    claim_ = claim;
    granted_ = granted;
    if (adds) {
        if (datapath_ != nullptr) {
            datapath_->receive(Buffer::accumulator, pending_offset_,
                               fabric_.words.take(subtile_pending_->data));
        }
        subtile_pending_.reset();
        array_.add_from_peer(now);
        fabric_.context.figures.counters.accumulator_fills +=
            fabric_.context.machine.subtile_elements();
    }
    if (!takes) return;
    const Flit flit = port_.take_data(now);
    if (flit.kind == FlitKind::receipt) return;
    if (burst_ && flit.from != sender_) {
        fail(now, fmt::format("gets a burst from {} in the middle of one from {}; send them in "
                              "separate rounds",
                              to_string(fabric_.mesh.cell(flit.from)),
                              to_string(fabric_.mesh.cell(sender_))));
    }
    if (burst_ && flit.kind == FlitKind::transfer_header) fail(now, kMixedBursts);
    if (burst_) {
        take_word(flit, now);
    } else {
        open_burst(flit, now);
    }
}

Cycles TransferReceiver::next_step(Cycles now) const {
    if (!active()) return take_at();
    if (changed_) return now + 1_cy;
    const bool may_add = subtile_pending_ && granted_ && !array_.draining(now + 1_cy);
    return std::min({take_at(), receipt_ ? port_.send_at() : kNever, may_add ? now : kNever,
                     claim_ && !granted_ ? array_.settled_at() : kNever,
                     array_.draining_ends_at(now)});
}

void TransferReceiver::open_burst(const Flit& flit, Cycles now) {
    const Machine::Cluster& cluster = fabric_.context.machine.cluster;
    const BurstHeader header = fabric_.headers.take(flit.record);
    const bool accumulator = header.buffer == Buffer::accumulator;
    const Count room = accumulator ? 2 * cluster.accumulator_subtiles
                                   : mx7_packed_words * cluster.l1_banks * cluster.l1_bank_entries;
    if (header.buffer > Buffer::accumulator || header.address < 0 ||
        header.address + header.words > room) {
        fail(now, fmt::format(
                      "gets words {} to {} of buffer {}, which it does not have; its buffers 0 "
                      "to 2 are the two sides of L1 and the accumulator, and that one has {} words",
                      header.address, header.address + header.words - 1,
                      static_cast<int>(header.buffer), room));
    }
    if (accumulator && header.address % 2 != 0) {
        fail(now, fmt::format("gets a burst for its accumulator at the odd word {}; a sub-tile is "
                              "two words, so use even offsets and bursts",
                              header.address));
    }
    burst_ = header;
    sender_ = flit.from;
}

void TransferReceiver::take_word(const Flit& flit, Cycles now) {
    const Buffer buffer = burst_->buffer;
    const Count offset = burst_->address++;
    fabric_.context.meter.receive(buffer, kWordBytes);
    if (buffer == Buffer::accumulator && offset % 2 == 1) {
        subtile_pending_ = flit;
        pending_offset_ = offset;
    } else if (datapath_ != nullptr) {
        datapath_->receive(buffer, offset, fabric_.words.take(flit.data));
    }
    if (buffer != Buffer::accumulator) {
        const Side side = buffer == Buffer::l1_a ? Side::a : Side::b;
        fabric_.context.count_l1_write(side,
                                       fabric_.context.machine.entry_elements() / mx7_packed_words);
        if (offset % mx7_packed_words == mx7_packed_words - 1)
            on_entry_(side, offset / mx7_packed_words, now);
    }
    if (--burst_->words > 0) return;
    if (burst_->signal) {
        receipt_ = {
            .to = burst_->acknowledge, .kind = FlitKind::receipt, .last = true, .tag = flit.tag};
    }
    burst_.reset();
}

void TransferReceiver::fail(Cycles now, const std::string& what) const {
    fabric_.context.fault("fault", now, owner_.label() + " " + what);
}

}  // namespace tpusim
