#include "hw/kohakutpu/vector/vector_core.hpp"

#include <fmt/format.h>

#include "isa/base/text.hpp"

namespace tpusim::vec {
namespace {

/// From taking a word off the queue until the count of outstanding fills shows it.
constexpr Cycles kLanding{2};

}  // namespace

InOrderCore::InOrderCore(Fabric& fabric, Coord cell, int index)
    : Unit(UnitKind::vector, fabric.name("vector core " + to_string(cell)), index, fabric.context),
      fabric_(fabric),
      port_(fabric, *this, cell),
      runner_(context_, *this),
      sender_(fabric, port_, runner_, stalls_),
      way_back_(fabric.transit(cell, context_.machine.layout.port_of(cell)) + kQueueCycles) {}

Cycles InOrderCore::step(Cycles now) {
    port_.send_completion(now);
    sender_.step(now);
    if (receive_at() <= now) take_data(now);
    while (action_at() <= now) act(now);
    return std::min({port_.completion_at(), sender_.next_step(), receive_at(), action_at()});
}

Cycles InOrderCore::action_at() const {
    switch (phase_) {
        case Phase::idle: return port_.instruction_at();
        case Phase::executing: return runner_.pause().at;
        case Phase::copying: return sender_.released_at();
        case Phase::awaiting_fills: break;
    }
    return sender_.awaits_words() ? kNever : last_response_ + kLanding;
}

void InOrderCore::act(Cycles now) {
    if (phase_ == Phase::idle) return take_envelope(now);
    if (phase_ == Phase::executing) return reach_pause(now);
    phase_ = Phase::executing;
    runner_.resume(now);
}

void InOrderCore::take_envelope(Cycles now) {
    const Issued envelope = port_.take_instruction(now);
    // A block of code comes word by word, and counts as one execution.
    if (envelope.as<VectorCode>() == nullptr || envelope.address == 0) {
        context_.executed(*envelope.instruction);
    }
    if (envelope.as<VectorRun>() != nullptr) {
        began_ = now;
        phase_ = Phase::executing;
        runner_.start(envelope, now, now + 1_cy);
        return;
    }
    runner_.configure(envelope, InstructionStream::Code::word_by_word, now);
    stalls_.enter(now, Cause::dispatch, envelope.id());
    stalls_.enter(now, Cause::dispatch);
    port_.retire(now + 2_cy);
}

void InOrderCore::reach_pause(Cycles now) {
    const Pause::For what = runner_.pause().what;
    runner_.reach_pause(what == Pause::For::fills ? Cause::latency : Cause::working);
    if (what == Pause::For::fills) {
        phase_ = Phase::awaiting_fills;
    } else if (what == Pause::For::copy) {
        phase_ = Phase::copying;
        sender_.begin(now);
    } else if (what == Pause::For::halt) {
        phase_ = Phase::idle;
        stalls_.enter(now, Cause::dispatch);
        context_.note_activity(stalls_.unit(), tpusim::Engine::vector, runner_.run().id(), began_,
                               now);
        port_.retire(now + 1_cy);
    } else {
        runner_.resume(now);
    }
}

void InOrderCore::take_data(Cycles now) {
    const Flit flit = port_.take_data(now);
    if (flit.kind == FlitKind::read_response) take_response(flit, now);
    if (flit.kind == FlitKind::transfer_header || flit.kind == FlitKind::transfer_data) {
        take_transfer(flit, now);
    }
}

void InOrderCore::take_response(const Flit& flit, Cycles now) {
    const ReadRequest& request = fabric_.requests[flit.record];
    if (request.entries > 0) {
        runner_.fail(now, "it gets a share of a cluster's fill; name only clusters as peers");
    }
    write_word(sender_.take_awaited(), flit, now);
    if (phase_ == Phase::awaiting_fills) {
        // The port could have served this word once it had it and had answered the one before.
        const Cycles its_turn =
            std::max(request.arrived + kQueueCycles, last_response_ - way_back_);
        const int run = runner_.run().id();
        if (request.served > its_turn) {
            stalls_.enter(its_turn, Cause::bandwidth, run);
            stalls_.enter(request.served, Cause::latency, run);
        }
        if (!sender_.awaits_words()) stalls_.enter(now - way_back_, Cause::noc, run);
    }
    last_response_ = now;
    fabric_.finish_read(flit.record);
}

void InOrderCore::take_transfer(const Flit& flit, Cycles now) {
    if (!burst_) {
        const BurstHeader header = fabric_.headers.take(flit.record);
        const Count words = context_.machine.vector.l1_words;
        if (header.buffer != Buffer::l1_a || header.address < 0 ||
            header.address + header.words > words) {
            runner_.fail(
                now, fmt::format("F_CUDATA: {} sends it words {} to {} of buffer {}; it has "
                                 "only buffer 0, of {} words",
                                 to_string(fabric_.mesh.cell(flit.from)), header.address,
                                 header.address + header.words - 1, static_cast<int>(header.buffer),
                                 words));
        }
        burst_ = header;
        burst_sender_ = flit.from;
        return;
    }
    if (flit.from != burst_sender_) {
        runner_.fail(now,
                     fmt::format("F_CUDATA: a burst from {} comes in the middle of one from {}; "
                                 "send them in separate rounds",
                                 to_string(fabric_.mesh.cell(flit.from)),
                                 to_string(fabric_.mesh.cell(burst_sender_))));
    }
    if (flit.kind == FlitKind::transfer_header)
        runner_.fail(now, std::string("it ") + kMixedBursts);
    context_.meter.vector_receive(kWordBytes);
    write_word(burst_->address++, flit, now);
    if (--burst_->words > 0) return;
    if (burst_->signal) {
        sender_.queue_receipt({.to = burst_->acknowledge, .kind = FlitKind::receipt, .last = true});
    }
    burst_.reset();
}

void InOrderCore::write_word(Count l1_word, const Flit& flit, Cycles now) {
    Engine& engine = runner_.engine();
    engine.note_l1_write(now + 1_cy);
    if (Datapath* datapath = engine.datapath()) {
        datapath->write_l1(l1_word, fabric_.words.take(flit.data));
    }
}

std::string InOrderCore::stuck_on() const {
    std::string backlog = port_.backlog();
    if (phase_ == Phase::idle) return backlog;
    return fmt::format("waits in {} for its {}{}", context_.describe(*runner_.run().instruction),
                       phase_ == Phase::copying ? "words to be sent" : "fills to land",
                       backlog.empty() ? "" : ", and " + backlog);
}

}  // namespace tpusim::vec
