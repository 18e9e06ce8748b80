#include "analytic/interlocked/causes.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// What may limit a stage. The first are in the order of Shared.
enum Limit : std::uint8_t { round_trip = kSharedCount, array, vector_core, drain, launch, limits };

std::string_view limit_name(std::size_t limit, const RoutePricer& router) {
    const std::string_view network = router.network().shared_link_name();
    const std::array<std::string_view, limits> names = {"cluster link",
                                                        "cluster link",
                                                        network,
                                                        network,
                                                        router.store().name,
                                                        kGmemResource,
                                                        "misses in flight",
                                                        "bytes in flight",
                                                        "bytes in flight",
                                                        "memory latency",
                                                        "array",
                                                        "vector core",
                                                        "drain",
                                                        "launch"};
    return names.at(limit);
}

using Shares = std::array<double, kCauseCount>;
double& at(Shares& shares, Cause cause) { return shares[static_cast<std::size_t>(cause)]; }

double waited(const SitePath& path, Wait wait) {
    return std::max(0.0, path.waited[static_cast<std::size_t>(wait)]);
}

Shares shares_of(const SitePath& path, double work) {
    Shares shares{};
    at(shares, Cause::working) = work;
    at(shares, Cause::dispatch) = waited(path, Wait::core_for_instruction);
    at(shares, Cause::hazard) =
        waited(path, Wait::array_for_unit) + waited(path, Wait::core_for_unit);
    const Delays& delays = path.delays;
    if (const double all = delays.latency + delays.noc + delays.bandwidth; all > 0) {
        const double memory =
            waited(path, Wait::array_for_memory) + waited(path, Wait::core_for_memory);
        at(shares, Cause::latency) = memory * delays.latency / all;
        at(shares, Cause::noc) = memory * delays.noc / all;
        at(shares, Cause::bandwidth) = memory * delays.bandwidth / all;
    }
    return shares;
}

/// A site's time in the array or the vector core, on the busiest core.
double work_on_core(const TimedStage& timed, const Site& site) {
    const int id = site.instruction->id;
    return site.as<Drain>() != nullptr ? 0
                                       : timed.prices.sites[id].work * timed.plan.executions[id];
}

/// Rounds to whole cycles, of which there are `available` in all.
void charge_instructions(const TimedStage& timed, StageFigures& figures, Cycles available) {
    std::vector<Shares> sites(timed.survey.sites.size());
    double total = 0;
    for (const Site& site : timed.survey.sites) {
        const int id = site.instruction->id;
        if (timed.plan.executions[id] == 0) continue;
        sites[id] = shares_of(timed.path.sites[id], work_on_core(timed, site));
        for (double& share : sites[id]) {
            share *= real(site.executions) / timed.plan.executions[id];
            total += share;
        }
    }
    const double scale = total > available.real() ? available.real() / total : 1;
    for (std::size_t id = 0; id < sites.size(); ++id) {
        for (const CauseDeclaration& each : causes()) {
            const double share = at(sites[id], each.cause) * scale;
            if (share == 0) continue;
            const Cycles cycles = std::min(available, Cycles(checked_round(share)));
            // A wait for an instruction that has not come yet is no instruction's.
            if (each.cause != Cause::dispatch) figures.instructions[id].cycles[each.cause] = cycles;
            figures.by_cause[each.cause] += cycles;
            available -= cycles;
        }
    }
    figures.by_cause[Cause::barrier] += available;
}

/// What takes most of the busiest core's time, as its array sees it, or else its vector core.
std::string_view bottleneck(const TimedStage& timed, const StageFigures& figures) {
    const bool has_array = timed.survey.placement.uses_clusters;
    std::array<double, limits> spent{};
    spent[launch] = timed.launch;
    for (const Site& site : timed.survey.sites) {
        const SitePath& path = timed.path.sites[site.instruction->id];
        const bool on_core = site.instruction->unit() == UnitKind::vector;
        double& own = spent[on_core ? vector_core : site.as<Drain>() != nullptr ? drain : array];
        if (on_core != has_array) own += work_on_core(timed, site);
        if (has_array) own += waited(path, Wait::array_for_unit);

        const Delays& delays = path.delays;
        const double all =
            std::accumulate(delays.added.begin(), delays.added.end(), delays.unloaded);
        if (all == 0) continue;
        const double scale =
            waited(path, has_array ? Wait::array_for_memory : Wait::core_for_memory) / all;
        spent[round_trip] += delays.unloaded * scale;
        for (std::size_t i = 0; i < kSharedCount; ++i) spent[i] += delays.added[i] * scale;
    }
    // A memory that is busy for longer than the array limits it, however little the array waits.
    for (const ResourceFigures& resource : figures.resources) {
        const Shared limit = resource.name == kGmemResource ? Shared::channels : Shared::banks;
        double& cycles = spent[static_cast<std::size_t>(limit)];
        cycles = std::max(cycles, resource.busy.real());
    }
    return limit_name(std::ranges::max_element(spent) - spent.begin(), timed.router);
}

}  // namespace

std::string assign_causes(const TimedStage& timed, const Machine& machine, StageFigures& figures) {
    const Count active = figures.active_clusters + figures.active_vector_cores;
    const Count units = machine.cluster_count() + machine.vector_core_count();
    const double starts = timed.prices.instance_cycles * real(timed.survey.grid->instances());
    const Cycles dispatch = std::min(figures.cycles * active,
                                     Cycles(checked_round(timed.launch * real(active) + starts)));
    figures.by_cause[Cause::idle] = figures.cycles * (units - active);
    figures.by_cause[Cause::dispatch] = dispatch;
    charge_instructions(timed, figures, figures.cycles * active - dispatch);
    return std::string(bottleneck(timed, figures));
}

}  // namespace tpusim
