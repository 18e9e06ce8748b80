#include "analytic/interlocked/timing.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/counts/traffic.hpp"
#include "analytic/interlocked/causes.hpp"
#include "analytic/interlocked/channel_queues.hpp"
#include "analytic/interlocked/weak_regimes.hpp"
#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

Count in_beats(double bytes, const Machine& machine) {
    return (machine.gmem.beat * checked_round(bytes / machine.gmem.beat.real())).count();
}

/// Time is convex in the number of busy cores, so where that falls along the way its mean will not
/// do. The stage is then priced at one standard deviation to either side.
std::pair<Prices, CorePath> follow(StageToPrice stage) {
    constexpr double kLeastThinning = 0.1;
    const bool thins = std::ranges::any_of(stage.plan.busy, [](const BusyCores& busy) {
        return busy.deviation > kLeastThinning * busy.mean;
    });
    stage.deviations = thins ? 1 : 0;
    Prices prices = price_stage(stage);
    CorePath path = critical_path(stage.survey, stage.plan, prices, stage.machine);
    if (thins) {
        stage.deviations = -1;
        path.average_with(
            critical_path(stage.survey, stage.plan, price_stage(stage), stage.machine));
    }
    return {std::move(prices), std::move(path)};
}

}  // namespace

void InterlockedTiming::time_stage(const Survey& survey, bool is_last, StageFigures& figures,
                                   StageVerdict& verdict) {
    const ByPhase<Phase> phases = phases_of(survey);
    Plan plan = plan_busiest_core(survey, phases, rough_cycles_by_site(survey, machine_), machine_);
    plan.followed_trips = trips_to_follow_channels(survey, plan, machine_);
    const MemoryUse cache = cache_ ? cache_->next(survey, phases, plan.core)
                                   : uncached_use(survey, plan.follows_channels(), machine_);
    const auto [prices, path] = follow({survey, plan, phases, cache, router_, machine_});

    const double launch =
        (cost_constant(machine_, &Machine::Cost::launch) + machine_.startup().real()) *
            real(survey.stage->launches) +
        (survey.stage->awaits_host ? machine_.dispatch.host_turnaround.real() : 0);
    figures.cycles = Cycles(checked_round(std::ceil(launch + path.cycles)));
    Counters& counters = figures.counters;
    for (const Site& site : survey.sites) {
        if (site.executions > 0)
            count_request_traffic(counters, survey, site, router_.network(), machine_);
    }
    if (cache_) {
        counters.gmem_read_bytes = in_beats(cache.fetched, machine_);
        counters.gmem_write_bytes =
            in_beats(cache.written_back + (is_last ? cache.left_dirty : 0), machine_);
        figures.left_dirty =
            Bytes(counters.gmem_write_bytes - in_beats(cache.written_back, machine_));
    }
    const auto add_resource = [&](std::string_view name, double cycles) {
        figures.resources.push_back(
            {std::string(name), std::min(figures.cycles, Cycles(checked_round(cycles)))});
    };
    if (const StoreModel& store = router_.store(); store.banks > 0) {
        const double served = real(counters.l2_read_bytes) + real(counters.l2_write_bytes) +
                              real(counters.scratchpad_read_bytes) +
                              real(counters.scratchpad_write_bytes);
        add_resource(store.name, served / store.bandwidth);
    }
    add_resource(kGmemResource, (cache.fetched + cache.written_back) / router_.dram().bandwidth());
    const TimedStage timed{survey, plan, prices, path, router_, launch};
    verdict.bottleneck = assign_causes(timed, machine_, figures);
    const Measures measures(timed, cache, machine_);
    verdict.warnings = weak_regimes(measures, cache, machine_);
    verdict.measures.assign(measures.all().begin(), measures.all().end());
}

}  // namespace tpusim
