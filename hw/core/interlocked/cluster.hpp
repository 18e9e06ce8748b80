#pragma once

#include <memory>

#include "hw/core/interlocked/float_datapath.hpp"
#include "hw/core/interlocked/pairing.hpp"
#include "hw/core/interlocked/scoreboard.hpp"
#include "hw/core/interlocked/shared_fills.hpp"
#include "isa/program/sweep.hpp"

namespace tpusim {

/// An interlocked cluster. Its program is resident, and its fills, sweeps, drains and vector runs
/// go on side by side, held back only by the scoreboard. Its stall counter is the array's.
class InterlockedCluster : public Unit,
                           public VectorHost,
                           private CopyListener,
                           private TeamListener {
public:
    InterlockedCluster(Context& context, Responder& network, Pool<CopyJob>& jobs,
                       SharedFills& shared_fills, int core);

    void pair_with(PairedVectorCore& vector) { vector_ = &vector; }
    /// Runs its core of the context's grid, from cycle `from`.
    void launch(Cycles from);

    [[nodiscard]] std::string stuck_on() const override;
    [[nodiscard]] Cycles quiet_at() const override { return last_event_; }

    CopyEngine& copies() override { return copies_; }
    void write_l1(Side side, Count first_word, Count words, std::span<const std::uint8_t> bytes,
                  Cycles now) override;
    void run_ends(Cycles at) override { post(at, static_cast<Handle>(Engine::vector)); }

private:
    Cycles step(Cycles now) override;
    /// The oldest instruction of the engine that `message` names is done, or its team is ready.
    void receive(Handle message, Cycles now) override;
    void team_ready(Cycles now) override;
    void copy_sent(Count tag, Cycles at) override;
    void copy_done(Count tag, const Delay& delay, Cycles now) override;

    void complete(Engine engine, Count number, const Delay* delay, Cycles now);
    void account_for_wait(int instruction, const Delay* delay, Cycles now);
    void advance(Cycles now);
    bool start_next(Engine engine, Cycles now);
    void start_fill(const Scoreboard::Entry& entry, Cycles now);
    void start_sweep(const Issued& issued, Cycles now);
    void start_drain(const Issued& issued, Cycles now);
    void start_vector(const Scoreboard::Entry& entry, Cycles now);

    const Machine& machine_;
    SharedFills& shared_fills_;
    int core_;
    CopyEngine copies_;
    PairedVectorCore* vector_ = nullptr;
    std::unique_ptr<FloatDatapath> datapath_;

    InstructionStream stream_;
    Scoreboard scoreboard_;
    /// The instance's start-up falls on its first sweep, or on its first run where it has none.
    bool start_up_due_ = false;
    /// Fills go out in order, so none passes one that waits for the cores that share it.
    bool awaits_team_ = false;
    /// The last sweep of this stage, whose time the next one usually has too.
    const Gemm* timed_sweep_ = nullptr;
    SweepTime sweep_time_;
    double array_free_ = 0;
    Cycles last_sums_at_;
    Cycles last_event_;
};

}  // namespace tpusim
