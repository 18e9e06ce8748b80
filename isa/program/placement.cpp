#include "isa/program/placement.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

/// Takes from each memory port in turn, so that a narrow grid still uses them all.
std::vector<Coord> dealt_across_ports(const Layout& layout, Cell kind) {
    std::vector<std::pair<int, Coord>> ranked;
    std::vector<int> served(layout.width() * layout.height());
    for (const Coord unit : layout.cells_of(kind)) {
        const Coord port = layout.port_of(unit);
        ranked.emplace_back(served[port.y * layout.width() + port.x]++, unit);
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<Coord> units;
    units.reserve(ranked.size());
    for (const auto& entry : ranked) units.push_back(entry.second);
    return units;
}

/// The units of one kind that `on` names, or else all of them.
std::vector<Coord> chosen_units(const Grid& grid, const Layout& layout, Cell kind) {
    std::vector<Coord> units;
    for (const Coord unit : grid.on) {
        if (layout.at(unit) != Cell::cluster && layout.at(unit) != Cell::vector) {
            refuse("the layout has no unit at {}; 'tpusim config' shows it", to_string(unit));
        }
        if (std::count(grid.on.begin(), grid.on.end(), unit) > 1) {
            refuse("unit {} is listed twice; keep one", to_string(unit));
        }
        if (layout.at(unit) == kind) units.push_back(unit);
    }
    return units.empty() ? dealt_across_ports(layout, kind) : units;
}

Count available_cores(const Grid& grid, const Machine& machine, Placement& placement) {
    if (!machine.core().placed_units) {
        if (!grid.on.empty())
            refuse(
                "only in-order cores can be named by coordinates; use units=N instead, or compile "
                "it again "
                "for {}",
                machine.name);
        return machine.cluster_count();
    }
    if (placement.uses_vector_cores) {
        placement.vector_cores = chosen_units(grid, machine.layout, Cell::vector);
        if (placement.vector_cores.empty()) {
            refuse("it needs a vector core, and {} has none; add a vec to mesh.layout",
                   machine.name);
        }
        if (!placement.uses_clusters) return std::ssize(placement.vector_cores);
    }
    placement.clusters = chosen_units(grid, machine.layout, Cell::cluster);
    if (placement.clusters.empty()) {
        refuse("it needs a cluster, and {} has none; add a mat to mesh.layout", machine.name);
    }
    const Count clusters = std::ssize(placement.clusters);
    return placement.uses_vector_cores ? std::min(clusters, std::ssize(placement.vector_cores))
                                       : clusters;
}

}  // namespace

Placement place(const Grid& grid, const Machine& machine) {
    Placement placement;
    const auto note = [&](const Instruction& instruction) {
        const bool matrix = instruction.unit() == UnitKind::cluster;
        (matrix ? placement.uses_clusters : placement.uses_vector_cores) = true;
        const auto* fill = std::get_if<Fill>(&instruction.operation);
        if (fill != nullptr && fill->share > 1) {
            const Count span = checked_mul(fill->share, std::max<Count>(fill->share_stride, 1));
            placement.team = checked_mul(placement.team / std::gcd(placement.team, span), span);
        }
    };
    for_each_instruction(grid.setup, note);
    for_each_instruction(grid.body, note);
    if (!placement.uses_vector_cores) placement.uses_clusters = true;

    Count cores = available_cores(grid, machine, placement);
    if (grid.units > 0) cores = std::min(cores, grid.units);
    const Count instances = grid.instances();
    if (instances < 1) refuse("the grid has no instances; give each dimension a size of 1 or more");
    if (cores < placement.team || instances % placement.team != 0) {
        refuse(
            "fills are shared among {} instances, but the grid has {} on {} units; share among "
            "a number that divides the grid and fits the units",
            placement.team, instances, cores);
    }
    cores -= cores % placement.team;
    if (grid.spatial && instances > cores) {
        const Count waves = ceil_div(instances, cores);
        refuse(
            "the spatial loop needs {} units, but {} has {}.\n  Put a loop of {} inside a "
            "spatial loop of {}, or declare it a grid, which runs in {} waves.",
            instances, machine.name, cores, waves, ceil_div(instances, waves), waves);
    }
    placement.cores = std::min(cores, instances);
    placement.waves = ceil_div(instances, placement.cores);
    for (std::vector<Coord>* units : {&placement.clusters, &placement.vector_cores}) {
        if (!units->empty()) units->resize(placement.cores);
    }
    return placement;
}

}  // namespace tpusim
