#pragma once

#include <map>
#include <optional>

#include "analytic/counts/footprint.hpp"
#include "analytic/kohakutpu/fabric.hpp"
#include "analytic/kohakutpu/stall_accounting.hpp"
#include "isa/figures/figures.hpp"
#include "isa/program/placement.hpp"

namespace tpusim::kohakutpu {

/// What lasts from one stage to the next.
struct MachineState {
    explicit MachineState(const Machine& machine) : rates(machine), routes(machine.layout) {}

    VectorTracker& vector_core(Coord cell) {
        const Machine& machine = *rates.machine;
        return vector_cores.try_emplace(reading_order(cell, machine.layout), machine).first->second;
    }

    Rates rates;
    RouteCache routes;
    std::map<int, VectorTracker> vector_cores;
    /// On linked meshes a sweep can outlast its round: those of the round before, and of this one.
    SweepEnds earlier_sweeps;
    SweepEnds last_sweeps;
};

/// How long after one core of a grid the dispatcher starts the next.
double stagger_of(const Placement& placement, const Rates& rates);

// Each prices a stage at the rates that `state` holds, and writes `figures` as
// InOrderTiming::time_stage() does. They return nothing if `reads`, which may be null, gives up or
// is a sample.
std::optional<StageOutcome> time_grid(const Grid& grid, const Placement& placement,
                                      MachineState& state, ReadOrder* reads, StageFigures& figures);
std::optional<StageOutcome> time_round(const Round& round, MachineState& state, ReadOrder* reads,
                                       StageFigures& figures);

/// Learns how the ports share the memory, and prices a stage that uses no link and no mover.
StageOutcome time_on_one_mesh(const Survey& survey, const Footprint& footprint, MachineState& state,
                              StageFigures& figures);

}  // namespace tpusim::kohakutpu
