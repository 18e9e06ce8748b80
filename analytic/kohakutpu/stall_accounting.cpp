#include "analytic/kohakutpu/stall_accounting.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tpusim::kohakutpu {
namespace {

using CauseCycles = std::array<double, kChargedCauses>;
constexpr auto kWorking = static_cast<std::size_t>(Cause::working);

/// Adds a unit's charges to their instructions, and returns how long it worked. A skip may set
/// another pace than the trips that were measured had; the waits then take up the difference.
double post_charges(const StreamTimeline& timeline, UnitKind kind, double cycles,
                    std::vector<CauseCycles>& instructions) {
    double working = 0;
    double all = 0;
    for (const Charge& charge : timeline.charges()) {
        if (charge.unit != kind) continue;
        working += charge.cycles[kWorking];
        all = std::accumulate(charge.cycles.begin(), charge.cycles.end(), all);
    }
    const Unit& unit = *timeline.unit(kind);
    const double span = std::min(std::max(unit.clock, unit.sweep_until), cycles);
    const double worked = std::clamp(working - std::max(unit.sweep_until - cycles, 0.0), 0.0, span);
    const double work_scale = working > 0 ? worked / working : 0;
    const double wait_scale = all > working ? (span - worked) / (all - working) : 0;
    for (const Charge& charge : timeline.charges()) {
        if (charge.unit != kind) continue;
        for (std::size_t cause = 0; cause < kChargedCauses; ++cause) {
            instructions[charge.id][cause] +=
                std::max(charge.cycles[cause], 0.0) * (cause == kWorking ? work_scale : wait_scale);
        }
    }
    return worked;
}

void write_causes(const std::vector<CauseCycles>& instructions, Count active, Count units,
                  StageFigures& figures) {
    figures.by_cause = {};
    Cycles left = figures.cycles * active;
    for (std::size_t cause = 0; cause < kChargedCauses; ++cause) {
        double carried = 0;
        for (std::size_t id = 0; id < instructions.size(); ++id) {
            carried += instructions[id][cause];
            const Cycles whole = std::clamp(Cycles(checked_round(carried)), 0_cy, left);
            carried -= whole.real();
            left -= whole;
            // A unit that waits for the dispatcher has no instruction to charge.
            if (static_cast<Cause>(cause) != Cause::dispatch) {
                figures.instructions[id].cycles[static_cast<Cause>(cause)] = whole;
            }
            figures.by_cause[static_cast<Cause>(cause)] += whole;
        }
    }
    figures.by_cause[Cause::barrier] = left;
    figures.by_cause[Cause::idle] = figures.cycles * (units - active);
}

void write_resources(const StageTimes& times, const Fabric& fabric, StageFigures& figures) {
    const std::vector<Coord>& ports = fabric.rates().machine->layout.ports();
    std::vector<double> busy(ports.size());
    for (const auto& [order, unit] : fabric.units()) {
        busy[unit.route->port] += unit.entry_work + unit.word_work;
    }
    const auto add = [&](std::string name, double cycles) {
        figures.resources.push_back(
            {std::move(name), std::min(Cycles(checked_round(cycles)), figures.cycles)});
    };
    figures.resources.clear();
    for (std::size_t i = 0; i < ports.size(); ++i) add(port_resource_name(ports[i]), busy[i]);
    add(std::string(kDispatcherResource), times.dispatcher_busy);
    const Counters& moved = figures.counters;
    add(std::string(kGmemResource),
        fabric.rates().on_dram_bus(real(moved.gmem_read_bytes + moved.gmem_write_bytes) /
                                   kWordBytes.real()));
    add(std::string(kStagingResource),
        (real(moved.staging_read_bytes) * fabric.rates().staging_word +
         real(moved.staging_write_bytes)) /
            kWordBytes.real());
}

/// Whether most of the waiting for memory is by instructions whose pace the shared path sets.
bool waits_for_shared_path(const std::vector<CauseCycles>& instructions,
                           std::span<Sequencer* const> sequencers) {
    std::vector<bool> path_bound(instructions.size());
    const Plan* previous = nullptr;
    for (const Sequencer* sequencer : sequencers) {
        if (std::exchange(previous, &sequencer->plan()) == &sequencer->plan()) continue;
        for (const Task& task : sequencer->plan()) {
            if (is_path_bound(task)) path_bound[task.id] = true;
        }
    }
    double lead = 0;
    for (std::size_t id = 0; id < instructions.size(); ++id) {
        const double waited = instructions[id][static_cast<std::size_t>(Cause::latency)] +
                              instructions[id][static_cast<std::size_t>(Cause::bandwidth)];
        lead += path_bound[id] ? waited : -waited;
    }
    return lead > 0;
}

double read_share_of(const Fabric& fabric) {
    double reading = 0;
    double all = 0;
    for (const auto& [order, unit] : fabric.units()) {
        reading += unit.word_work * unit.port->read_share();
        all += unit.word_work;
    }
    return all > 0 ? reading / all : 0;
}

}  // namespace

StageOutcome write_figures(const StageTimes& times, const Fabric& fabric,
                           std::span<Sequencer* const> sequencers, StageFigures& figures) {
    figures.cycles = Cycles(checked_round(times.cycles));
    write_resources(times, fabric, figures);
    const ResourceFigures& busiest =
        *std::ranges::max_element(figures.resources, std::less(), &ResourceFigures::busy);
    std::string bottleneck = busiest.name;
    double most = busiest.busy.real();
    // The ports come first among the resources.
    bool at_port = &busiest < figures.resources.data() + fabric.ports().size();

    std::vector<CauseCycles> instructions(figures.instructions.size());
    Count active = 0;
    for (const Sequencer* sequencer : sequencers) {
        for (const UnitKind kind : {UnitKind::cluster, UnitKind::vector}) {
            if (sequencer->timeline().unit(kind) == nullptr) continue;
            ++active;
            const double worked =
                post_charges(sequencer->timeline(), kind, times.cycles, instructions);
            if (worked <= most) continue;
            most = worked;
            at_port = false;
            bottleneck = kind == UnitKind::cluster ? "array" : "vector core";
        }
    }
    const Machine& machine = *fabric.rates().machine;
    write_causes(instructions, active, machine.cluster_count() + machine.vector_core_count(),
                 figures);
    // A port counts as busy while it waits for its turn on the path behind it.
    if (at_port && waits_for_shared_path(instructions, sequencers)) {
        bottleneck = "memory path (port.path_width)";
    }
    return {times.cycles, bottleneck, std::min(1.0, fabric.busiest_port() / times.cycles),
            read_share_of(fabric),
            measures_of(fabric, sequencers, figures, times.cycles, times.dispatcher_busy)};
}

}  // namespace tpusim::kohakutpu
