#include "analytic/kohakutpu/links/chain_totals.hpp"

#include <algorithm>

#include "analytic/counts/gather_copies.hpp"
#include "analytic/kohakutpu/warnings.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim::kohakutpu {
namespace {

void add_levels(std::vector<LevelFigures>& sum, const std::vector<LevelFigures>& levels) {
    for (const LevelFigures& level : levels) {
        auto known = std::ranges::find(sum, level.name, &LevelFigures::name);
        if (known == sum.end()) known = sum.insert(known, {level.name});
        known->footprint += level.footprint;
        known->peak = std::max(known->peak, level.peak);
    }
}

void add_warnings(const MeshPart& part, StageVerdict& verdict) {
    StageVerdict own{.warnings = warnings_of(part.outcome.measures)};
    warn_of_varying_runs(part.survey, own);
    for (ModelWarning& warning : own.warnings) {
        if (std::ranges::count(verdict.warnings, warning.regime, &ModelWarning::regime) == 0)
            verdict.warnings.push_back(std::move(warning));
    }
}

/// The longest that one of a mesh's own resources is busy, or that its units work on average.
Cycles busiest_within(const MeshPart& part) {
    const StageFigures& figures = part.figures;
    const Count active = std::max<Count>(figures.active_clusters + figures.active_vector_cores, 1);
    Cycles most(figures.by_cause[Cause::working].count() / active);
    for (const ResourceFigures& resource : figures.resources) most = std::max(most, resource.busy);
    return most;
}

std::string bottleneck_of(std::span<const MeshPart> parts, const LinkLoads& links,
                          const Machine& machine) {
    const auto load = [](const MeshPart& part) {
        return std::pair(part.figures.cycles, busiest_within(part));
    };
    const MeshPart& longest = *std::ranges::max_element(parts, {}, load);
    std::string bottleneck = longest.outcome.bottleneck;
    double most = busiest_within(longest).real();
    for (const auto& [ends, held] : links.held()) {
        if (held.real() <= most) continue;
        most = held.real();
        bottleneck = interlink::link_resource_name(ends.first, ends.second);
    }
    for (const MeshPart& part : parts) {
        if (part.mover_busy <= most) continue;
        most = part.mover_busy;
        bottleneck =
            interlink::name_on_mesh(machine, part.mesh, std::string(interlink::kMoverResource));
    }
    return bottleneck;
}

}  // namespace

void LinkLoads::add(Count from, const FarTraffic& traffic) {
    const std::vector<Count>& chain = machine_->interlink.chain;
    const Count last = interlink::position_of(*machine_, traffic.mesh);
    const Cycles cycles = Cycles(traffic.beats) + Cycles(kPacketOverhead) * traffic.packets;
    for (Count at = interlink::position_of(*machine_, from); at != last;) {
        const Count next = at + (last > at ? 1 : -1);
        busy_[{chain[at], chain[next]}] += cycles;
        held_[{chain[at], chain[next]}] += cycles * (traffic.beats > traffic.packets ? 2 : 1);
        at = next;
    }
}

StageFigures chain_totals(std::span<const MeshPart> parts, const LinkLoads& links,
                          const Machine& machine, StageVerdict& verdict) {
    StageFigures sum;
    for (const MeshPart& part : parts) sum.cycles = std::max(sum.cycles, part.figures.cycles);
    for (const MeshPart& part : parts) {
        const StageFigures& own = part.figures;
        sum.active_clusters += own.active_clusters;
        sum.active_vector_cores += own.active_vector_cores;
        sum.waves = std::max(sum.waves, own.waves);
        sum.counters.add(own.counters);
        sum.accesses.add(own.accesses);
        sum.by_cause.add(own.by_cause);
        sum.by_cause[Cause::barrier] +=
            (sum.cycles - own.cycles) * (own.active_clusters + own.active_vector_cores);
        sum.instructions.insert(sum.instructions.end(), own.instructions.begin(),
                                own.instructions.end());
        verdict.distinct.insert(verdict.distinct.end(), part.footprint.by_site.begin(),
                                part.footprint.by_site.end());
        add_levels(sum.levels, own.levels);
        add_warnings(part, verdict);

        std::vector<ResourceFigures> resources = own.resources;
        if (part.mover_busy > 0) {
            resources.push_back(
                {std::string(interlink::kMoverResource), Cycles(checked_round(part.mover_busy))});
        }
        for (const ResourceFigures& resource : resources) {
            sum.resources.push_back(
                {interlink::name_on_mesh(machine, part.mesh, resource.name), resource.busy});
        }
    }
    for (const auto& [ends, busy] : links.busy()) {
        sum.resources.push_back(
            {interlink::link_resource_name(ends.first, ends.second), std::min(busy, sum.cycles)});
    }
    const Count units =
        (machine.cluster_count() + machine.vector_core_count()) * interlink::mesh_count(machine);
    sum.by_cause[Cause::idle] += sum.cycles * units - sum.by_cause.total();
    verdict.bottleneck = bottleneck_of(parts, links, machine);
    return sum;
}

}  // namespace tpusim::kohakutpu
