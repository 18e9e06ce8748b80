#include "hw/kohakutpu/cluster/burst_writer.hpp"

#include <utility>

namespace tpusim {

BurstWriter::BurstWriter(Fabric& fabric, UnitPort& port, ArrayPipeline& array)
    : fabric_(fabric),
      port_(port),
      array_(array),
      burst_words_(fabric.context.machine.cluster.burst_words) {}

void BurstWriter::aim(const Destination& destination, const Issued& issued, Bytes written) {
    const auto* transfer = std::get_if<Transfer>(&destination);
    header_ = {.address = issued.address};
    to_memory_ = transfer == nullptr;
    route_ = {.receiver = port_.memory(), .exit = port_.memory()};
    const Context& context = fabric_.context;
    const Mesh& mesh = fabric_.mesh;
    if (to_memory_) {
        const std::optional<Coord>& far_port = std::get<Window>(destination).far_port;
        if (!far_port) {
            header_.address = fabric_.own_address(issued.address);
            return;
        }
        route_.receiver = mesh.endpoint(*far_port);
        route_.far_mesh = interlink::mesh_of(issued.address);
        fabric_.far_writes.add(issued.address, written);
        return;
    }
    route_.far_mesh = transfer->mesh;
    if (transfer->via) route_.exit = mesh.endpoint(*transfer->via);
    header_.buffer = transfer->buffer;
    if (transfer->unit) {
        route_.receiver = mesh.endpoint(*transfer->unit);
        header_.signal = transfer->signal;
        header_.acknowledge = mesh.endpoint(transfer->acknowledge.value_or(port_.cell()));
    } else {
        route_.receiver = mesh.endpoint(context.placement.vector_cores[issued.core]);
        header_.signal = true;
        header_.acknowledge = mesh.endpoint(context.machine.layout.dispatcher());
    }
}

// Every stage is a register, so each acts on what the cycle began with.
void BurstWriter::step(Cycles now) {
    const bool closes = can_close(now);
    if (output_ && port_.send_at() <= now) {
        port_.send(*std::exchange(output_, std::nullopt), now);
        emptied_at_ = now + 1_cy;
    }
    if (!output_ && !sending_.empty()) output_ = sending_.pop();
    if (closes) {
        close_burst();
    } else if (!buffer_full() && array_.result_at() <= now) {
        if (gathered_.empty()) first_gathered_ = array_.results_taken();
        gathered_.push_back(array_.take_result(now));
    }
}

Cycles BurstWriter::next_step(Cycles now) const {
    const Cycles next = now + 1_cy;
    if (can_close(next) || (!output_ && !sending_.empty())) return next;
    return std::min({output_ ? port_.send_at() : kNever,
                     buffer_full() ? kNever : array_.result_at(),
                     gathered_.empty() ? kNever : array_.draining_ends_at(now)});
}

void BurstWriter::close_burst() {
    // The transaction number that KohakuTPU's clusters put on every burst.
    constexpr std::uint16_t kTag = 2;
    BurstHeader header = header_;
    header.words = std::ssize(gathered_);
    header.address += first_gathered_ * (to_memory_ ? kWordBytes.count() : 1);
    Counters& counters = fabric_.context.figures.counters;
    (to_memory_ ? counters.drain_bytes : counters.transfer_bytes) +=
        (kWordBytes * header.words).count();
    if (header.signal && std::holds_alternative<Grid>(fabric_.context.stage->work)) {
        ++fabric_.receipts_due[static_cast<std::size_t>(route_.receiver)];
    }
    const auto send = [&](const Flit& flit) { sending_.push(fabric_.routed(flit, route_)); };
    send({.kind = to_memory_ ? FlitKind::write_header : FlitKind::transfer_header,
          .tag = kTag,
          .record = fabric_.headers.add(header)});
    for (Count i = 0; i < header.words; ++i) {
        send({.kind = to_memory_ ? FlitKind::write_data : FlitKind::transfer_data,
              .last = i + 1 == header.words,
              .tag = kTag,
              .data = gathered_[i]});
    }
    gathered_.clear();
}

}  // namespace tpusim
