#pragma once

#include <deque>
#include <vector>

#include "hw/network/packet/router_plane.hpp"
#include "hw/standalone/replay/replay.hpp"

namespace tpusim {

/// One packet of a transfer and what answers it: its data, or each receiver's acknowledgement.
struct Transaction {
    int engine = 0;
    Coord source;
    const TransferLine* line = nullptr;
    Bytes size;
    std::array<bool, 2> tie_backward{};
    Count answers_left = 1;
    /// The routers take a multicast in pieces that fit a buffer.
    Count pieces = 1;
    Count pieces_departed = 0;
    /// Of a multicast of several pieces, by tile.
    std::vector<Count> pieces_arrived;

    [[nodiscard]] bool reads() const { return line->op == TransferOp::read; }
};

/// What a replay's engines and its targets share. A packet's payload is its exchange.
struct ReplayFabric {
    const Machine& machine;
    Calendar& calendar;
    std::deque<RouterPlane> planes;
    Pool<Transaction> exchanges;
};

}  // namespace tpusim
