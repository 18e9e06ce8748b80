#pragma once

#include "hw/kohakutpu/interlink/switch.hpp"
#include "hw/kohakutpu/memory/memory_port.hpp"

namespace tpusim::interlink {

/// Handles the packets that end at a mesh, strictly in order: flits enter the mesh, writes go to
/// the DRAM, and a ring is counted once those writes have been acknowledged.
class Unpacker final : private MemoryInterface::Client {
public:
    /// `owner` clocks it, a cycle ahead.
    Unpacker(Fabric& fabric, Module& owner, const MemoryPorts& ports, MemoryInterface& memory,
             DispatchLink& dispatch);
    /// Takes the memory interface's next channel.
    void attach() { channel_ = memory_.attach(*this, MemoryInterface::Kind::engine); }

    void clock(Tick& tick, Switch& source);
    [[nodiscard]] std::string stuck_on() const;

private:
    /// Each says whether it could take the beat.
    bool inject(const Packet& packet, Tick& tick);
    bool land(const Packet& packet, Tick& tick);
    bool count_ring(const Packet& packet, Tick& tick);

    void write_granted(Cycles first_word) override;
    void write_acknowledged(Cycles at) override;

    Fabric& fabric_;
    Module& owner_;
    const MemoryPorts& ports_;
    MemoryInterface& memory_;
    DispatchLink& dispatch_;
    int channel_ = 0;

    std::optional<Packet> packet_;
    Count beat_ = 0;
    /// Where the last flit went.
    MemoryPort* port_ = nullptr;
    /// When the last write's word leaves its register.
    Cycles word_taken_at_;
    Count unacknowledged_ = 0;
    TimedQueue<Count> acknowledgements_;
};

}  // namespace tpusim::interlink
