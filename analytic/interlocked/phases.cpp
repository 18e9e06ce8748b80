#include "analytic/interlocked/phases.hpp"

#include <algorithm>

#include "isa/base/real.hpp"

namespace tpusim {

Count instances_before_reuse(const Grid& grid, const Affine& address) {
    const auto moves = [](const GridDimension& dimension) { return dimension.size > 1; };
    const auto outermost = std::ranges::find_if(grid.dimensions, moves);
    const std::size_t position = kFirstGridIndex + (outermost - grid.dimensions.begin());
    return address.coefficient(position) == 0 ? grid.instances() / outermost->size : 0;
}

ByPhase<Phase> phases_of(const Survey& survey) {
    const Count cores = survey.placement.cores;
    const Count waves = survey.placement.waves;
    if (waves == 1) return {{{1, cores}}};
    Count loading = 0;
    for (const Site& site : survey.sites) {
        for (const Access& access : site.accesses) {
            loading = std::max(loading, instances_before_reuse(*survey.grid, access.address));
        }
    }
    const Count early = std::clamp<Count>(ceil_div(loading, cores) - 1, 0, waves - 2);
    const Count steady = waves - 2 - early;
    return {{{1, cores},
             {early, early * cores},
             {steady, steady * cores},
             {1, survey.grid->instances() - (waves - 1) * cores}}};
}

std::vector<Count> sample_instances(const Survey& survey, const ByPhase<Phase>& phases,
                                    std::size_t phase, Count core, Count most) {
    Count first = 0;
    for (std::size_t i = 0; i < phase; ++i) first += phases[i].waves;
    const Count waves = std::min(
        phases[phase].waves, survey.placement.instances_of(core, survey.grid->instances()) - first);
    const Count taken = std::min(waves, most);
    std::vector<Count> instances;
    for (Count i = 0; i < taken; ++i) {
        const auto wave = static_cast<Count>((real(i) + 0.5) * real(waves) / real(taken));
        instances.push_back((first + wave) * survey.placement.cores + core);
    }
    return instances;
}

void place_instance(const Grid& grid, Count instance, std::vector<Count>& indices) {
    for (std::size_t i = grid.dimensions.size(); i-- > 0; instance /= grid.dimensions[i].size)
        indices[kFirstGridIndex + i] = instance % grid.dimensions[i].size;
}

}  // namespace tpusim
