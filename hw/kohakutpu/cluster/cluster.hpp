#pragma once

#include <memory>

#include "hw/kohakutpu/cluster/burst_writer.hpp"
#include "hw/kohakutpu/cluster/transfer_receiver.hpp"

namespace tpusim {

/// A cluster of a mesh. It takes one instruction at a time and has no interlocks: a fill or a
/// drain blocks, but a GEMM retires when its sweep starts, so the next FILL overlaps it.
class InOrderCluster : public Unit {
public:
    InOrderCluster(Fabric& fabric, Coord cell, int index);

    [[nodiscard]] std::string stuck_on() const override;
    [[nodiscard]] Cycles quiet_at() const override { return array_.settled_at(); }

private:
    enum class Phase { idle, filling, before_sweep, before_drain, draining };

    Cycles step(Cycles now) override;
    /// When the phase's own action is due, as far as is known in cycle `now`.
    [[nodiscard]] Cycles action_at(Cycles now) const;
    [[nodiscard]] Cycles drained_at(Cycles now) const;
    void act(Cycles now);

    void begin(Cycles now);
    void begin_fill(const Fill& fill, Cycles now);
    [[nodiscard]] std::vector<Coord> receivers_of(const Fill& fill) const;
    void take_response(Cycles now);
    void write_entry(Side side, Count entry, Cycles now);
    void start_sweep(Cycles now);
    void start_drain(Cycles now);
    void retire(Cycles now, Cycles done);

    Fabric& fabric_;
    UnitPort port_;
    std::unique_ptr<MxDatapath> datapath_;
    ArrayPipeline array_;
    BurstWriter writer_;
    TransferReceiver receiver_;

    Phase phase_ = Phase::idle;
    Issued current_;
    Cycles began_;
    Cycles phase_from_;
    /// In which the last sweep started.
    Count sweep_stage_ = 0;

    Flit request_;
    Cycles request_at_ = kNever;
    Endpoint requester_{};
    Count entries_received_ = 0;
    Cycles transit_;
};

}  // namespace tpusim
