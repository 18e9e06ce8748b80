#include "analytic/counts/floor.hpp"

#include <algorithm>

#include "analytic/memory/banked_model.hpp"
#include "isa/base/error.hpp"
#include "isa/program/sweep.hpp"

namespace tpusim {
namespace {

/// Whether a round's end waits for every instruction that it sends to `unit`.
bool is_awaited(const Survey& survey, Coord unit) {
    Count owed = 0;
    for (const Site& site : survey.sites) {
        if (site.unit == unit) owed += site.executions * site.envelopes();
        for (const Send& send : site.sends) {
            if (send.to.signal && send.to.unit == unit && !send.to.mesh)
                owed += site.executions * send.bursts;
        }
    }
    for (const Await& receipts : survey.far_receipts) {
        if (receipts.unit == unit) owed += receipts.signals;
    }
    bool barred = false;
    for (const DispatchStep& step : std::get<Round>(survey.stage->work).steps) {
        if (std::holds_alternative<Barrier>(step)) barred = true;
        if (const auto* kick = std::get_if<Kick>(&step)) barred = barred && kick->unit != unit;
        const auto* await = std::get_if<Await>(&step);
        if (await != nullptr && await->unit == unit) owed -= await->signals;
    }
    return barred || owed <= 0;
}

/// The cycles that one execution holds the array or the lanes.
Floor work_of(const Site& site, const Machine& machine, Count active) {
    if (const auto* gemm = site.as<Gemm>()) {
        const auto macs = static_cast<double>(sweep_counts(*gemm, machine).macs);
        return {macs / machine.sustained_macs_per_cycle(gemm->array_format(), active),
                macs / machine.peak_macs_per_cycle(gemm->array_format())};
    }
    // Some of its executions may do nothing.
    if (site.run.varying == Varying::work) return {};
    const Machine::Vector& core = machine.vector;
    const Count lanes = core.issue == VectorIssue::serial
                            ? std::max(core.lanes, core.transcendental_lanes)
                            : core.lanes + core.transcendental_lanes;
    const double cycles = static_cast<double>(site.run.operations) / static_cast<double>(lanes);
    return {cycles, cycles};
}

/// The work of the arrays, or of the lanes: on the busiest unit, and on all.
struct Workload {
    double busiest = 0;
    double all = 0;
};

Workload grid_workload(const Survey& survey, UnitKind kind, const Machine& machine) {
    std::vector<double> cores(survey.placement.cores);
    Workload load;
    for (const Site& site : survey.sites) {
        const Floor each = work_of(site, machine, survey.placement.cores);
        if (site.instruction->unit() != kind || each.active == 0) continue;
        load.all += each.peak * static_cast<double>(site.executions);
        const std::vector<Count> executions = survey.by_core(site);
        for (std::size_t i = 0; i < cores.size(); ++i) {
            cores[i] += each.active * static_cast<double>(executions[i]);
        }
    }
    load.busiest = std::ranges::max(cores);
    return load;
}

/// A sweep is signalled as it starts, so a unit's last one counts only if a drain follows it.
Workload round_workload(const Survey& survey, UnitKind kind, const Machine& machine) {
    Workload load;
    for (const Coord unit : survey.kicked_units()) {
        if (!is_awaited(survey, unit)) continue;
        double cycles = 0;
        double outlasting = 0;
        for (const Site& site : survey.sites) {
            if (site.unit != unit || site.instruction->unit() != kind) continue;
            const double each = work_of(site, machine, 1).active;
            cycles += each * static_cast<double>(site.executions);
            if (site.as<Gemm>() != nullptr) outlasting = std::max(outlasting, each);
            if (site.as<Drain>() != nullptr && site.executions > 0 && site.nest.is_rectangular()) {
                outlasting = 0;
            }
        }
        cycles = std::max(0.0, cycles - outlasting);
        load = {std::max(load.busiest, cycles), load.all + cycles};
    }
    return load;
}

double sustained_bandwidth(const Machine& machine) {
    const bool ideal = machine.gmem.model == GmemModel::ideal;
    return std::min(machine.gmem.bandwidth * (ideal ? machine.gmem.efficiency : 1),
                    machine.peak_gmem_bandwidth());
}

/// A banked gmem acknowledges a write once it is queued.
double posted_bytes(const Machine& machine) {
    return machine.gmem.model == GmemModel::banked ? BankedModel(machine).posted_bytes() : 0;
}

double least_bytes(const std::vector<Region>& regions) {
    return static_cast<double>(extent_of(regions).least);
}

/// The ports that reads go through.
Count reading_ports(const Survey& survey, const Machine& machine) {
    std::vector<Coord> ports;
    for (const Site& site : survey.sites) {
        if (std::ranges::all_of(site.accesses, &Access::writes)) continue;
        for (const Survey::OnUnit& on : survey.by_unit(site)) {
            const Coord port = machine.layout.port_of(on.unit);
            if (std::ranges::find(ports, port) == ports.end()) ports.push_back(port);
        }
    }
    return std::max<Count>(1, std::ssize(ports));
}

}  // namespace

Floor Roofline::next(const Survey& survey, const Footprint& footprint) {
    const Floor arithmetic = compute(survey);
    const Floor memory = memory_floor(survey, footprint.gmem);
    if (machine_.has_cache()) {
        for (const Region& region : footprint.gmem.all()) earlier_.add(region);
    }
    return {std::max(arithmetic.active, memory.active), std::max(arithmetic.peak, memory.peak)};
}

Floor Roofline::compute(const Survey& survey) const {
    const auto workload = survey.grid != nullptr ? grid_workload : round_workload;
    const Workload arrays = workload(survey, UnitKind::cluster, machine_);
    const Workload lanes = workload(survey, UnitKind::vector, machine_);
    const auto spread = [](const Workload& load, Count units) {
        return load.all / static_cast<double>(std::max<Count>(units, 1));
    };
    return {std::max(arrays.busiest, lanes.busiest),
            std::max(spread(arrays, machine_.cluster_count()),
                     spread(lanes, machine_.vector_core_count()))};
}

Floor Roofline::memory_floor(const Survey& survey, const Touched& gmem) const {
    switch (machine_.core_kind) {
        case CoreKind::in_order: return through_ports(survey, gmem);
        case CoreKind::interlocked: return through_copy_engines(survey, gmem);
    }
    unknown_kind();
}

// Reads and writes have a channel each. A round may end with its writes still queued.
Floor Roofline::through_ports(const Survey& survey, const Touched& gmem) const {
    const auto awaited = [&](Coord unit) { return is_awaited(survey, unit); };
    if (survey.grid == nullptr && !std::ranges::all_of(survey.kicked_units(), awaited)) return {};
    const double read = least_bytes(gmem.surely_read);
    const double written =
        survey.grid != nullptr ? least_bytes(gmem.surely_written) - posted_bytes(machine_) : 0;
    const double in_flight = (machine_.entry_bytes(NumberFormat::fp16) *
                              machine_.gmem.reads_in_flight * reading_ports(survey, machine_))
                                 .real();
    const double most = std::max(read, written);
    return {std::max(most / sustained_bandwidth(machine_),
                     read / in_flight * machine_.gmem.latency.real()),
            most / machine_.peak_gmem_bandwidth()};
}

Floor Roofline::through_copy_engines(const Survey& survey, const Touched& gmem) const {
    const double cache = machine_.l2.size.real();
    const auto common = [&](const RegionSet& others) {
        return static_cast<double>(others.common_extent(gmem.surely_read).most);
    };
    const double resident = machine_.l2.warm ? cache : std::min(cache, common(earlier_));
    const double read = std::max(0.0, least_bytes(gmem.surely_read) - resident -
                                          (cache > 0 ? common(RegionSet(gmem.written)) : 0));
    const double written =
        std::max(0.0, least_bytes(gmem.surely_written) - cache - posted_bytes(machine_));
    const double in_flight = (machine_.cluster.bytes_in_flight * survey.placement.cores).real();
    const Cycles opening = machine_.gmem.model == GmemModel::banked ? machine_.dram.activate : 0_cy;
    return {std::max((read + written) / sustained_bandwidth(machine_),
                     read / in_flight * (machine_.least_round_trip() - opening).real()),
            (read + written) / machine_.gmem.bandwidth};
}

}  // namespace tpusim
