#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hw/kohakutpu/dispatch/dispatch_link.hpp"
#include "hw/kohakutpu/memory/read_engine.hpp"
#include "hw/kohakutpu/memory/write_slots.hpp"

namespace tpusim {

/// A mesh's door to memory. The dispatcher and the interlink share its link, and go first on it, in
/// that order.
class MemoryPort : public Module, public Receiver, private MemoryInterface::Client {
public:
    MemoryPort(Fabric& fabric, MemoryInterface& memory, DispatchLink& dispatch, Coord cell);

    [[nodiscard]] bool has_room(const Flit& flit) const override;
    void deliver(const Flit& flit, Cycles at) override;
    void refused(const Flit& flit, Cycles now) override;

    /// `adapter` is woken for what follows, which it calls at the end of the cycle before.
    void join_interlink(Module& adapter);
    /// From when a flit for another mesh waits at the port; kNever while none does.
    [[nodiscard]] Cycles offered_at() const { return offered_at_; }
    [[nodiscard]] const Flit& offered() const { return offered_; }
    void take_offered(Cycles at);
    /// Loads the register of the flits from other meshes.
    void inject(const Flit& flit, Cycles at);
    [[nodiscard]] bool can_send() const { return link_.free_at() != kNever; }
    [[nodiscard]] bool holds_injected() const {
        return injected_at_ != kNever || (!can_send() && last_sent_ == Sender::interlink);
    }

    /// As Unit::stuck_on(), with its own name in front.
    [[nodiscard]] std::string stuck_on() const;
    void collect();

private:
    enum class Sender : std::uint8_t { dispatcher, interlink, memory };

    Cycles step(Cycles now) override;
    void read_arrives(Cycles at) override;
    void write_acknowledged(Cycles at) override;

    [[nodiscard]] std::string label() const { return fabric_.name(port_resource_name(cell_)); }
    [[nodiscard]] Cycles output_free_at() const {
        if (output_) return kNever;
        // The interlink has a register of its own.
        return last_sent_ == Sender::interlink ? 0_cy : link_.free_at();
    }
    [[nodiscard]] Cycles load_output_at() const {
        return std::max(output_free_at(), std::min(reads_.respond_at(), acknowledge_at_));
    }
    [[nodiscard]] Cycles start_read_at() const;
    [[nodiscard]] Cycles start_write_at() const {
        return reads_.holds_port() ? kNever : std::max(writes_.write_at(), idle_at_);
    }
    [[nodiscard]] Cycles gather_at() const;
    [[nodiscard]] Cycles send_at() const;

    void load_output(Cycles now);
    void send(Cycles now);

    Fabric& fabric_;
    MemoryInterface& memory_;
    DispatchLink& dispatch_;
    Coord cell_;
    Endpoint self_;
    int number_;
    Count queue_flits_;

    TimedQueue<Flit> read_queue_;
    TimedQueue<Flit> write_queue_;
    ReadEngine reads_;
    WriteSlots writes_;
    Cycles acknowledge_at_ = kNever;
    /// A write and a read of a single word exclude each other; this is when the last of them ended.
    Cycles idle_at_;
    std::optional<Flit> output_;
    Link link_;
    Sender last_sent_ = Sender::memory;

    Module* adapter_ = nullptr;
    Flit offered_;
    Cycles offered_at_ = kNever;
    bool takes_offered_ = false;
    Flit injected_;
    Cycles injected_at_ = kNever;

    Cycles busy_;
    Cycles busy_since_ = kNever;
};

/// In the order of Layout::ports().
using MemoryPorts = std::vector<std::unique_ptr<MemoryPort>>;
/// The one by which instructions and other meshes' flits for an endpoint enter the mesh.
MemoryPort& port_for(const MemoryPorts& ports, const Fabric& fabric, Endpoint to);

}  // namespace tpusim
