#include <algorithm>
#include <cmath>
#include <numeric>

#include "analytic/kohakutpu/group.hpp"
#include "analytic/kohakutpu/stages.hpp"
#include "analytic/kohakutpu/stall_accounting.hpp"
#include "isa/program/placement.hpp"

namespace tpusim::kohakutpu {
namespace {

Plan plan_grid(const Grid& grid, const Rates& rates, VectorTracker& vector_core) {
    const int position = static_cast<int>(kFirstGridIndex + grid.dimensions.size());
    Plan plan;
    extend_plan(plan, grid.setup, position, rates, vector_core);
    const std::size_t waves = plan.size();
    plan.push_back({Repeat{nullptr, 0, kWaveIndex}});
    extend_plan(plan, grid.body, position, rates, vector_core);
    std::get<Repeat>(plan[waves].action).length = plan.size() - waves;
    plan.push_back({EndRepeat{}});
    return plan;
}

/// The instructions that a core is sent before the dispatcher first waits for it.
double opening_flits(const CoreAssignment& assignment, std::optional<UnitKind> only) {
    const Grid& grid = *assignment.grid;
    IndexSpreads indices(kFirstGridIndex + grid.dimensions.size());
    const double setup = flits_of(grid.setup, indices, only);
    if (only && setup < flits_of(grid.setup, indices)) return setup;
    set_grid_indices(assignment, std::nullopt, indices);
    return setup + flits_of(grid.body, indices, only) * (only ? 1 : real(assignment.instances));
}

/// Cores whose units share a port, or that share fills, are priced together.
std::vector<std::vector<Sequencer*>> independent_groups(std::vector<Sequencer>& sequencers,
                                                        std::size_t ports) {
    std::vector<int> group_of(ports);
    std::iota(group_of.begin(), group_of.end(), 0);
    const auto port_of = [](const Sequencer& sequencer, UnitKind first, UnitKind second) {
        const Unit* unit = sequencer.timeline().unit(first);
        return (unit != nullptr ? unit : sequencer.timeline().unit(second))->route->port;
    };
    const auto own_port = [&](const Sequencer& sequencer) {
        return port_of(sequencer, UnitKind::cluster, UnitKind::vector);
    };
    const auto unite = [&](int a, int b) {
        std::ranges::replace(group_of, int{group_of[b]}, int{group_of[a]});
    };
    for (std::size_t core = 0; core < sequencers.size(); ++core) {
        const Sequencer& sequencer = sequencers[core];
        unite(own_port(sequencer), port_of(sequencer, UnitKind::vector, UnitKind::cluster));
        if (core > 0 && sequencer.team() >= 0 && sequencer.team() == sequencers[core - 1].team()) {
            unite(own_port(sequencer), own_port(sequencers[core - 1]));
        }
    }
    std::vector<std::vector<Sequencer*>> groups(ports);
    for (Sequencer& sequencer : sequencers)
        groups[group_of[own_port(sequencer)]].push_back(&sequencer);
    return groups;
}

double last_activity(const Fabric& fabric) {
    double end = 0;
    for (const auto& [order, unit] : fabric.units()) {
        if (unit.signal_sent >= 0) end = std::max(end, unit.signalled());
        end = std::max({end, unit.accumulator_free, unit.intake_done});
    }
    for (const Port& port : fabric.ports()) end = std::max(end, port.writes_landed());
    return end;
}

DispatchShare dispatch_share_of(const Placement& placement, const Rates& rates) {
    const Machine::Dispatch& dispatch = rates.machine->dispatch;
    const double per_kick = real(
        std::clamp<Count>(dispatch.slots / placement.cores, 1, dispatch.instruction_queue / 2));
    return {per_kick, (per_kick * rates.flit + rates.kick) * real(placement.cores),
            real(dispatch.instruction_queue)};
}

/// One pricing of a grid, at the rates that `state` holds.
class GridPass {
public:
    GridPass(const Grid& grid, const Placement& placement, MachineState& state, ReadOrder* reads,
             VectorTracker& vector_core)
        : plan_(plan_grid(grid, state.rates, vector_core)),
          fabric_(state.rates, state.routes, reads, false),
          share_(dispatch_share_of(placement, state.rates)) {
        if (state.rates.follows_kicks)
            fabric_.follow(
                kicks_.emplace(state.rates, placement.cores, checked_round(share_.per_kick)));
        place_cores(grid, placement);
        for (Sequencer& sequencer : sequencers_) all_.push_back(&sequencer);
        if (reads != nullptr || kicks_) {
            price_together(all_, reads);
        } else {
            for (const std::vector<Sequencer*>& group :
                 independent_groups(sequencers_, fabric_.ports().size())) {
                price_together(group, nullptr);
            }
        }
        const Rates& rates = state.rates;
        for (const Sequencer& sequencer : sequencers_) {
            const StreamTotals totals = sequencer.timeline().totals();
            const double kicks = std::max(std::ceil(totals.flits / share_.per_kick),
                                          totals.handovers + std::min(totals.flits, 1.0));
            times_.cycles = std::max(times_.cycles, time_through_window(sequencer.timeline()));
            times_.dispatcher_busy += totals.flits * rates.flit + kicks * rates.kick;
        }
        // The host sets up the first kick before the clock starts.
        times_.dispatcher_busy = std::max(0.0, times_.dispatcher_busy - rates.kick);
        // Streams that skipped alone did not queue for their port, which still has their work to
        // do.
        const double port_work = fabric_.busiest_engine() - rates.acknowledging(false);
        times_.cycles = std::max(
            {last_activity(fabric_) + 1, times_.dispatcher_busy, port_work, times_.cycles});
    }

