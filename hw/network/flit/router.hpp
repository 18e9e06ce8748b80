#pragma once

#include <array>
#include <vector>

#include "hw/network/flit/link.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

class SwitchAllocator;

/// In the order that priority goes round.
enum class Direction : std::uint8_t { north, east, south, west, local };
constexpr unsigned kDirections = 5;

/// An input-queued router of single flits. Its mesh's SwitchAllocator moves them.
class Router {
public:
    class Input;

    class Output final : public Sender {
    public:
        void link_frees(Cycles at) override;

        Link link;
        Router* router = nullptr;
        /// The inputs that ask for it in this cycle, and those that sleep until its link frees.
        unsigned requests = 0;
        unsigned sleepers = 0;
        /// The input after the last one granted.
        unsigned favoured = 0;
        bool leads_to_router = false;
    };

    class Input final : public Receiver {
    public:
        [[nodiscard]] bool has_room(const Flit& /*flit*/) const override {
            return queue.size() < router->capacity_;
        }
        void deliver(const Flit& flit, Cycles at) override;
        /// Gives up its first flit, and asks for the next one's turn.
        Flit take(Cycles now);
        /// The output for its first flit.
        [[nodiscard]] Output& route() const {
            const Direction way = router->routes_[static_cast<std::size_t>(queue.front().to)];
            return router->output(way);
        }

        Router* router = nullptr;
        unsigned side = 0;
        TimedQueue<Flit> queue;
        /// What it asks for in this cycle.
        Output* wants = nullptr;
    };

    /// `routes` gives the output for each Endpoint.
    Router(SwitchAllocator& allocator, std::vector<Direction> routes, const Machine::Noc& design);
    Router(const Router&) = delete;
    Router& operator=(const Router&) = delete;

    Receiver& input(Direction side) { return inputs_[static_cast<unsigned>(side)]; }
    Output& output(Direction side) { return outputs_[static_cast<unsigned>(side)]; }
    [[nodiscard]] Count queued_flits() const;

private:
    SwitchAllocator& allocator_;
    std::vector<Direction> routes_;
    Cycles queue_cycles_;
    Count capacity_;
    std::array<Input, kDirections> inputs_;
    std::array<Output, kDirections> outputs_;
};

}  // namespace tpusim
