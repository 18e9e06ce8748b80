#pragma once

#include <optional>

#include "hw/kohakutpu/dispatch/dispatch_link.hpp"
#include "hw/kohakutpu/interlink/packet.hpp"
#include "hw/kohakutpu/interlink/tick.hpp"
#include "hw/kohakutpu/memory/memory_interface.hpp"

namespace tpusim::interlink {

/// A mesh's copy engine. A walker steps through both patterns, a word a cycle, and cuts them into
/// runs. Read runs go to memory, their words wait in a buffer, and a write run starts once all its
/// words are there: as one burst to this mesh's memory, or a packet a word to another's.
class Mover final : private MemoryInterface::Client {
public:
    /// `owner` clocks it, after the memory interface.
    Mover(Fabric& fabric, Module& owner, MemoryInterface& memory, DispatchLink& dispatch);
    /// Takes the memory interface's next channel, unless it has one.
    void attach();

    /// It tells the dispatcher when it is idle again.
    void start(const MoveWords& move, Count from, Count to, Cycles at);
    void clock(Tick& tick);

    /// From when a word waits to go to another mesh; kNever while none does.
    [[nodiscard]] Cycles packet_at() const { return remote_at_; }
    Packet take_packet();
    /// A link has taken that packet's header.
    void accepted(Cycles at) { accepted_at_ = at; }

    void collect();

private:
    using Run = MemoryInterface::Burst;
    enum class Phase : std::uint8_t { idle, walking, flushing, draining };
    struct BufferedWord {
        Cycles arrived;
        Word value{};
    };

    void read_granted(Cycles now) override;
    void words_arrive(Cycles first, Cycles last) override;
    void write_granted(Cycles first_word) override;
    void write_acknowledged(Cycles at) override;

    [[nodiscard]] bool finished() const;
    /// Gives the read run that it closes.
    std::optional<Run> walk(Tick& tick, bool commands_full, bool buffer_full, bool starved);
    std::optional<Run> flush(Tick& tick, bool commands_full);
    [[nodiscard]] bool can_read() const;
    void close_write_run(Cycles now);
    void next_word();
    void pass_reads(Tick& tick, const std::optional<Run>& closed);

    void write(Tick& tick);
    /// Whether the oldest buffered word leaves in this cycle.
    bool hand_over_word(Tick& tick);
    void open_burst(Tick& tick);
    /// Whether the buffer shows a word, and has counted this many.
    [[nodiscard]] bool buffer_holds(Count words, Tick& tick) const;

    Fabric& fabric_;
    Module& owner_;
    MemoryInterface& memory_;
    DispatchLink& dispatch_;
    int channel_ = -1;

    const MoveWords* move_ = nullptr;
    Phase phase_ = Phase::idle;
    Cycles started_at_;
    std::array<Count, kMoveDimensions> indices_{};
    /// Of the word that the walker is at.
    Count from_ = 0;
    Count to_ = 0;
    /// Still open; no words is none.
    Run read_run_;
    Run write_run_;
    /// Words that the walker has passed, and that have yet to leave the buffer.
    Count reserved_ = 0;

    /// A read goes through the walker's register and a skid buffer, and then waits for its words.
    std::optional<Run> registered_;
    std::optional<Run> skidded_;
    std::optional<Run> presented_;
    Cycles read_granted_at_ = kNever;
    Ring<Run> reading_;
    Ring<BufferedWord> buffer_;

    TimedQueue<Run> commands_;
    /// The write run that waits for its words, the one whose address is offered, and the words left
    /// of the one whose words are.
    std::optional<Run> armed_;
    std::optional<Run> offered_;
    Count words_to_write_ = 0;
    /// The walker learns a cycle late that a write run lacks words.
    bool starved_ = false;
    Count unacknowledged_ = 0;
    TimedQueue<Count> acknowledgements_;

    /// What is left of the burst that is going out, and from when its next word can.
    Run burst_;
    Cycles word_at_;
    bool remote_ = false;
    Packet packet_;
    Cycles remote_at_ = kNever;
    Cycles accepted_at_ = kNever;

    Cycles busy_;
};

}  // namespace tpusim::interlink