    [[nodiscard]] bool given_up() const { return kicks_ && kicks_->given_up(); }

    StageOutcome write(StageFigures& figures) const {
        StageTimes times = times_;
        times.cycles = std::max(times.cycles, fabric_.rates().both_on_banked_bus(figures.counters));
        return write_figures(times, fabric_, all_, figures);
    }

private:
    /// A core has no more instructions unfinished than its queue holds, and each is for a round
    /// trip.
    [[nodiscard]] double time_through_window(const StreamTimeline& timeline) const {
        double round_trip = std::numeric_limits<double>::infinity();
        for (const UnitKind kind : {UnitKind::cluster, UnitKind::vector}) {
            if (const Unit* unit = timeline.unit(kind)) {
                round_trip = std::min(
                    round_trip, unit->to_dispatcher +
                                    fabric_.rates().hop * unit->route->routers_from_dispatcher);
            }
        }
        return timeline.totals().flits / share_.window * round_trip;
    }

    void place_cores(const Grid& grid, const Placement& placement) {
        const Rates& rates = fabric_.rates();
        for (const Coord cell : placement.clusters) clusters_.push_back(&fabric_.unit(cell));
        std::optional<UnitKind> opening_unit;
        if (placement.uses_clusters && placement.uses_vector_cores) {
            opening_unit =
                std::ranges::find_if(plan_, [](const Task& task) { return task.id >= 0; })->unit;
        }
        sequencers_.reserve(placement.cores);
        const Count last_wave = grid.instances() - (placement.waves - 1) * placement.cores;
        double first_kick = 0;
        for (Count core = 0; core < placement.cores; ++core) {
            const CoreAssignment assignment{&grid, core, placement.cores,
                                            placement.instances_of(core, grid.instances()),
                                            placement.team > 1 ? core / placement.team : -1};
            const std::span team = std::span(clusters_).subspan(clusters_.empty() ? 0 : core);
            Unit* vector_core =
                placement.uses_vector_cores ? &fabric_.unit(placement.vector_cores[core]) : nullptr;
            const double flits = opening_flits(assignment, opening_unit);
            DispatchShare share = share_;
            if (!opening_unit && assignment.instances == placement.waves) {
                share.last_wave_after = flits * real(placement.waves - 1) / real(placement.waves);
                share.last_wave_share = real(last_wave) / real(placement.cores);
            }
            sequencers_.emplace_back(
                plan_,
                StreamTimeline(fabric_, team.empty() ? nullptr : team.front(), vector_core,
                               DispatchClock(rates, share, first_kick), core, team),
                assignment);
            first_kick += std::min(share_.per_kick, flits) * rates.flit + rates.kick;
        }
    }

    Plan plan_;
    Fabric fabric_;
    DispatchShare share_;
    std::optional<KickOrder> kicks_;
    std::vector<Unit*> clusters_;
    std::vector<Sequencer> sequencers_;
    std::vector<Sequencer*> all_;
    StageTimes times_;
};

}  // namespace

double stagger_of(const Placement& placement, const Rates& rates) {
    return dispatch_share_of(placement, rates).shared / real(placement.cores);
}

std::optional<StageOutcome> time_grid(const Grid& grid, const Placement& placement,
                                      MachineState& state, ReadOrder* reads,
                                      StageFigures& figures) {
    // One plan serves every core, with the vector code that the first holds.
    const std::vector<Coord>& vector_cores = placement.vector_cores;
    VectorTracker vector_core = vector_cores.empty() ? VectorTracker(*state.rates.machine)
                                                     : state.vector_core(vector_cores.front());
    const GridPass pass(grid, placement, state, reads, vector_core);
    if (reads != nullptr && (reads->given_up() || reads->is_sample())) return std::nullopt;
    if (pass.given_up()) return std::nullopt;
    for (const Coord cell : vector_cores) state.vector_core(cell) = vector_core;
    return pass.write(figures);
}

}  // namespace tpusim::kohakutpu
