#pragma once

#include <cstdint>

#include "hw/engine/ring.hpp"

namespace tpusim {

/// A cell of the layout, counted in reading order.
enum class Endpoint : std::uint16_t {};

enum class FlitKind : std::uint8_t {
    instruction,
    /// An instruction has completed.
    completion,
    /// A burst of a transfer has been received.
    receipt,
    read_request,
    read_response,
    write_header,
    write_data,
    write_acknowledgement,
    transfer_header,
    transfer_data,
    /// A write's or a transfer's flit, on its way to the port by which it leaves the mesh.
    remote,
};

/// A packet of the mesh. What it carries stays in a pool; see Fabric.
struct Flit {
    Endpoint to{};
    Endpoint from{};
    FlitKind kind = FlitKind::instruction;
    /// It ends its kick, entry or burst.
    bool last = false;
    std::uint16_t tag = 0;
    /// The instruction, request or header.
    Handle record = kNoHandle;
    /// Its values, where they are computed.
    Handle data = kNoHandle;
};

}  // namespace tpusim
