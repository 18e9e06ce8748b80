#pragma once

#include <functional>
#include <memory>

#include "hw/kohakutpu/dispatch/dispatch_link.hpp"
#include "hw/kohakutpu/dispatch/schedule.hpp"
#include "hw/kohakutpu/interlink/adapter.hpp"

namespace tpusim {

/// Streams a stage's instructions onto the mesh, kick by kick, and counts the signals that return.
/// It stands for the mesh's host too, which starts moves and rings.
class Dispatcher : public Module {
public:
    /// `ports` gives, by a unit's Endpoint, the memory port that its instructions leave through.
    /// `on_end` is called in the cycle in which the stage's last awaited signal arrives.
    Dispatcher(Fabric& fabric, DispatchLink& link, interlink::Adapter& adapter,
               std::vector<Module*> ports, std::function<void()> on_end);

    void start();
    /// The first cycle after the last awaited signal; kNever until then.
    [[nodiscard]] Cycles end() const { return end_; }
    [[nodiscard]] std::string stuck_on() const;
    void collect();

private:
    Cycles step(Cycles now) override;
    void hear(const Flit& signal, Cycles now);
    void hear_ring(Count sender, Cycles now);
    void consult_schedule(Cycles now);
    [[nodiscard]] Cycles push_at() const;
    void push(Cycles now);

    Fabric& fabric_;
    const Machine::Dispatch& timing_;
    DispatchLink& link_;
    interlink::Adapter& adapter_;
    std::vector<Module*> ports_;
    std::function<void()> on_end_;
    Endpoint self_;

    DispatchTally tally_;
    std::unique_ptr<Schedule> schedule_;
    /// When the kick under way has read out its next instruction; kNever between kicks.
    Cycles read_at_ = kNever;
    /// That instruction is the first of its kick.
    bool opens_kick_ = false;
    Cycles end_ = kNever;
    Cycles busy_;
};

}  // namespace tpusim
