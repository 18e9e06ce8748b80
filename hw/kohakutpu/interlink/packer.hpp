#pragma once

#include "hw/kohakutpu/interlink/packet.hpp"
#include "hw/kohakutpu/interlink/tick.hpp"
#include "hw/kohakutpu/memory/memory_port.hpp"

namespace tpusim::interlink {

/// Collects a burst for another mesh from the memory ports into a packet. It has room for one, and
/// takes no flit of any other burst until that has left.
class Packer {
public:
    Packer(Fabric& fabric, const MemoryPorts& ports) : fabric_(fabric), ports_(ports) {}

    void clock(Tick& tick);

    /// From when a packet is whole; kNever while there is none.
    [[nodiscard]] Cycles packet_at() const { return closed_at_; }
    Packet take_packet();
    /// A link has taken that packet's header, and with it the first flit.
    void accepted(Cycles now) const;
    void gone(Cycles at) { free_at_ = at; }

    [[nodiscard]] std::string stuck_on() const;

private:
    [[nodiscard]] bool continues_packet(const Flit& offered) const;
    void take(MemoryPort& port, const Flit& offered, Cycles now);

    Fabric& fabric_;
    const MemoryPorts& ports_;
    std::size_t favoured_ = 0;

    Packet packet_;
    Endpoint sender_{};
    Cycles first_flit_at_;
    Cycles closed_at_ = kNever;
    Cycles free_at_;
};

}  // namespace tpusim::interlink
