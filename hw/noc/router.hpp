#pragma once

#include <array>
#include <vector>

#include "hw/noc/link.hpp"

namespace tpusim {

/// In the order of the rotating priority.
enum class Direction : std::uint8_t { north, east, south, west, local };
constexpr int kDirections = 5;

/// An input-queued router of single flits. Priority among its inputs moves on every cycle,
/// whether or not anything is granted.
class Router : public Module {
public:
    /// `routes` gives the output for each Endpoint.
    Router(Calendar& calendar, std::vector<Direction> routes, Cycles hop_cycles,
           Count buffer_flits);

    Receiver& input(Direction side) { return inputs_[static_cast<int>(side)]; }
    Link& output(Direction side) { return outputs_[static_cast<int>(side)]; }

    /// North has priority in cycle `origin`.
    void align_priority(Cycles origin) { origin_ = origin; }
    [[nodiscard]] Count queued_flits() const;

private:
    class Input final : public Receiver {
    public:
        [[nodiscard]] bool has_room(const Flit& flit) const override;
        void deliver(const Flit& flit, Cycles at) override;
        /// Sends the head on if its output is free. Returns when to try next.
        Cycles forward(Cycles now);

        Router* router = nullptr;
        TimedQueue<Flit> queue;
        /// When the head may be granted.
        Cycles ready_at = kNever;
    };

    Cycles step(Cycles now) override;

    std::array<Input, kDirections> inputs_;
    std::array<Link, kDirections> outputs_;
    std::vector<Direction> routes_;
    Cycles queue_cycles_;
    Count capacity_;
    Cycles origin_;
};

}  // namespace tpusim
