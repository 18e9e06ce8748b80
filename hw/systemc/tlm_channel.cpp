#include "hw/systemc/tlm_channel.hpp"

#include <fmt/format.h>

namespace tpusim {
namespace {

std::pair<Count, Count> range_of(const Request& request) {
    return {request.address, request.address + request.size.count() - 1};
}

}  // namespace

TlmChannel::TlmChannel(Chip& chip, MemorySockets& sockets, int number, Bus bus,
                       TlmContents* contents, const AcceleratorOptions& options)
    : Module("tlm_channel", chip.context.calendar),
      scheduler_(chip.scheduler),
      context_(chip.context),
      sockets_(sockets),
      number_(number),
      duplex_(bus == Bus::duplex),
      contents_(contents),
      limit_(options.transactions_in_flight),
      initiator_(TlmInitiator::make(options.transport, sockets[number],
                                    [this](tlm::tlm_generic_payload& payload) {
                                        note_response(static_cast<Transaction&>(payload));
                                    })) {}

TlmChannel::Transaction& TlmChannel::spare_transaction() {
    if (spare_.empty())
        return transactions_.emplace_back(static_cast<tlm::tlm_mm_interface*>(this));
    Transaction& transaction = *spare_.back();
    spare_.pop_back();
    return transaction;
}

void TlmChannel::free(tlm::tlm_generic_payload* payload) {
    payload->reset();
    spare_.push_back(static_cast<Transaction*>(payload));
}

bool TlmChannel::request(Handle handle, Cycles now) {
    if (open_ == limit_) return false;
    Request& request = context_.requests[handle];
    request.head = std::max(request.head, now.real());
    const auto length = static_cast<unsigned>(request.size.count());
    Transaction& transaction = spare_transaction();
    transaction.acquire();
    transaction.request = handle;
    transaction.number = sent_++;
    transaction.bytes.resize(length);
    transaction.set_command(request.write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
    transaction.set_address(sockets_.socket_address(request.address));
    transaction.set_data_ptr(transaction.bytes.data());
    transaction.set_data_length(length);
    transaction.set_streaming_width(length);
    transaction.set_byte_enable_ptr(nullptr);
    transaction.set_dmi_allowed(false);
    transaction.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
    if (request.write) load_write(transaction, request);
    ++open_;
    scheduler_.open_transaction();
    const sc_core::sc_time at = scheduler_.time_of(cycle_of(request.head));
    initiator_->send(transaction,
                     std::max(at, sc_core::sc_time_stamp()) - sc_core::sc_time_stamp());
    return true;
}

void TlmChannel::load_write(Transaction& transaction, const Request& request) {
    context_.memory.read(request.address, transaction.bytes);
    const std::pair<Count, Count> range = range_of(request);
    // The memory may take two open writes in either order, so their bytes stay to be flushed.
    const bool races = std::ranges::any_of(open_writes_, [&](const auto& other) {
        return other.first <= range.second && range.first <= other.second;
    });
    if (contents_ != nullptr && !races) contents_->mark_clean(request.address, request.size);
    open_writes_.push_back(range);
}

// The scheduler may have served the present cycle already, so the next one sees the response.
void TlmChannel::note_response(Transaction& transaction) {
    const sc_core::sc_time& time = sc_core::sc_time_stamp();
    const Cycles cycle = scheduler_.cycle_at(time);
    const Cycles seen = cycle + 1_cy;
    transaction.answered = scheduler_.time_of(cycle) == time ? cycle : seen;
    responses_.emplace(std::pair(seen, transaction.number), &transaction);
    wake_at(seen);
    scheduler_.expect(seen);
}

Cycles TlmChannel::step(Cycles now) {
    const bool was_full = open_ == limit_;
    while (!responses_.empty() && responses_.begin()->first.first <= now) {
        respond(*responses_.extract(responses_.begin()).mapped(), now);
    }
    if (was_full) requester().retry(number_, now);
    return responses_.empty() ? kNever : responses_.begin()->first.first;
}

void TlmChannel::respond(Transaction& transaction, Cycles now) {
    const Handle handle = transaction.request;
    Request& request = context_.requests[handle];
    if (transaction.is_response_error()) {
        context_.fault(
            "fault", now,
            fmt::format("{} answered {} to a {} of {} bytes at {:#x}", sockets_[number_].name(),
                        transaction.get_response_string(), request.write ? "write" : "read",
                        request.size.count(), sockets_.socket_address(request.address)));
    }
    if (request.write) open_writes_.erase(std::ranges::find(open_writes_, range_of(request)));
    request.memory_latency = transaction.answered - cycle_of(request.head);
    const Machine::Gmem& gmem = context_.machine.gmem;
    occupy(request, bus_free_[duplex_ && request.write ? 1 : 0], transaction.answered.real(),
           gmem.bandwidth / static_cast<double>(gmem.channels));
    transaction.release();
    --open_;
    requester().response(handle, now);
    scheduler_.close_transaction();
}

}  // namespace tpusim
