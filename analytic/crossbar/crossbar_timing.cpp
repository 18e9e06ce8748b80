#include "analytic/crossbar/crossbar_timing.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/crossbar/causes.hpp"
#include "analytic/crossbar/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

double work_of(const Site& site, Count seats, const Machine& machine) {
    if (const auto* gemm = site.as<Gemm>()) {
        return std::max(real(steps_of(*gemm)) * real(machine.step_macs()) /
                            machine.sustained_macs_per_cycle(gemm->format, seats),
                        real(gemm->nk) * machine.cluster.reuse_cycles.real());
    }
    if (const auto* drain = site.as<Drain>()) {
        return (machine.subtile_bytes(drain->format) * drain->subtiles).real() /
               machine.drain_rate(std::holds_alternative<Window>(drain->to));
    }
    if (site.as<Fill>() != nullptr) return 0;
    if (site.as<VectorRun>() == nullptr) return 1;
    double cycles = 0;
    for (const RunPart& part : site.run.parts) {
        for (const RunSegment& segment : part.segments) {
            cycles += (segment.compute + segment.closing).real() * real(part.times);
        }
    }
    return cycles;
}

/// How many seats are at work in each phase, on average.
std::array<double, kPhaseCount> seats_by_phase(const Survey& survey, const Plan& plan) {
    const Count seats = survey.placement.seats;
    const Count left = survey.grid->instances() - (plan.instances - 1) * seats;
    const auto busy = [&](Count count) { return std::max(1.0, real(count) * plan.load); };
    return {busy(plan.instances == 1 ? left : seats), busy(seats), busy(left)};
}

void add_routes(Price& price, const Site& site, const std::vector<AccessUse>& uses,
                const std::array<double, kPhaseCount>& seats, Count instances,
                const Router& router) {
    price.routes.resize(uses.size());
    for (std::size_t i = 0; i < uses.size(); ++i) {
        for (std::size_t phase = 0; phase < (instances == 1 ? 1 : kPhaseCount); ++phase) {
            const Misses& misses = phase == 0 ? uses[i].first_wave : uses[i].later_waves;
            price.routes[i][phase] =
                router.route(site, site.accesses[i], uses[i], misses, seats[phase]);
        }
    }
}

Count in_beats(double bytes, const Machine& machine) {
    return (machine.gmem.beat * checked_round(bytes / machine.gmem.beat.real())).count();
}

}  // namespace

std::string CrossbarTiming::time_stage(const Survey& survey, bool is_last, StageFigures& figures) {
    const CacheUse cache = cache_.next(survey);
    std::vector<Price> prices(survey.sites.size());
    std::vector<double> weights(survey.sites.size());
    for (const Site& site : survey.sites) {
        const int id = site.instruction->id;
        weights[id] = prices[id].work = work_of(site, survey.placement.seats, machine_);
        for (const Access& access : site.accesses) {
            weights[id] += access.bytes().real() / machine_.crossbar.cluster_bandwidth;
        }
    }
    const Plan plan = plan_busiest_seat(survey, weights);
    const std::array<double, kPhaseCount> seats = seats_by_phase(survey, plan);
    for (const Site& site : survey.sites) {
        const int id = site.instruction->id;
        add_routes(prices[id], site, cache.accesses[id], seats, plan.instances, router_);
    }
    const SeatPath path = critical_path(survey, plan, prices, machine_);

    const double launch =
        cost_constant(machine_, &Machine::Cost::launch) * real(survey.stage->launches);
    figures.cycles = Cycles(checked_round(std::ceil(launch + path.cycles)));
    Counters& counters = figures.counters;
    counters.gmem_read_bytes = in_beats(cache.fetched, machine_);
    counters.gmem_write_bytes =
        in_beats(cache.written_back + (is_last ? cache.left_dirty : 0), machine_);
    const double through_l2 = real(counters.l2_read_bytes) + real(counters.l2_write_bytes);
    const auto busy = [&](double cycles) {
        return std::min(figures.cycles, Cycles(checked_round(cycles)));
    };
    figures.resources = {{std::string(kL2Resource), busy(through_l2 / router_.l2_bandwidth())},
                         {std::string(kGmemResource),
                          busy((cache.fetched + cache.written_back) / router_.gmem_bandwidth())}};
    return assign_causes({survey, plan, prices, path, launch}, machine_, figures);
}

}  // namespace tpusim
