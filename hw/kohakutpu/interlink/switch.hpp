#pragma once

#include "hw/kohakutpu/interlink/transceiver.hpp"

namespace tpusim::interlink {

/// Joins a mesh to its two neighbours. It arbitrates by whole packets: the mesh's own alternate
/// with those passing through, and arrivals alternate between the two sides.
class Switch {
public:
    /// Toward the start of the chain, and toward its end.
    enum Side : std::uint8_t { down, up };

    Switch(Fabric& fabric, Module& owner);
    /// `next` is the switch of the next mesh along the chain.
    void join(Switch& next);

    /// One of the mesh's own packets at a time.
    void send(Packet packet) { own_ = std::move(packet); }
    struct OwnProgress {
        /// A link has taken its header in this cycle.
        bool accepted = false;
        /// It has started, and this is the cycle after its last beat.
        std::optional<Cycles> gone_at;
    };
    OwnProgress clock(Tick& tick);

    /// The next packet that ends here. Ask once the last has been used up, beat by beat.
    std::optional<Packet> take_arrival(Tick& tick);
    void arrival_beat_taken(Cycles now) {
        ends_[arrival_side_].beat_leaves_queue(ends_at_neighbour, now);
    }

    std::array<Transceiver, 2>& ends() { return ends_; }
    [[nodiscard]] const std::array<Transceiver, 2>& ends() const { return ends_; }

private:
    static Side opposite(Side side) { return side == down ? up : down; }
    void transmit(Side side, Tick& tick, OwnProgress& progress);
    void admit(Side side, CreditClass pool, Tick& tick, OwnProgress& progress);

    Fabric& fabric_;
    std::array<Transceiver, 2> ends_;
    std::optional<Packet> own_;
    /// By Side and CreditClass: whether the last packet to leave there was the mesh's own.
    std::array<std::array<bool, class_count>, 2> last_was_own_{};
    /// By the Side that it leaves on: when the next packet can be passed on.
    std::array<Cycles, 2> pass_on_at_{};
    /// Of the last arrival.
    Side arrival_side_ = up;
};

}  // namespace tpusim::interlink
