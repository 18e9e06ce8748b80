#include "analytic/mapping/evaluate.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/mapping/check/validate.hpp"
#include "analytic/mapping/count/accesses.hpp"
#include "analytic/mapping/count/rate.hpp"

namespace tpusim::mapping {
namespace {

double access_energy(const Access& access, const Level& level, Count width) {
    const auto energy = [&](const Port& port, Count Traffic::*kind) {
        // Each instance rounds its own total up to whole blocks, where they all move the same.
        const Count alike = access.total.*kind % access.instances == 0 &&
                                    access.total.*kind / access.instances == access.each.*kind
                                ? access.instances
                                : 1;
        const Count blocks = ceil_div(checked_mul(access.total.*kind / alike, width), port.block);
        return static_cast<double>(alike) * static_cast<double>(blocks) * port.energy_pj;
    };
    const Port update{level.write.block, level.update_energy_pj.value_or(level.write.energy_pj)};
    return energy(level.read, &Traffic::reads) + energy(level.write, &Traffic::fills) +
           energy(update, &Traffic::updates);
}

void add_energy(const Study& study, Evaluation& result) {
    result.compute_energy_pj =
        static_cast<double>(result.computes) * study.architecture.multiplier.energy_pj;
    result.energy_pj = result.compute_energy_pj;
    for (Access& access : result.accesses) {
        const Level& level = study.architecture.levels[access.level];
        access.energy_pj =
            access_energy(access, level, level.width_of(study.problem, access.tensor));
        result.energy_pj += access.energy_pj;
    }
}

Cycles cycles_at(Count amount, double rate) {
    if (std::round(rate * 1e9) / 1e9 == rate) return Cycles(Rate(rate).divide_up(amount));
    // A rate such as a third is held inexactly, which must not add a cycle.
    const long double exact = static_cast<long double>(amount) / rate;
    const long double nearest = std::round(exact);
    const long double cycles =
        std::abs(exact - nearest) <= exact * 1e-15L ? nearest : std::ceil(exact);
    if (cycles >= 0x1p63L) count_overflowed();
    return Cycles(static_cast<Count>(cycles));
}

/// The mean rate of a port on which reads and writes take turns.
std::optional<double> rate_in_turns(const Level& level, Count read, Count written) {
    if (!level.shares_port || !level.read.bandwidth || !level.write.bandwidth) return std::nullopt;
    if (level.read.bandwidth == level.write.bandwidth || written == 0) return level.read.bandwidth;
    const auto reads = static_cast<long double>(read);
    const auto writes = static_cast<long double>(written);
    return static_cast<double>((reads + writes) /
                               (reads / *level.read.bandwidth + writes / *level.write.bandwidth));
}

void add_demands(const Study& study, Count steps, Evaluation& result) {
    const auto demand = [&](Resource resource, std::size_t level, Count amount,
                            std::optional<double> rate) {
        if (!rate) return;
        result.demands.push_back({resource, level, amount, *rate, cycles_at(amount, *rate)});
    };
    demand(Resource::compute, 0, steps, study.architecture.multiplier.throughput);
    for (std::size_t index = 0; index < study.architecture.levels.size(); ++index) {
        const Level& level = study.architecture.levels[index];
        Count read = 0;
        Count written = 0;
        for (const Access& access : result.accesses) {
            if (access.level != index) continue;
            const Count width = level.width_of(study.problem, access.tensor);
            const Count writes = checked_add(access.each.fills, access.each.updates);
            read = checked_add(read, checked_mul(access.each.reads, width));
            written = checked_add(written, checked_mul(writes, width));
        }
        demand(Resource::reads, index, read, level.read.bandwidth);
        demand(Resource::writes, index, written, level.write.bandwidth);
        demand(
            Resource::shared, index, checked_add(read, written),
            level.shared_bandwidth ? level.shared_bandwidth : rate_in_turns(level, read, written));
    }
    result.limit =
        *std::max_element(result.demands.begin(), result.demands.end(),
                          [](const Demand& a, const Demand& b) { return a.cycles < b.cycles; });
}

Count installed_multipliers(const Architecture& architecture) {
    Count multipliers = 1;
    for (const Level& level : architecture.levels) {
        for (const Axis& axis : level.fanout) multipliers = checked_mul(multipliers, axis.size);
    }
    return multipliers;
}

}  // namespace

const Access* Evaluation::find(std::size_t level, std::size_t tensor) const {
    for (const Access& access : accesses) {
        if (access.level == level && access.tensor == tensor) return &access;
    }
    return nullptr;
}

Evaluation evaluate(const Study& study, Accounting accounting) {
    const Nest nest = validate(study);
    AccessCounts counts = count_accesses(study, nest, accounting);
    Evaluation result;
    result.accesses = std::move(counts.accesses);
    result.computes = counts.computes;
    for (const Access& access : result.accesses) {
        result.additions =
            checked_add(result.additions, access.temporal_reductions + access.spatial_reductions);
    }
    result.multipliers_used = counts.multipliers;
    result.multipliers_installed = installed_multipliers(study.architecture);
    add_energy(study, result);
    add_demands(study, counts.steps, result);
    result.utilization = static_cast<double>(result.computes) /
                         (result.cycles().real() * study.architecture.multiplier.throughput *
                          static_cast<double>(result.multipliers_installed));
    return result;
}

std::string describe(const Demand& demand, const Architecture& architecture) {
    const std::string& level = architecture.levels[demand.level].name;
    switch (demand.resource) {
        case Resource::reads: return level + " reads";
        case Resource::writes: return level + " writes";
        case Resource::shared: return level + " reads and writes";
        case Resource::compute: break;
    }
    return "compute";
}

}  // namespace tpusim::mapping
