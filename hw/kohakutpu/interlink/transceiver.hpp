#pragma once

#include <array>
#include <deque>
#include <optional>

#include "hw/kohakutpu/interlink/packet.hpp"
#include "hw/kohakutpu/interlink/tick.hpp"

namespace tpusim::interlink {

/// Each class has its own credits and its own queue at the receiver, so that packets that pass
/// through a mesh never wait behind those that end there.
enum CreditClass : std::uint8_t { ends_at_neighbour, passes_on, class_count };

/// One mesh's end of a link. It sends whole packets against credit, queues what arrives, and
/// returns a credit for each beat that leaves those queues.
class Transceiver {
public:
    /// `owner` clocks it, a cycle ahead.
    Transceiver(Fabric& fabric, Module& owner);
    void connect(Transceiver& far_end) { far_end_ = &far_end; }
    [[nodiscard]] bool connected() const { return far_end_ != nullptr; }

    [[nodiscard]] CreditClass class_of(const Packet& packet) const {
        return packet.destination == far_end_->fabric_.number ? ends_at_neighbour : passes_on;
    }
    /// Each class holds one packet, from its header until its last beat has gone.
    [[nodiscard]] bool takes(CreditClass pool, Tick& tick) const {
        return !pools_[pool].waiting && tick.reached(pools_[pool].free_at);
    }
    void take(Packet packet, Cycles now);

    struct Sent {
        CreditClass pool = ends_at_neighbour;
        Count beats = 0;
    };
    /// Gives the packet that it starts, whose beats leave their source from the next cycle on.
    std::optional<Sent> transmit(Tick& tick);

    /// The oldest packet of a class that has arrived, or null.
    [[nodiscard]] const Packet* arrival(CreditClass pool, Tick& tick) const;
    Packet take_arrival(CreditClass pool);
    void beat_leaves_queue(CreditClass pool, Cycles at) { pools_[pool].leaving.push(1, at + 1_cy); }

    /// The cycle of the last beat that it sent.
    [[nodiscard]] Cycles last_beat_at() const { return last_beat_at_; }
    [[nodiscard]] std::string stuck_on() const;
    void collect(SettledFigures& settled);

private:
    struct ClassState {
        Count credits = 0;
        TimedQueue<Count> returning;
        std::optional<Packet> waiting;
        Cycles free_at;

        std::deque<Packet> arrived;
        TimedQueue<Count> leaving;
        Count owed = 0;
    };

    [[nodiscard]] std::optional<CreditClass> credit_due(bool holds_packet) const;
    void return_credit(CreditClass pool, Cycles now);
    Sent start(CreditClass pool, Cycles now);
    void show(InterlinkCrossing crossing) const;

    Fabric& fabric_;
    Module& owner_;
    Transceiver* far_end_ = nullptr;
    Cycles delay_;
    std::array<ClassState, class_count> pools_;
    Cycles idle_at_;

    Cycles last_beat_at_;
    Cycles stalled_since_ = kNever;
    Cycles busy_;
    SettledFigures counted_;
};

}  // namespace tpusim::interlink
