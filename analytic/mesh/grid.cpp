#include <algorithm>
#include <cmath>
#include <numeric>

#include "analytic/mesh/group.hpp"
#include "analytic/mesh/ledger.hpp"
#include "analytic/mesh/stages.hpp"
#include "isa/program/placement.hpp"

namespace tpusim::mesh {
namespace {

/// One plan serves every seat, with the vector code that the first holds.
Plan plan_grid(const Grid& grid, const Placement& placement, Lasting& lasting) {
    VectorTracker unused(*lasting.rates.machine);
    const std::vector<Coord>& cores = placement.vector_cores;
    VectorTracker& core = cores.empty() ? unused : lasting.core(cores.front());
    const int position = static_cast<int>(kFirstGridIndex + grid.dimensions.size());
    Plan plan;
    extend_plan(plan, grid.setup, position, lasting.rates, core);
    const std::size_t waves = plan.size();
    plan.push_back({Repeat{nullptr, 0, kWaveIndex}});
    extend_plan(plan, grid.body, position, lasting.rates, core);
    std::get<Repeat>(plan[waves].action).length = plan.size() - waves;
    plan.push_back({EndRepeat{}});
    for (const Coord cell : cores) lasting.core(cell) = core;
    return plan;
}

/// The instructions that a seat is sent before the dispatcher first waits for it.
double opening_flits(const Seating& seating, std::optional<UnitKind> only) {
    const Grid& grid = *seating.grid;
    std::vector<double> indices(kFirstGridIndex + grid.dimensions.size());
    const double setup = flits_of(grid.setup, indices, only);
    if (only && setup < flits_of(grid.setup, indices)) return setup;
    set_grid_indices(seating, std::nullopt, indices);
    return setup + flits_of(grid.body, indices, only) * (only ? 1 : real(seating.instances));
}

/// Seats whose units share a port, or that share fills, are priced together.
std::vector<std::vector<Cursor*>> independent_groups(std::vector<Cursor>& cursors,
                                                     std::size_t ports) {
    std::vector<int> group_of(ports);
    std::iota(group_of.begin(), group_of.end(), 0);
    const auto port_of = [](const Cursor& cursor, UnitKind first, UnitKind second) {
        const Unit* unit = cursor.lane().unit(first);
        return (unit != nullptr ? unit : cursor.lane().unit(second))->site->port;
    };
    const auto own_port = [&](const Cursor& cursor) {
        return port_of(cursor, UnitKind::cluster, UnitKind::vector);
    };
    const auto unite = [&](int a, int b) {
        std::ranges::replace(group_of, int{group_of[b]}, int{group_of[a]});
    };
    for (std::size_t seat = 0; seat < cursors.size(); ++seat) {
        const Cursor& cursor = cursors[seat];
        unite(own_port(cursor), port_of(cursor, UnitKind::vector, UnitKind::cluster));
        if (seat > 0 && cursor.team() >= 0 && cursor.team() == cursors[seat - 1].team()) {
            unite(own_port(cursor), own_port(cursors[seat - 1]));
        }
    }
    std::vector<std::vector<Cursor*>> groups(ports);
    for (Cursor& cursor : cursors) groups[group_of[own_port(cursor)]].push_back(&cursor);
    return groups;
}

double last_activity(const Fabric& fabric) {
    double end = 0;
    // Lanes that leapt alone did not queue for their port, which still has all their work to do.
    std::vector<std::array<double, 2>> engines(fabric.ports().size());
    for (const auto& [order, unit] : fabric.units()) {
        auto& [entries, words] = engines[unit.site->port];
        entries += unit.entry_work;
        words += unit.word_work;
        end = std::max({end, entries, words - fabric.rates().acknowledging(false)});
        end = std::max({end, unit.signalled(), unit.accumulator_free, unit.intake_done});
    }
    for (const Port& port : fabric.ports()) end = std::max(end, port.writes_landed());
    return end;
}

}  // namespace

std::string time_grid(const Grid& grid, Lasting& lasting, StageFigures& figures) {
    Rates& rates = lasting.rates;
    const Machine& machine = *rates.machine;
    const Placement placement = place(grid, machine);
    share_memory(rates, placement.uses_clusters ? placement.clusters : placement.vector_cores,
                 lasting.atlas, figures.counters);
    const Plan plan = plan_grid(grid, placement, lasting);

    Fabric fabric(rates, lasting.atlas, false);
    std::vector<Unit*> clusters;
    clusters.reserve(placement.clusters.size());
    for (const Coord cell : placement.clusters) clusters.push_back(&fabric.unit(cell));

    const bool paired = placement.uses_clusters && placement.uses_vector_cores;
    std::optional<UnitKind> opening_unit;
    if (paired)
        opening_unit =
            std::ranges::find_if(plan, [](const Task& task) { return task.id >= 0; })->unit;
    const double per_kick = real(std::clamp<Count>(machine.dispatch.slots / placement.seats, 1,
                                                   machine.dispatch.instruction_queue / 2));
    const double full_kick = per_kick * rates.flit + rates.kick;
    std::vector<Cursor> cursors;
    cursors.reserve(placement.seats);
    double first_kick = 0;
    for (Count seat = 0; seat < placement.seats; ++seat) {
        const Seating seating{&grid, seat, placement.seats,
                              placement.instances_of(seat, grid.instances()),
                              placement.team > 1 ? seat / placement.team : -1};
        Unit* core =
            placement.uses_vector_cores ? &fabric.unit(placement.vector_cores[seat]) : nullptr;
        Feed feed(
            rates,
            {per_kick, full_kick * real(placement.seats), real(machine.dispatch.instruction_queue)},
            first_kick);
        Lane lane = clusters.empty() ? Lane(fabric, nullptr, core, std::move(feed))
                                     : Lane(fabric, clusters[seat], core, std::move(feed), seat,
                                            std::span(clusters).subspan(seat));
        first_kick +=
            std::min(full_kick, opening_flits(seating, opening_unit) * rates.flit + rates.kick);
        cursors.emplace_back(plan, std::move(lane), seating);
    }

    StageTimes times;
    std::vector<Cursor*> all;
    for (const std::vector<Cursor*>& group : independent_groups(cursors, fabric.ports().size())) {
        price_together(group);
        all.insert(all.end(), group.begin(), group.end());
    }
    for (const Cursor& cursor : cursors) {
        const Tally tally = cursor.lane().tally();
        const double kicks = std::max(std::ceil(tally.flits / per_kick), tally.handovers + 1);
        times.dispatcher_busy += tally.flits * rates.flit + kicks * rates.kick;
    }
    times.cycles = std::max(last_activity(fabric) + 1, times.dispatcher_busy);
    return write_figures(times, fabric, all, figures);
}

}  // namespace tpusim::mesh
