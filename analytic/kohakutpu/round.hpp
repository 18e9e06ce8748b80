#pragma once

#include <functional>
#include <limits>
#include <map>

#include "analytic/kohakutpu/stages.hpp"

namespace tpusim::kohakutpu {

/// Follows the dispatcher of one mesh through a round's steps.
class RoundTimeline {
public:
    /// Prices what has been kicked, to its end or until the function that it is given holds.
    using Pricing = std::function<void(const std::function<bool()>&)>;

    /// Without `pricing`, the mesh is priced alone.
    RoundTimeline(const Round& round, MachineState& state, ReadOrder* reads, Pricing pricing = {});
    RoundTimeline(const RoundTimeline&) = delete;
    RoundTimeline& operator=(const RoundTimeline&) = delete;

    /// A seed, a kick, an await or a barrier.
    void follow(const DispatchStep& step);
    /// Whether enough has been priced to say when the step is done.
    [[nodiscard]] bool is_known(const Await& await);
    [[nodiscard]] bool is_known(const Barrier& barrier) const;
    /// A step of the host is done at `arrival`.
    void note_done(double arrival);
    void price_until(const std::function<bool()>& enough);
    std::optional<StageOutcome> finish(StageFigures& figures);

    /// When a kick would start now.
    [[nodiscard]] double now() const { return now_; }
    [[nodiscard]] StageTimes& times() { return times_; }
    [[nodiscard]] Fabric& fabric() { return fabric_; }
    [[nodiscard]] const std::vector<Sequencer*>& sequencers() const { return sequencers_; }

private:
    struct Kicked {
        Kicked(Fabric& fabric, Unit& on, bool cluster);

        Unit* unit;
        Plan plan;
        Sequencer sequencer;
        double flits = 0;
    };

    void follow(const SeedCredits& seed);
    void follow(const Kick& kick);
    void follow(const Await& await);
    void follow(const Barrier& barrier);
    Kicked& stream_of(Coord cell);
    double send_on_credit(const Plan& tasks, Plan& plan);
    double take_credit();
    void await_backlog(Kicked& kicked);
    void wait_for(Unit& unit, double signals);

    MachineState& state_;
    Fabric fabric_;
    Pricing pricing_;
    bool counts_credits_;
    std::map<int, Kicked> kicked_;
    std::vector<Sequencer*> sequencers_;
    std::map<int, double> awaited_;
    double credits_ = std::numeric_limits<double>::infinity();
    double now_ = 0;
    StageTimes times_;
};

}  // namespace tpusim::kohakutpu
