#pragma once

#include "hw/kohakutpu/interlink/mover.hpp"
#include "hw/kohakutpu/interlink/packer.hpp"
#include "hw/kohakutpu/interlink/unpacker.hpp"

namespace tpusim::interlink {

/// All that joins one mesh to the interlink: its mover, packer, unpacker and switch.
///
/// They shake hands with the mesh within a cycle, where other modules only act on later ones. So
/// this runs after all the others of a cycle. It then clocks the mover for that cycle, and the rest
/// for the next, whose inputs are all known by then.
class Adapter final : public Module {
public:
    Adapter(Fabric& fabric, const MemoryPorts& ports, MemoryInterface& memory,
            DispatchLink& dispatch);
    /// `next` belongs to the next mesh along the chain.
    void join(Adapter& next) { switch_.join(next.switch_); }

    /// The host's steps, one at a time. The dispatcher is told when each is done.
    void move(const MoveWords& move, Count from, Count to, Cycles at) {
        mover_.start(move, from, to, at);
    }
    void ring(Count mesh, Cycles at);

    /// The cycle of the last beat that left the mesh.
    [[nodiscard]] Cycles last_beat_at() const;
    void add_waits(std::vector<std::string>& waits) const;
    void collect(SettledFigures& settled);

private:
    Cycles step(Cycles now) override;
    void receive(Handle message, Cycles now) override;
    /// Returns the next cycle to clock them for.
    Cycles clock_links(Cycles cycle);
    void choose_packet(Tick& tick);
    [[nodiscard]] Cycles packet_at(PacketKind kind) const;
    Packet take_packet(PacketKind kind);
    void follow(const Switch::OwnProgress& progress, Cycles now);

    Fabric& fabric_;
    DispatchLink& dispatch_;
    Mover mover_;
    Packer packer_;
    Unpacker unpacker_;
    Switch switch_;

    Count rung_mesh_ = 0;
    Cycles ring_at_ = kNever;
    /// Of the last packet chosen, which keeps its priority.
    PacketKind sending_ = PacketKind::write;
    Cycles choose_at_;
    /// The last cycles in which it asked to run after the others, and did.
    Cycles queued_in_ = kNever;
    Cycles ran_in_ = kNever;
};

}  // namespace tpusim::interlink
