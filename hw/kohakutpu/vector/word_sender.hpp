#pragma once

#include <optional>

#include "hw/core/vector/runner.hpp"
#include "hw/kohakutpu/unit_port.hpp"

namespace tpusim::vec {

/// Turns a mesh core's fills and drains into flits. The sequencer hands over one word at a time,
/// through a register for reads and one for writes, and a handshake takes three cycles.
class WordSender {
public:
    WordSender(Fabric& fabric, UnitPort& port, Runner& runner, StallCounter& stalls);

    /// Starts the engine's current copy.
    void begin(Cycles now);
    /// When the sequencer is free again; kNever until it has handed over the last word.
    [[nodiscard]] Cycles released_at() const { return words_left_ > 0 ? kNever : released_at_; }

    [[nodiscard]] bool awaits_words() const { return !awaited_.empty(); }
    /// The L1 word that the next response is for, as a port answers in order.
    Count take_awaited() { return awaited_.pop(); }

    void queue_receipt(const Flit& receipt) { receipt_ = receipt; }
    /// The core takes no data while a receipt waits to be sent.
    [[nodiscard]] Cycles receipt_gone_at() const { return receipt_ ? kNever : receipt_gone_at_; }

    void step(Cycles now);
    [[nodiscard]] Cycles next_step() const;

private:
    struct Request {
        Cycles ready = kNever;
        Cycles free_at;
        /// Of a write, or of a transfer if this is its first word.
        std::optional<Flit> header;
        Flit flit;
    };

    void aim_transfer(Cycles now);
    void aim_at_far_mesh(const interlink::SendBase& base, Cycles now);
    /// Of the word that the walk is at, in the whole machine's memory.
    [[nodiscard]] Count memory_address() const;
    void hand_over();
    void fill_request(Request& request);
    void drain_request(Request& request);
    void load(Request& request, Cycles now);

    Fabric& fabric_;
    UnitPort& port_;
    Runner& runner_;
    StallCounter& stalls_;

    Walk walk_;
    Count l1_word_ = 0;
    Count words_left_ = 0;
    Cycles next_word_at_;
    Cycles released_at_;
    /// Of a transfer.
    BurstRoute route_;
    std::optional<Flit> transfer_header_;
    Ring<Count> awaited_;

    Request read_;
    Request write_;
    std::optional<Flit> write_data_;
    std::optional<Flit> receipt_;
    Cycles receipt_gone_at_;
    std::optional<Flit> output_;
};

}  // namespace tpusim::vec
