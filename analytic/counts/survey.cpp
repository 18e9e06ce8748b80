#include "analytic/counts/survey.hpp"

#include <algorithm>

namespace tpusim {

Count Access::runs() const {
    Count product = 1;
    for (const Region::Axis& axis : axes) product = checked_mul(product, axis.size);
    return product;
}

Count Site::envelopes() const {
    const auto* code = as<VectorCode>();
    return code != nullptr ? std::ssize(code->words) : 1;
}

bool Survey::is_rectangular() const {
    return std::ranges::all_of(sites, [](const Site& site) { return site.nest.is_rectangular(); });
}

std::vector<Count> Survey::by_core(const IndexNest& nest) const {
    std::vector<Count> points(placement.cores);
    if (nest.is_rectangular()) {
        const Count instances = grid->instances();
        const Count each = nest.points() / instances;
        for (Count core = 0; core < placement.cores; ++core) {
            points[core] =
                each * (instances / placement.cores + (core < instances % placement.cores ? 1 : 0));
        }
        return points;
    }
    Affine instance;
    for (std::size_t i = 0; i < grid->dimensions.size(); ++i) {
        instance = instance * grid->dimensions[i].size + Affine::index(kFirstGridIndex + i);
    }
    for (const IndexNest::Residue& core : nest.residues(instance, placement.cores)) {
        points[core.remainder] = core.points;
    }
    return points;
}

std::vector<Count> Survey::by_core(const Site& site) const {
    if (!site.in_setup) return by_core(site.nest);
    std::vector<Count> alike(placement.cores, site.executions / placement.cores);
    return alike;
}

std::vector<Survey::OnUnit> Survey::by_unit(const Site& site) const {
    if (grid == nullptr) return {{site.unit, 0, site.executions}};
    const std::vector<Coord>& units =
        site.instruction->unit() == UnitKind::cluster ? placement.clusters : placement.vector_cores;
    std::vector<OnUnit> on;
    for (const Count executions : by_core(site)) {
        on.push_back({units[on.size()], std::ssize(on), executions});
    }
    return on;
}

std::vector<Coord> Survey::kicked_units() const {
    std::vector<Coord> units;
    for (const Site& site : sites) {
        if (site.executions > 0 && std::ranges::find(units, site.unit) == units.end()) {
            units.push_back(site.unit);
        }
    }
    return units;
}

Count blocks_touched(const Site& site, const Access& access, Bytes block) {
    const Count size = block.count();
    const auto blocks_from = [&](Count start) {
        return ceil_div(start % size + access.run.count(), size);
    };
    const auto aligned = [&](Count stride) { return stride % size == 0; };
    if (std::ranges::all_of(access.address.coefficients(), aligned) &&
        std::ranges::all_of(access.axes, aligned, &Region::Axis::stride)) {
        return checked_mul(checked_mul(site.executions, access.runs()),
                           blocks_from(access.address.constant()));
    }
    IndexNest runs = site.nest;
    Affine start = access.address;
    for (const Region::Axis& axis : access.axes) {
        start = start + Affine::index(runs.trips.size()) * axis.stride;
        runs.trips.emplace_back(axis.size);
    }
    Count blocks = 0;
    for (const IndexNest::Residue& residue : runs.residues(start, size)) {
        blocks = checked_add(blocks, checked_mul(residue.points, blocks_from(residue.remainder)));
    }
    return checked_mul(blocks, site.copies);
}

}  // namespace tpusim
