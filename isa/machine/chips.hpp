#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

/// How the chips of one node are joined. `full` has a link of its own for each pair.
enum class ChipTopology : std::uint8_t { none, switched, full, ring, torus, mesh };

/// How a receiver learns that data has arrived. `flagged` puts a flag beside every word, `fenced`
/// sends a signal after a memory fence, and `direct` has cores store into each other's memory.
enum class Protocol : std::uint8_t { fenced, flagged, direct };

/// Copies of one chip, and the links between them. Bandwidths are in bytes a cycle.
struct Chips {
    Count count = 1;
    /// The most that `topology` joins, or 0 for any number. More chips make more nodes.
    Count per_node = 0;
    ChipTopology topology = ChipTopology::none;
    /// The chips along each axis of a node's torus or mesh. Empty shares them among `axes` axes.
    std::vector<Count> shape;
    Count axes = 2;
    /// A shorter axis of a torus has no link from its last chip to its first.
    Count wrap_from = 3;

    struct Link {
        /// Each way. To a switch, it is all of one chip's links together.
        double bandwidth = 0;
        /// The share of that which packet headers and acknowledgements leave.
        double efficiency = 1;
        /// From one chip to the next, any switch included.
        Cycles latency;
        /// Picojoules for 32 bytes.
        double energy = 0;
    };
    /// Within a node, and from each chip to the network between nodes.
    Link link;
    Link network;

    struct Switch {
        bool reduces = false;
        /// As Link's, for a multicast or a sum in the switch. The latency comes on top.
        double efficiency = 1;
        Cycles latency;
    } fabric_switch;

    struct ProtocolCosts {
        /// Once in an exchange, after its launch.
        Cycles setup;
        /// From a message's last byte until a wait sees it.
        Cycles signal;
        /// The share of the bytes on a link that is data.
        double payload = 1;
        /// The most that a chip sends, over all its links; 0 is no limit.
        double bandwidth = 0;
    };
    /// By Protocol.
    std::array<ProtocolCosts, 3> protocols{};
    /// The largest tensor that the direct protocol takes; 0 where there is no such protocol.
    Bytes direct_buffer;
    /// The rate at which an exchange copies or sums within a chip; 0 is that of its memory.
    double copy_bandwidth = 0;
    /// Between one message's start and the next.
    Cycles issue;
    /// Messages take turns on a link in pieces of this size.
    Bytes chunk;
    /// What a host's call of a library adds to a launch from a graph.
    Cycles call;

    [[nodiscard]] const ProtocolCosts& costs(Protocol protocol) const {
        return protocols[static_cast<std::size_t>(protocol)];
    }
};

}  // namespace tpusim
