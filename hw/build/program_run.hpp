#pragma once

#include "hw/build/chip.hpp"
#include "hw/build/options.hpp"
#include "hw/stats/simulation.hpp"

namespace tpusim {

/// Takes one program through a chip, stage by stage, and gathers its figures.
class ProgramRun final : private Scheduler::Client {
public:
    /// The chip must be idle. It decides whether values are computed, and who observes.
    /// `on_end` is called once the run has finished, stopped or failed.
    ProgramRun(Chip& chip, const Program& program, const SimulationOptions& options,
               std::function<void()> on_end = {});

    /// The run goes on as SystemC does.
    void start();
    /// For one chip of many: runs one stage and no step of the host. The result is that stage's.
    void start_alone(Count stage);
    /// The stages that have finished, and their cycles with those of the present one.
    [[nodiscard]] Count stages_done() const { return std::ssize(result_.figures.stages); }
    [[nodiscard]] Cycles cycles() const;
    /// Those whose cycles, with their repeats, sum to no more than this.
    [[nodiscard]] Count stages_done_by(Cycles time) const;
    /// After the end. Throws what the run threw.
    Simulation take_result();

private:
    void halted(Scheduler::Outcome outcome) override;
    void failed(std::exception_ptr error) override;
    bool carry_on() override;

    void start_next_stage();
    void run_stage(Count index);
    void serve_host();
    void open_stage(Count index);
    /// Stops the stage's clock. Returns the outcome, which the cycle limit may have changed.
    Scheduler::Outcome end_stage(Scheduler::Outcome outcome);
    void close_stall_counters();
    void close_stage();
    void require_no_deadlock() const;

    Scheduler& scheduler_;
    Context& context_;
    System& system_;
    const Program& program_;
    const SimulationOptions& options_;
    std::function<void()> on_end_;

    std::size_t next_host_step_ = 0;
    Cycles limit_;
    /// The stage's clock has stopped. A round's traffic then settles, untimed.
    bool ended_ = false;
    bool alone_ = false;
    Simulation result_;
    std::exception_ptr error_;
};

}  // namespace tpusim
