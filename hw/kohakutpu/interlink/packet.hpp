#pragma once

#include <vector>

#include "hw/kohakutpu/fabric.hpp"

namespace tpusim::interlink {

/// In the order that priority goes round among a mesh's own.
enum class PacketKind : std::uint8_t { write, flits, ring };
constexpr int kPacketKinds = 3;

/// A flit outside any mesh, with what its handles stood for.
struct CarriedFlit {
    Flit flit;
    BurstHeader header;
    Word word{};
};

/// Its beats never part, so it moves whole, with the cycle of the first.
struct Packet {
    PacketKind kind = PacketKind::ring;
    Count source = 0;
    Count destination = 0;
    /// Of a write.
    Count address = 0;
    Word word{};
    std::vector<CarriedFlit> flits;
    /// From when whoever holds it can pass it on.
    Cycles ready;

    [[nodiscard]] Count beats() const { return kind == PacketKind::flits ? std::ssize(flits) : 1; }
};

}  // namespace tpusim::interlink
