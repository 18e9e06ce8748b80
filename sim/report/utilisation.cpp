#include "sim/report/utilisation.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/machine/interlink.hpp"
#include "isa/program/sweep.hpp"
#include "sim/report/unit_kinds.hpp"
#include "sim/report/useful_work.hpp"

namespace tpusim {
namespace {

double crossbar_bytes_per_cycle(const Machine& machine) {
    const Machine::Crossbar& crossbar = machine.crossbar;
    const double one_way = static_cast<double>(crossbar.clusters) * crossbar.cluster_bandwidth +
                           static_cast<double>(crossbar.groups) * crossbar.group_bandwidth;
    const double at_memory =
        machine.store_bandwidth() + (machine.has_cache() ? 0 : machine.gmem.bandwidth);
    return 2 * one_way + at_memory;
}

Count flit_mesh_links(const Machine& machine) {
    const Count columns = machine.layout.width() - 2;
    const Count rows = machine.layout.height() - 2;
    const Count endpoints =
        machine.cluster_count() + machine.vector_core_count() + std::ssize(machine.layout.ports());
    return 2 * (endpoints + (columns - 1) * rows + columns * (rows - 1));
}

/// In the words that `link_transfers` counts.
double link_flits_per_cycle(const Machine& machine) {
    switch (machine.network_kind()) {
        case NetworkKind::flit_mesh: return static_cast<double>(flit_mesh_links(machine));
        case NetworkKind::crossbar: return crossbar_bytes_per_cycle(machine) / kWordBytes.real();
        case NetworkKind::packet:
            return (machine.tiles.flit * machine.tiles.link_count()).real() / kWordBytes.real();
    }
    unknown_kind();
}

/// What one array would need for one run of a stage's multiply-adds.
double array_cycles(const StageFigures& figures, const Stage& stage, const Machine& machine) {
    double cycles = 0;
    for_each_instruction(stage, [&](const Instruction& instruction) {
        const auto* gemm = std::get_if<Gemm>(&instruction.operation);
        if (gemm == nullptr) return;
        cycles += real(figures.instructions[instruction.id].executions) *
                  real(sweep_counts(*gemm, machine).macs) /
                  machine.peak_macs_per_cycle(gemm->array_format());
    });
    return cycles;
}

/// The cycles that the run's words need on the busier direction of the memory ports' shared path.
/// The DRAM's counters would overstate them, as it moves a whole beat for a single word.
double memory_path_cycles(const Figures& figures, const Program& program, const Machine& machine) {
    if (!machine.core().placed_units) return 0;
    double read = real(figures.counters.vector_fill_bytes);
    double moved = 0;
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        for_each_instruction(program.stages[i], [&](const Instruction& instruction) {
            const double bytes = figures.stages[i].instructions[instruction.id].moved.real() *
                                 real(runs_in_totals(figures, program, i));
            moved += bytes;
            if (std::holds_alternative<Fill>(instruction.operation)) read += bytes;
        });
    }
    return std::max(read - real(figures.counters.staging_read_bytes),
                    moved - read - real(figures.counters.staging_write_bytes)) /
           machine.port.path_width.real();
}

}  // namespace

Utilisation utilisation(const Figures& figures, const Program& program, const Machine& machine) {
    // The last sweep or write of a run may still be under way at its end, and is counted whole.
    const double span = std::max(figures.cycles.real(), 1.0) * real(interlink::mesh_count(machine));
    const auto share = [&](double used, double per_cycle) {
        return used > 0 ? std::min(used / (per_cycle * span), 1.0) : 0;
    };
    const std::vector<double> useful = useful_macs_by_stage(figures, program);
    double padded_cycles = 0;
    double useful_cycles = 0;
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        const StageFigures& stage = figures.stages[i];
        if (stage.counters.macs == 0) continue;
        const double cycles = array_cycles(stage, program.stages[i], machine) *
                              real(runs_in_totals(figures, program, i));
        padded_cycles += cycles;
        useful_cycles += cycles * std::min(useful[i] / real(stage.counters.macs), 1.0);
    }
    const Counters& counters = figures.counters;
    const double moved = real(counters.gmem_read_bytes) + real(counters.gmem_write_bytes) -
                         left_dirty(figures, program).real();
    return {.array = share(padded_cycles, real(machine.cluster_count())),
            .noc = share(real(counters.link_transfers), link_flits_per_cycle(machine)),
            .gmem = std::max(share(moved, machine.gmem.bandwidth),
                             share(memory_path_cycles(figures, program, machine), 1)),
            .useful_array = share(useful_cycles, real(machine.cluster_count()))};
}

Bytes left_dirty(const Figures& figures, const Program& program) {
    Bytes dirty;
    for (std::size_t i = 0; i < figures.stages.size(); ++i)
        dirty += figures.stages[i].left_dirty * runs_in_totals(figures, program, i);
    return dirty;
}

void Occupancy::include(const StageFigures& stage) {
    clusters = std::max(clusters, stage.active_clusters);
    vector_cores = std::max(vector_cores, stage.active_vector_cores);
    waves = std::max(waves, stage.waves);
}

Occupancy occupancy(const Figures& figures) {
    Occupancy most;
    for (const StageFigures& stage : figures.stages) most.include(stage);
    return most;
}

Occupancy all_units(const Machine& machine) {
    const Count meshes = interlink::mesh_count(machine);
    return {machine.cluster_count() * meshes, machine.vector_core_count() * meshes};
}

}  // namespace tpusim
